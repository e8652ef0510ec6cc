"""Optimisation models for how much sensor data to release when an adversary is watching."""
