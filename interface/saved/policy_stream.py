from privgame.saved.policies import entry_text, policy_in, printable_parts, write_entries

__all__ = ["entry_text", "policy_in", "printable_parts", "write_entries"]
