"""Bundled scenarios, synthetic traces and formulas, which `privgame example` copies."""
