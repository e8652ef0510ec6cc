"""From positions, as phones record them, to stays at places."""
