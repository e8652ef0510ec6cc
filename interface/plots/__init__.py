"""Plots that return Matplotlib axes."""
