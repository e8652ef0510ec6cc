"""`verify`: refute a formula, or prove it."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from privgame.api.conforming import as_solver
from privgame.inputs.paths import is_reference
from privgame.inputs.python_files import load
from privgame.models.checks import number, positive, whole
from privgame.models.context.game import Game
from privgame.models.errors import InputError
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.progress import Progress, silent
from privgame.models.wording import listing
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.registry import BUILT_IN
from privgame.validation.checks.family import Family
from privgame.validation.checks.game_space import GameSpace
from privgame.validation.checks.limits import OF_A_GAME, Limits
from privgame.validation.checks.search import Search, Space, Verification
from privgame.validation.checks.stage_space import StageSpace

Range = float | tuple[float, float] | None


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
    fixed |= {"sensors": sensors, "power": power, "price": price, "steepness": steepness}
    fixed |= {"threshold": threshold, "whole_power": whole_power or None}
    given = {name: value for name, value in fixed.items() if value is not None}
    space = space_of(formula, of, over, given, seed)
    search = Search(space, tolerance, whole("games", games, 1), time_limit, progress or silent)
    return search.run(partial(_prove, space) if prove else None)


def space_of(
    formula: object, of: object, over: object, given: dict[str, Any], seed: int = 0
) -> Space[Any]:
    """The one place that asks what a formula is of."""
    only = of if isinstance(of, Game) else None
    if not (only or (isinstance(of, str) and of in ("stage", "game"))):
        if isinstance(of, str) and not is_reference(of):
            raise InputError(f"of takes stage, game or FILE.py:NAME, not {of!r:.60}.")
        build = _function(of, "of needs a function that builds the game")
        _refuse(given, "a family's parameters go in over (--over).")
        return Family(build, load(formula) if isinstance(formula, str) else formula, over, seed)
    if over is not None:
        _refuse(["over"], "give a function that builds the game as of (--of).")
    if of == "stage":
        _refuse(given.keys() & OF_A_GAME, 'that is for a whole game: add of="game" (--of game).')
        is_built_in = isinstance(formula, str) and formula in ("auto", *BUILT_IN)
        return StageSpace(_as_plug_in(formula), Limits(**given), seed, is_built_in)
    if only:
        _refuse(given, "only the given game is tried.")
    _refuse(given.keys() & {"price"}, "a game sets its own prices, through omega.")
    return GameSpace(_function(formula, "A formula of a game is a function"), given, seed, only)


def _prove(*arguments: Any) -> Any:
    from privgame.validation.formulas.proving import prove  # SymPy and Z3 take a second to load.

    return prove(*arguments)


def _as_plug_in(formula: object) -> PlugIn:
    """Hold anything that can be verified as a plug-in, our own solvers included."""
    solver = as_solver(formula)
    if isinstance(solver, PlugIn):
        return solver

    class Own:
        name, declines = solver.name, solver.declines

        def solve(self, stage: BaseStage, *, gap: float, time_limit: float | None) -> StageResult:
            return solver.solve(stage, gap, Deadline(time_limit))

    return PlugIn(Own())


def _function(given: object, rule: str) -> Any:
    if not callable(function := load(given) if isinstance(given, str) else given):
        raise InputError(f"{rule}, not {function!r:.60}.")
    return function


def _refuse(names: Collection[str], why: str) -> None:
    if names:
        raise InputError(f"This search cannot use {listing(sorted(names))}: {why}")
