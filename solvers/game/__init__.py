"""Solving a game over time: the Bellman loop, evaluation and the learners."""
