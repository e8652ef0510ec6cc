"""Applying a policy or a guard to sensor readings."""
