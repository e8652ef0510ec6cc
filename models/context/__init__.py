"""The context game of Wang and Zhang."""
