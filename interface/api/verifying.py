"""`verify`: refute a formula, or prove it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from privgame.api.conforming import as_solver
from privgame.inputs.paths import is_reference
from privgame.inputs.python_files import load
from privgame.models.checks import number, positive, whole
from privgame.models.context.game import Game
from privgame.models.context.settings import STAGE_KEYWORDS
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.wording import listing, nearest
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.problem import AnyStage
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.solver import AnyResult
from privgame.validation.checks.family import Family, Parameters, Trial
from privgame.validation.checks.family_search import FamilyVerifier
from privgame.validation.checks.game_judging import GameCounterexample, GameFormula
from privgame.validation.checks.game_search import GameVerifier, check_game
from privgame.validation.checks.game_space import GameSpace
from privgame.validation.checks.searching import Verification
from privgame.validation.checks.stage_search import Counterexample, StageVerifier
from privgame.validation.checks.stage_space import StageSpace

if TYPE_CHECKING:
    pass

Range = float | tuple[float, float] | None
_USUAL_SECONDS, _SECONDS_FOR_A_SLOW_FAMILY = 8.0, 120.0
_OVER_TIME = ("contexts", "discount", "carryover", "escalation", "omega")


@overload
def verify(
    formula: object, *, of: Literal["stage"] = ..., **options: Any
) -> Verification[Counterexample, Stage]: ...


@overload
def verify(
    formula: object, *, of: Literal["game"] | Game, **options: Any
) -> Verification[GameCounterexample, Game]: ...


@overload
def verify(
    formula: object, *, of: Callable[..., object] | str, over: Mapping[str, object], **options: Any
) -> Verification[Trial, Parameters]: ...


def verify(
    formula: object,
    *,
    of: str | Game | Callable[..., object] = "stage",
    over: Mapping[str, object] | None = None,
    sensors: Range = None,
    power: Range | str = None,
    price: Range = None,
    steepness: Range = None,
    threshold: Range = None,
    whole_power: bool = False,
    tolerance: float = 1e-6,
    games: int = 2500,
    seed: int = 0,
    time_limit: float = _USUAL_SECONDS,
    **fixed: Any,
) -> Verification[Any, Any]:
    """Search for a game on which a formula raises, is infeasible, or is off by over `tolerance`.

    By default a formula maps a stage to a release or to a `Claim`. Each range is a number or a
    (low, high) pair, and any other keyword of `Stage`, such as `weights`, holds in every game.

    With `of="game"` it maps a `Game` to a policy or a `Claim`, and `contexts`, `discount`,
    `carryover`, `escalation` and `omega` are ranges too. With a `Game` as `of`, only that is tried.

    With a function as `of`, that builds a stage or game from the parameters in `over`, and the
    formula maps the same parameters to a value or a `Claim`, or is a SymPy expression in them.
    Unless `time_limit` is changed, a slow family may take two minutes to cover each range once.
    """
    tolerance, seed = number("tolerance", tolerance, 1e-9), whole("seed", seed)
    limits = whole("games", games, 1), positive("time_limit", time_limit)
    ranges = {"sensors": sensors, "power": power, "price": price}
    ranges |= {"steepness": steepness, "threshold": threshold}
    given = [name for name, value in (ranges | fixed).items() if value is not None]
    given += ["whole_power"] * whole_power
    if isinstance(of, Game):
        _refuse(given + ["over"] * (over is not None), "only the given game is tried.")
        found, _ = check_game(as_game_formula(formula), of, tolerance)
        return Verification(found, {"the given game": 1}, tolerance, False, of)
    if not (isinstance(of, str) and of in ("stage", "game")):
        family = as_family(formula, of, over)
        _refuse(given, "a family's parameters go in over (--over).")
        first_round = _SECONDS_FOR_A_SLOW_FAMILY if time_limit == _USUAL_SECONDS else time_limit
        return FamilyVerifier(family, tolerance, seed).search(*limits, first_round)
    _refuse(["over"] * (over is not None), "give a function that builds the game as of (--of).")
    over_time = {name: fixed.pop(name) for name in _OVER_TIME if name in fixed}
    for unknown in sorted(fixed.keys() - set(STAGE_KEYWORDS)):
        known = (*STAGE_KEYWORDS, *_OVER_TIME)
        raise InputError(f"verify has no setting {unknown!r}.{nearest(unknown, known)}")
    stages = StageSpace.of(sensors, power, price, steepness, threshold, whole_power, fixed)
    if of == "game":
        _refuse(["price"] * (price is not None), "a game sets its own prices, through omega.")
        space = GameSpace.of(stages, **over_time)
        return GameVerifier(as_game_formula(formula), space, tolerance, seed).search(*limits)
    _refuse(list(over_time), 'that is for a whole game: add of="game" (--of game).')
    is_built_in = isinstance(formula, str) and formula in ("auto", *BUILT_IN)
    return StageVerifier(as_formula(formula), stages, tolerance, seed, is_built_in).search(*limits)


def as_family(formula: object, build: object, over: object) -> Family:
    if isinstance(build, str) and not is_reference(build):
        raise InputError(f"of takes stage, game or FILE.py:NAME, not {build!r:.60}.")
    if not callable(function := _loaded(build)):
        raise InputError(f"of needs a function that builds the game, not {function!r:.60}.")
    return Family(function, _loaded(formula), over)


def as_game_formula(formula: object) -> GameFormula:
    if not callable(function := _loaded(formula)):
        raise InputError(f"A formula of a game is a function, not {function!r:.60}.")
    return function


def _loaded(given: object) -> object:
    return load(given) if isinstance(given, str) else given


def _refuse(names: list[str], why: str) -> None:
    if names:
        raise InputError(f"This search cannot use {listing(names)}: {why}")


def as_formula(formula: object) -> PlugIn:
    """Hold anything that can be verified as a plug-in, our own solvers included."""
    solver = as_solver(formula)
    if isinstance(solver, PlugIn):
        return solver

    class Own:
        name, declines = solver.name, solver.declines

        def solve(self, stage: AnyStage, *, gap: float, time_limit: float | None) -> AnyResult:
            return solver.solve(stage, gap, Deadline(time_limit))

    return PlugIn(Own())
