from privgame.saved.context_schema import read_chain

__all__ = ["read_chain"]
