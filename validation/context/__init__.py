"""Checks and experiments for the context game."""
