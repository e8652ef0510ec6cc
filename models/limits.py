"""The largest inputs that we take. docs/limits.md states them for users."""

MAX_CONTEXTS = 10_000
MAX_SENSORS = 100_000
MAX_TRACE_ROWS = 50_000_000
MAX_SUBSETS = 20_000
MAX_VARIABLES = 200_000
MAX_SIGMOIDS = 1_000
MAX_STATES = 1_000_000
# States that come from a function are found one by one, so an endless game must show sooner.
DEFAULT_MAX_BUILT_STATES = 10_000
MAX_LEAVES = 20_000
MAX_ACTION_PAIRS = 50_000_000
MAX_HORIZON = 100_000
# Pairs of a step and a state, each of which has its own actions in a policy.
MAX_DECISIONS = 5_000_000
