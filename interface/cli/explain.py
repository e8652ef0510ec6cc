from privgame.cli.programs import explain

__all__ = ["explain"]
