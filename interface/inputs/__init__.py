"""Reading users' tables, traces, places and scenarios."""
