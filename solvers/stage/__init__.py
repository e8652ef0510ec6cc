"""Solving one stage: the search, the frontier, mixing, the closed form and plug-ins."""
