"""Declarative programs: build one and read its answer back. Nothing here solves."""
