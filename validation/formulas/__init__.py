"""Proving a formula over the whole of its ranges."""
