"""The settings of the context game, in one table.

`Stage`, `Game`, the command's flags, and the schemas of scenarios and saved policies all read it.
It imports no NumPy, so that the command's help stays quick.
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


class Setting(NamedTuple):
    """A number lies between 0 and `most`. A setting without `help` has no flag.

    `fill` stands for a sensor that a table by name leaves out, where None is the sensor's weight.
    `version` is the first version of the policy format that holds the setting. `opposite` is
    the flag that turns a switch off. A setting that `restricts` can leave no feasible release.
    """

    name: str
    kind: Kind
    help: str = ""
    most: float = math.inf
    fill: float | None = 0.0
    version: int = 1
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
        "Allowed granularities: 0,.5,1 for all, or by sensor as '0,1;0,.5,1;any'.",
        restricts=True,
    ),
    Setting("min_accuracy", Kind.NUMBER, "A floor on the accuracy.", most=1, restricts=True),
    Setting("max_leak", Kind.NUMBER, "A cap on the worst-case leak.", most=1, restricts=True),
    Setting(
        "release_costs",
        Kind.PER_SENSOR,
        "What full release of each sensor costs, in units of quality.",
        most=1e12,
        version=2,
    ),
    Setting(
        "leak_weights",
        Kind.PER_SENSOR,
        "What each sensor gives away. [default: its weight]",
        most=1e12,
        fill=None,
        version=2,
    ),
    Setting(
        "attack_fees",
        Kind.PER_SENSOR,
        "What attacking each sensor costs the adversary, in units of quality.",
        most=1e12,
        version=2,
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
    Setting("by_context", Kind.BY_CONTEXT, version=2),
)

OF_STAGE = (*PAPERS, *FURTHER)
OF_GAME = (*OF_STAGE, *OVER_TIME)
# The sensors and the kind of adversary shape every array over states, so no context has its own.
OF_CONTEXT = tuple(each for each in OF_STAGE if each.kind not in (Kind.SENSORS, Kind.ADVERSARY))

STAGE_KEYWORDS = tuple(each.name for each in OF_STAGE)
GAME_KEYWORDS = tuple(each.name for each in OF_GAME)
