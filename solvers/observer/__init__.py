"""Inference by an observer, and building guards."""
