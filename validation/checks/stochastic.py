"""TEMPORARY."""

from privgame.validation.checks.evaluating import Evaluation

StochasticEvaluation = Evaluation
