"""Applying a policy or a guard to sensor readings."""


class DoubtError(Exception):
    """Why nothing of a row is released. The reason never quotes a context or a reading."""
