"""`derive`: the closed form of a family of games."""

import itertools
import keyword
import math
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import sympy

from privgame.api.solving import solve
from privgame.inputs.paths import PathLike, as_path
from privgame.inputs.python_files import load
from privgame.models.checks import positive
from privgame.models.errors import DeclinedError, InputError, PrivgameError, SolverError
from privgame.models.progress import Progress, silent
from privgame.models.wording import counted
from privgame.reports.propositions import Proposition
from privgame.reports.python_source import module
from privgame.saved.writing import check_destination, write_text
from privgame.solvers.deadline import Deadline
from privgame.solvers.symbolic.derivation import where_defined
from privgame.solvers.symbolic.form import Case, Formulas, plain
from privgame.solvers.symbolic.numerics import evaluated, is_true
from privgame.solvers.symbolic.polynomials import exact
from privgame.solvers.symbolic.prover import (
    Obligation,
    Prover,
    as_smtlib,
    box_of,
    in_child,
    samples,
)
from privgame.solvers.symbolic.reading import read_game
from privgame.solvers.symbolic.regions import OUT_OF_TIME
from privgame.validation.checks.ranges import Ranges, written

FILES = ("closed_form.txt", "closed_form.tex", "closed_form.py", "proof.smt2", "regions.png")
_CHECKS_PER_REGION = 4


class ClosedForm(Formulas):
    """What `derive` returns. Print it to read it, or call it with the parameters for a `Claim`."""

    def __str__(self) -> str:
        return self._proposition().text()

    def __repr__(self) -> str:
        verdict = "proved" if self.proved else "not proved"
        return f"<closed form: {counted(len(self.regions), 'region')}, {verdict}>"

    def _repr_markdown_(self) -> str:
        return self._proposition().markdown()

    def to_latex(self) -> str:
        """The proposition, as a LaTeX document."""
        return self._proposition().latex()

    def to_python(self) -> str:
        """The source of a function `closed_form` that needs only Python's standard library."""
        return module(self)

    def save(self, folder: PathLike) -> list[Path]:
        """Write the text, the LaTeX, the Python, the proof's scripts and the map, and list them."""
        from privgame.plots.region_map import regions
        from privgame.plots.style import figure_of, save_figure

        paths = destinations(folder)
        proof = as_smtlib(self.obligations)
        texts = f"{self}\n", self.to_latex(), self.to_python(), proof
        for path, text in zip(paths, texts, strict=False):
            write_text(path, text, private=False)
        if not (self.ranges and self.regions):
            return paths[:-1]
        save_figure(figure_of(regions(self)), paths[-1], private=False)
        return paths

    def _proposition(self) -> Proposition:
        fixed = {name: values[0] for name, values in self.choices.items() if len(values) == 1}
        verdict = (
            "Proved: each formula holds on its region, and the regions cover the ranges."
            if self.proved
            else f"Not proved to cover the ranges. {self.why} The regions, each of which is "
            f"proved, hold {self.share:.1%} of sampled points."
        )
        regions = [*self.regions]
        # Beside a sigmoid, one region is where no other wins, and says so at great length.
        last = regions[-1].condition if self.proved and len(self.cases) == 1 else sympy.true
        if last.has(sympy.Or) and last.has(sympy.exp, sympy.E):
            regions[-1] = replace(regions[-1], condition=sympy.true)
        return Proposition(self.ranges, fixed, regions, verdict)


def destinations(folder: PathLike, *keeping: PathLike) -> list[Path]:
    """The files of a closed form, in a folder that is made if need be."""
    try:
        as_path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for name in FILES:
        check_destination(as_path(folder) / name, *keeping)
    return [as_path(folder) / name for name in FILES]


def derive(
    build: Callable[..., object] | str,
    over: Mapping[str, object],
    *,
    time_limit: float = 60.0,
    progress: Progress | None = None,
) -> ClosedForm:
    """Derive the value and both players' optimal actions as formulas in a game's parameters.

    `build` makes a stage or a stochastic game from the parameters in `over`, where a (low, high)
    tuple is a range, a list holds values, and anything else is fixed. Each region's formulas are
    proved, and so is that the regions cover the ranges, unless the form says that it is not
    `proved`. That is also the answer after `time_limit` seconds. `progress(found, found)` counts
    the regions.

    It takes bilinear games, curved ones whose optimality conditions can be solved, and bilinear
    stages with one sigmoid. Any other raises an `InputError` that names the cause.
    """
    deadline, ranges = Deadline(positive("time_limit", time_limit)), Ranges(over)
    function = load(build) if isinstance(build, str) else build
    if not callable(function):
        raise InputError(f"derive needs a function that builds the game, not {function!r:.60}.")
    ranges.check_build(function)
    for name in ranges.names:
        if not str(name).isidentifier() or keyword.iskeyword(name):
            raise InputError(f"{name!r:.60} cannot name a parameter in a formula.")

    cases: dict[int, Case] = {}
    reasons = dict.fromkeys(range(len([*ranges.combinations()])), OUT_OF_TIME)
    proof: dict[Obligation, None] = {}
    try:
        with closing(in_child(_Derivation(function, ranges, deadline.left), deadline)) as answers:
            for place, case, reason, obligations in answers:
                cases[place], reasons[place] = case, reason
                proof |= dict.fromkeys(obligations)
                found = sum(len(each.regions) for each in cases.values())
                (progress or silent)(found, found)
    except TimeoutError:
        pass
    except (ChildProcessError, pickle.PicklingError) as error:
        raise SolverError(f"The derivation could not run: {error}.") from error

    why = next(filter(None, reasons.values()), "")
    why = why and f"{why[0].upper()}{why[1:]}."
    form = ClosedForm(ranges.ranges, ranges.choices, tuple(cases.values()), why, tuple(proof))
    _check_in_numbers(form, function)
    if not form.regions and OUT_OF_TIME not in reasons.values():
        raise InputError(f"No closed form was found. {why}")
    return form


@dataclass
class _Derivation:
    """Ever better answers for each choice of the listed values, with the new steps of the proof."""

    build: Callable[..., object]
    ranges: Ranges
    seconds: float

    def __iter__(self) -> Iterator[tuple[int, Case, str, list[Obligation]]]:
        prover = Prover(box_of(self.ranges.ranges), Deadline(self.seconds))
        try:
            for place, listed in enumerate(self.ranges.combinations()):
                game = read_game(self.build, prover.box, listed)
                for regions, why in where_defined(game, prover):
                    why = f"with {written(listed)}, {why}" if why and listed else why
                    case = Case(listed, game, tuple(map(plain, regions)))
                    yield place, case, why, prover.obligations
                    prover.obligations.clear()
        except PrivgameError:
            raise
        except Exception as error:  # SymPy fails in many ways.
            raise SolverError(f"The algebra failed with {error!r:.200}.") from error


def _check_in_numbers(form: ClosedForm, build: Callable[..., object]) -> None:
    """Solve a few games of each region, by readers and solvers that the derivation does not use."""
    box = {sympy.Symbol(n): (exact(low), exact(high)) for n, (low, high) in form.ranges.items()}
    for listed, _, regions in form.cases:
        for region in regions:
            inside = (each for each in samples(box, 60) if is_true(region.condition, each))
            for point in itertools.islice(inside, _CHECKS_PER_REGION):
                at = {**listed, **{each.name: float(value) for each, value in point.items()}}
                _check(float(evaluated(region.value, point)), build, at)


def _check(value: float, build: Callable[..., Any], at: Mapping[str, object]) -> None:
    try:
        solved = solve(build(**at), time_limit=2)
    except (SolverError, DeclinedError):
        return
    except InputError as error:
        raise InputError(f"At {written({**at})} there is no game. {error}") from error
    margin = 10 * (getattr(solved, "policy", solved).tolerance or 0) + 1e-9 * abs(value)
    low, high = solved.lower_bound, solved.upper_bound
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if not low - margin <= value <= high + margin:  # NaN fails too.
        raise SolverError(
            f"At {written({**at})} the formula gives {value:.9g}, and solving the game gives "
            f"{solved.value:.9g}. So no closed form is given."
        )
