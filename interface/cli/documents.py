from privgame.cli.display import document

__all__ = ["document"]
