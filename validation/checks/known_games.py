"""Stage games whose values are known without any of our solvers."""

import json
from importlib import resources

from privgame.models.context.stage import Stage
from privgame.models.maxmin.stage import BaseStage
from privgame.validation.checks.plain_stages import built_in_stage, declared_stage

_THREE = (0.5, 0.3, 0.2)
KnownGame = tuple[str, BaseStage, float]


def known_games() -> list[KnownGame]:
    return [*_from_another_implementation(), *_by_hand(), *_against_shortcuts()]


def _against_shortcuts() -> list[KnownGame]:
    """Synthetic games on which rounding, clipping, rescaling or ignoring a setting loses.

    benchmarks/known_answers.py computes their values with SciPy. A declared stage's is that of
    its standard form, which is a maximum.
    """
    text = (resources.files(__package__) / "known_games.json").read_text(encoding="utf-8")
    return [
        (
            each["name"],
            built_in_stage(each["stage"]) if "stage" in each else declared_stage(each["declared"]),
            each["value"],
        )
        for each in json.loads(text)
    ]


def _from_another_implementation() -> list[KnownGame]:
    """Maximin values are good to 1e-12, and mixed ones to 1e-8."""
    return [
        ("three sensors, power 1, price 0.3", Stage(_THREE, 1, 0.3), 0.802574126822),
        ("three sensors, power 1, price 0.9", Stage(_THREE, 1, 0.9), 0.52224978804),
        ("three sensors, power 1, price 1.2", Stage(_THREE, 1, 1.2), 0.402166127402),
        ("three sensors, power 1, price 2.0", Stage(_THREE, 1, 2.0), 0.13105857863),
        ("three sensors, power 2, price 0.3", Stage(_THREE, 2, 0.3), 0.712574126822),
        ("three sensors, power 2, price 0.9", Stage(_THREE, 2, 0.9), 0.25224978804),
        ("three sensors, power 2, price 1.2", Stage(_THREE, 2, 1.2), 0.042166127402),
        ("three sensors, power 2, price 2.0", Stage(_THREE, 2, 2.0), 0.000911051194),
        ("three sensors, power 3, price 0.3", Stage(_THREE, 3, 0.3), 0.652574126822),
        ("three sensors, power 3, price 0.9", Stage(_THREE, 3, 0.9), 0.07224978804),
        ("three sensors, power 3, price 1.2", Stage(_THREE, 3, 1.2), 0.000911051194),
        ("three sensors, power 3, price 2.0", Stage(_THREE, 3, 2.0), 0.000911051194),
        ("free release", Stage(_THREE, 2, 0), 0.952574126822),
        ("no adversary", Stage(_THREE, 0, 1), 0.952574126822),
        ("fractional power", Stage(_THREE, 1.5, 1.1), 0.275952261796),
        ("power below one", Stage(_THREE, 0.4, 4), 0.258192902221),
        ("one sensor", Stage((1.0,), 1, 0.8), 0.164936241857),
        ("equal weights", Stage((0.25, 0.25, 0.25, 0.25), 2, 1.5), 0.211839745067),
        ("optimum at a knot", Stage((0.4, 0.3, 0.3), 1, 2.5), 0.130797077978),
        ("optimum below the threshold", Stage((0.5, *[0.05] * 10), 1, 3), 0.032425523806),
        ("no pure equilibrium", Stage((0.6, 0.2, 0.2), 1, 1.8), 0.012548008151),
        ("nearly a step", Stage(_THREE, 2, 1.5, steepness=2000), 0.243853984909),
        ("nearly flat", Stage(_THREE, 2, 0.15, steepness=0.5), 0.427502603516),
        ("threshold at zero", Stage(_THREE, 2, 1, threshold=0), 0.75757582082),
        ("threshold at one", Stage(_THREE, 2, 0.4, threshold=1), 0.18),
        ("huge price", Stage(_THREE, 2, 1000000.0), 0.000911051194),
        ("tiny weight", Stage((0.7, 0.299999, 1e-06), 1, 1), 0.280954627731),
        ("weights out of order", Stage((0.2, 0.5, 0.3), 1, 1.2), 0.402166127402),
        ("a sensor of weight 0", Stage((0.5, 0, 0.3, 0.2), 2, 0.9), 0.25224978804),
        ("offline", Stage(_THREE, 2, 0.9, adversary="offline"), 0.25224978804),
        ("mixed, with a pure equilibrium", Stage(_THREE, 2, 0.9, mixed=True), 0.25224979),
        ("mixed, with none", Stage((0.6, 0.2, 0.2), 1, 1.8, mixed=True), 0.03090057),
    ]


def _by_hand() -> list[KnownGame]:
    """Each optimum is at a corner, so its value is σ(accuracy) − price·leak on sight."""
    sigma = Stage().quality.at
    return [
        ("negative price", Stage(_THREE, 2, -1), sigma(1)),
        ("forty sensors, all tied", Stage([1] * 40, 2, 1), sigma(1) - 2 / 40),
        (
            "a most for each sensor",
            Stage(_THREE, 2, 0.3, at_most=(0.5, 1, 1)),
            sigma(0.75) - 0.3 * 0.55,
        ),
        ("a least for each sensor", Stage(_THREE, 2, 5, at_least=[0.5] * 3), sigma(0.55) - 5 * 0.4),
        ("levels", Stage(_THREE, 1, 1.8, levels=(0, 0.5, 1)), sigma(0.75) - 1.8 * 0.3),
        ("attack costs", Stage(_THREE, 2, 0.3, attack_costs=(2, 1, 1)), sigma(1) - 0.3 * 0.55),
        ("a floor on accuracy", Stage(_THREE, 2, 5, min_accuracy=0.9), sigma(0.9) - 5 * 0.7),
        ("a cap on the leak", Stage(_THREE, 2, 0.3, max_leak=0.5), sigma(0.7) - 0.3 * 0.5),
    ]
