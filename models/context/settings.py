"""The settings of the context game, of reading its trace and of solving it, in one table.

The keywords of `Stage` and `Game`, the command's flags and their help, and the keys of scenarios
and saved policies all follow from it. It imports no NumPy, so that the help stays quick.
"""

import enum
import math
from typing import NamedTuple


class Kind(enum.Enum):
    NUMBER = enum.auto()
    PER_SENSOR = enum.auto()
    LEVELS = enum.auto()
    POWER = enum.auto()
    SWITCH = enum.auto()
    ADVERSARY = enum.auto()
    SENSORS = enum.auto()
    SENSITIVE = enum.auto()
    BY_CONTEXT = enum.auto()
    CODE = enum.auto()
    COLUMN = enum.auto()
    DURATION = enum.auto()
    NAME = enum.auto()


class Setting(NamedTuple):
    """A number lies between 0 and `most`. A setting without `help` has no flag.

    `fill` stands for a sensor that a table by name leaves out, where None is the sensor's weight.
    `opposite` is the flag that turns a switch off, if it has one. A setting that `restricts` can
    leave no feasible release.
    """

    name: str
    kind: Kind
    help: str = ""
    most: float = math.inf
    fill: float | None = 0.0
    opposite: str = ""
    restricts: bool = False


PAPERS = (
    Setting(
        "weights",
        Kind.PER_SENSOR,
        "Sensor weights: .5,.3,.2 or gps=.5,wifi=.5. [default: three equal]",
    ),
    Setting("sensors", Kind.SENSORS),
    Setting("power", Kind.POWER, "Sensors attacked at once, L, or 'unlimited'. [default: 2]"),
    Setting("steepness", Kind.NUMBER, "The sigmoid's steepness, θ. [default: 10]"),
    Setting("threshold", Kind.NUMBER, "The sigmoid's midpoint, η. [default: 0.7]"),
    Setting("adversary", Kind.ADVERSARY, "Whether the user sees attacks. [default: online]"),
)
# What goes beyond the paper's maximin game. `Stage.extensions` lists those in use, in this order.
FURTHER = (
    Setting("mixed", Kind.SWITCH, "Let the user randomise unseen, or not.", opposite="maximin"),
    Setting("attack_costs", Kind.PER_SENSOR, "The power that each sensor takes to attack.", fill=1),
    Setting(
        "at_least", Kind.PER_SENSOR, "Each sensor's least granularity.", most=1, restricts=True
    ),
    Setting(
        "at_most",
        Kind.PER_SENSOR,
        "Each sensor's most granularity.",
        most=1,
        fill=1,
        restricts=True,
    ),
    Setting(
        "levels",
        Kind.LEVELS,
        "Allowed granularities: 0,.5,1 for all, or by sensor as '0,1;0,.5,1;any' or gps=0,1.",
        restricts=True,
    ),
    Setting("min_accuracy", Kind.NUMBER, "A floor on the accuracy.", most=1, restricts=True),
    Setting("max_leak", Kind.NUMBER, "A cap on the worst-case leak.", most=1, restricts=True),
    Setting(
        "release_costs",
        Kind.PER_SENSOR,
        "What full release of each sensor costs, in units of quality.",
        most=1e12,
    ),
    Setting(
        "leak_weights",
        Kind.PER_SENSOR,
        "What each sensor gives away. [default: its weight]",
        most=1e12,
        fill=None,
    ),
    Setting(
        "attack_fees",
        Kind.PER_SENSOR,
        "What attacking each sensor costs the adversary, in units of quality.",
        most=1e12,
    ),
    Setting("constraints", Kind.CODE),
    Setting("quality", Kind.CODE),
)
OVER_TIME = (
    Setting("sensitive", Kind.SENSITIVE, "A sensitive context; repeat for more."),
    Setting("discount", Kind.NUMBER, "The discount, γ. [default: 0.8]"),
    Setting("omega", Kind.NUMBER, "What privacy is worth in quality, ω. [default: the paper's]"),
    Setting("carryover", Kind.NUMBER, "How far a breach exposes the next context. [default: 0]"),
    Setting("escalation", Kind.NUMBER, "How much more a second leak costs. [default: 0]"),
    Setting("by_context", Kind.BY_CONTEXT),
)
OF_TRACE = (
    Setting("context_column", Kind.COLUMN, "The trace's contexts: a name, or a position from 1."),
    Setting("user_column", Kind.COLUMN, "The trace's users; 'none' treats all rows as one's."),
    Setting("time_column", Kind.COLUMN, "When each row starts; 'none' keeps the rows' order."),
    Setting("end_column", Kind.COLUMN, "When each row ends; 'none' lets it last to the next."),
    Setting("date_column", Kind.COLUMN, "The date, where the time column has only the clock."),
    Setting("wide", Kind.SWITCH, "Each row is a person, and each column a step."),
    Setting("one_hot", Kind.SWITCH, "Each context has a column, of 0 and 1."),
    Setting("slot", Kind.DURATION, "Make a step of each slot, such as 30min, not each row."),
    Setting("max_silence", Kind.DURATION, "Count no transition across a longer gap, such as 6h."),
    Setting("date_order", Kind.NAME, "day-first, month-first or year-first, for 01/02/03."),
)
OF_SOLVER = (
    Setting(
        "solver", Kind.NAME, "A name from `privgame solvers`, or FILE.py:NAME. [default: auto]"
    ),
    Setting("backend", Kind.NAME, "Any solver that Pyomo or CVXPY knows. [default: highs]"),
    Setting("time_limit", Kind.NUMBER, "Return the best so far after this many seconds."),
    Setting("gap", Kind.NUMBER, "A stage's gap, as a share of its payoff's scale. [default: 1e-7]"),
)
OF_LOOP = (
    Setting("tolerance", Kind.NUMBER, "A whole game's error bound, likewise. [default: 1e-6]"),
    Setting("loop", Kind.NAME, "value-iteration or policy-iteration. [default: auto]"),
)
HEADINGS = {
    "The paper's stage game": PAPERS,
    "Beyond the paper": FURTHER,
    "The game over time": OVER_TIME,
    "Reading a trace": OF_TRACE,
    "Solving": (*OF_SOLVER, *OF_LOOP),
}

OF_STAGE = (*PAPERS, *FURTHER)
OF_GAME = (*OF_STAGE, *OVER_TIME)
# The sensors and the kind of adversary shape every array over states, so no context has its own.
OF_CONTEXT = tuple(each for each in OF_STAGE if each.kind not in (Kind.SENSORS, Kind.ADVERSARY))

STAGE_KEYWORDS = tuple(each.name for each in OF_STAGE)
GAME_KEYWORDS = tuple(each.name for each in OF_GAME)
