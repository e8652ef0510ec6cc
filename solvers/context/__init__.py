"""Solvers for the context game."""
