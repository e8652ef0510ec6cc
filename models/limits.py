"""The largest inputs that we take. docs/limits.md states them for users."""

MAX_CONTEXTS = 10_000
MAX_SENSORS = 100_000
MAX_TRACE_ROWS = 50_000_000
MAX_SUBSETS = 20_000
