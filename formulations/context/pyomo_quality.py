from privgame.formulations.context.pyomo_program import exact, piecewise

__all__ = ["exact", "piecewise"]
