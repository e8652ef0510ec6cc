"""Plots that return Matplotlib axes. Each draws on the `ax=` that you give, or makes its own.

Save one with `ax.figure.savefig(path)`. In Jupyter or marimo, the axes show themselves.
"""

from privgame.plots.active import belief_path
from privgame.plots.games import chain, convergence, policy_map
from privgame.plots.observer import observer_path
from privgame.plots.profiles import performance_profile
from privgame.plots.region_map import regions
from privgame.plots.stages import payoff_curve, price_path, quality_curve, water_filling

__all__ = [
    "belief_path",
    "chain",
    "convergence",
    "observer_path",
    "payoff_curve",
    "performance_profile",
    "policy_map",
    "price_path",
    "quality_curve",
    "regions",
    "water_filling",
]
