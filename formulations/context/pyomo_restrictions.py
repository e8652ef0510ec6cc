from privgame.formulations.context.pyomo_program import with_constraints

__all__ = ["with_constraints"]
