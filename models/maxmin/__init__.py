"""The standard form of a stage, and stochastic games made of such stages."""
