"""`verify`: refute a formula, or prove it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from privgame.api.conforming import as_solver
from privgame.inputs.paths import is_reference
from privgame.inputs.python_files import load
from privgame.models.checks import number, positive, whole
from privgame.models.context.game import Game
from privgame.models.context.settings import OVER_TIME, STAGE_KEYWORDS, Kind
from privgame.models.errors import InputError
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.progress import Progress, silent
from privgame.models.wording import listing, nearest
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.registry import BUILT_IN
from privgame.validation.checks.context_spaces import GameSpace, StageSpace
from privgame.validation.checks.family import Family
from privgame.validation.checks.game_ranges import GameRanges
from privgame.validation.checks.search import Prove, Search, Space, Verification
from privgame.validation.checks.stage_ranges import StageRanges

Range = float | tuple[float, float] | None
OF_A_GAME = ("contexts", *(each.name for each in OVER_TIME if each.kind is Kind.NUMBER))
_NEEDS_A_FAMILY = "A proof needs a family: a function that builds the game, and ranges for it."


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
    time_limit: float | None = None,
    prove: bool = True,
    progress: Progress | None = None,
    **fixed: Any,
) -> Verification:
    """Prove a formula over its ranges, or find a game on which it is wrong.

    A formula is wrong if it raises, is infeasible, or is off by more than `tolerance` times the
    payoff's scale. With a function as `of`, that builds a stage or game from the parameters in
    `over`: a tuple is a range, a list holds values, and all else is fixed. The formula maps the
    same parameters to a value or a `Claim`, or is written in SymPy, or is a form from `derive`.
    Only such a formula can be proved, and `prove=False` leaves that out.

    By default a formula maps a `Stage` to a release or a `Claim`. Each range is then a number or a
    (low, high) pair, and any other keyword of `Stage`, such as `weights`, holds in every game. With
    `of="game"` it maps a `Game` to a policy or a `Claim`, and `contexts`, `discount`, `carryover`,
    `escalation` and `omega` are ranges too. With a `Game` as `of`, only that is tried.

    The search ends after `games` games or `time_limit` seconds, and shrinking a counterexample may
    take three tenths as long again. With no limit given, a proof has 60 seconds and the search 8,
    or up to 120 to cover a slow family's ranges once. `progress` is called with the games tried.
    """
    tolerance, seed = number("tolerance", tolerance, 1e-9), whole("seed", seed)
    time_limit = None if time_limit is None else positive("time_limit", time_limit)
    ranges = {"sensors": sensors, "power": power, "price": price}
    ranges |= {"steepness": steepness, "threshold": threshold, "whole_power": whole_power or None}
    given = {name: value for name, value in (ranges | fixed).items() if value is not None}
    space: Space[Any]
    proof: Prove | str = _NEEDS_A_FAMILY
    if isinstance(of, Game):
        _refuse([*given, *["over"] * (over is not None)], "only the given game is tried.")
        space = GameSpace(as_game_formula(formula), of, seed)
    elif isinstance(of, str) and of in ("stage", "game"):
        _refuse(["over"] * (over is not None), "give a function that builds the game as of (--of).")
        space = _context_space(formula, of, given, seed)
    else:
        space = family = as_family(formula, of, over, seed)
        _refuse([*given], "a family's parameters go in over (--over).")
        if not family.ranges:
            proof = "Not all of the listed values were tried and gave a game."
        else:
            proof = partial(_prove, family) if prove else "No proof was asked for."
    search = Search[Any](space, tolerance, whole("games", games, 1), time_limit, progress or silent)
    return search.run(proof)


def _prove(family: Family, *arguments: Any) -> Any:
    from privgame.validation.formulas.proving import prove  # SymPy and Z3 take a second to load.

    return prove(family, *arguments)


def _context_space(formula: object, of: str, given: dict[str, Any], seed: int) -> Space[Any]:
    known = (*STAGE_KEYWORDS, *OF_A_GAME, "sensors", "price", "whole_power")
    for unknown in sorted(given.keys() - set(known)):
        raise InputError(f"verify has no setting {unknown!r}.{nearest(unknown, known)}")
    over_time = {name: given.pop(name) for name in OF_A_GAME if name in given}
    stages = StageRanges.of(**given)
    if of == "game":
        _refuse(["price"] * ("price" in given), "a game sets its own prices, through omega.")
        return GameSpace(as_game_formula(formula), GameRanges.of(stages, **over_time), seed)
    _refuse([*over_time], 'that is for a whole game: add of="game" (--of game).')
    is_built_in = isinstance(formula, str) and formula in ("auto", *BUILT_IN)
    return StageSpace(as_formula(formula), stages, seed, is_built_in)


def as_family(formula: object, build: object, over: object, seed: int = 0) -> Family:
    if isinstance(build, str) and not is_reference(build):
        raise InputError(f"of takes stage, game or FILE.py:NAME, not {build!r:.60}.")
    if not callable(function := _loaded(build)):
        raise InputError(f"of needs a function that builds the game, not {function!r:.60}.")
    return Family(function, _loaded(formula), over, seed)


def as_game_formula(formula: object) -> Callable[[Game], object]:
    if not callable(function := _loaded(formula)):
        raise InputError(f"A formula of a game is a function, not {function!r:.60}.")
    return function


def as_formula(formula: object) -> PlugIn:
    """Hold anything that can be verified as a plug-in, our own solvers included."""
    solver = as_solver(formula)
    if isinstance(solver, PlugIn):
        return solver

    class Own:
        name, declines = solver.name, solver.declines

        def solve(self, stage: BaseStage, *, gap: float, time_limit: float | None) -> StageResult:
            return solver.solve(stage, gap, Deadline(time_limit))

    return PlugIn(Own())


def _loaded(given: object) -> object:
    return load(given) if isinstance(given, str) else given


def _refuse(names: list[str], why: str) -> None:
    if names:
        raise InputError(f"This search cannot use {listing(names)}: {why}")
