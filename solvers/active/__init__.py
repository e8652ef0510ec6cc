"""Planners and learners for active release."""
