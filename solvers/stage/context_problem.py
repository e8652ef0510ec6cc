from privgame.solvers.stage.problem import moved_inside

__all__ = ["moved_inside"]
