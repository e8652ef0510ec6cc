from privgame.cli.programs import export

__all__ = ["export"]
