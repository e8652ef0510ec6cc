"""The audit of the papers' claims, and their experiments."""
