"""Judging formulas, solvers and policies against solved programs."""
