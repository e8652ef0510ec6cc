"""Checks and experiments for active release."""
