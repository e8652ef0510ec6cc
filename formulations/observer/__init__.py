"""The linear program of a guard's step."""
