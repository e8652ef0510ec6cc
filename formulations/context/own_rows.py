"""Reading a user's `Constraint` functions, once, into rows that every solver takes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from privgame.models.context.restrictions import Constraint, OwnRows
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.polytope import Polytope, Row, Variable, power_of_two

if TYPE_CHECKING:
    from privgame.formulations.maxmin.pyomo_model import Model

_DECLARE = "declare the game that you mean with privgame.declare."


def own_rows(stage: Stage) -> Polytope:
    """All of a stage's constraints, over the variables that `OwnRows` describes."""
    names = (*(f"x[{sensor}]" for sensor in stage.sensors), "accuracy", "leak")
    rows = _Rows(len(stage.weights), [Variable(name, 0.0, 1.0) for name in names], [])
    written = [each for each in stage.constraints if isinstance(each, Constraint)]
    if in_pyomo := [each for each in written if each.pyomo]:
        _read_pyomo(stage, in_pyomo, rows)
    if in_cvxpy := [each for each in written if not each.pyomo]:
        _read_cvxpy(stage, in_cvxpy, rows)
    for each in stage.constraints:
        if isinstance(each, OwnRows):
            rows.include(each)
    return Polytope.of(rows.variables, rows.rows).closed().without_big_ms()


@dataclass
class _Rows:
    sensors: int
    variables: list[Variable]
    rows: list[Row]

    def add(self, constraint: str, row: Row) -> None:
        """The programs know only that the leak is at least what an attack takes."""
        on_leak = row.terms.get(self.sensors + 1, 0.0)
        if (on_leak > 0 and row.lower > -math.inf) or (on_leak < 0 and row.upper < math.inf):
            raise InputError(
                f"The constraint {constraint!r} bounds the leak from below, and the leak is the "
                "adversary's to choose. Bound it only from above, or bound the releases or the "
                f"accuracy. For a rule on attacks, {_DECLARE}"
            )
        # The hand-written programs take rows as they are, so an extreme unit is removed here.
        largest = max(map(abs, row.terms.values()), default=1.0)
        unit = 1.0 if 1e-3 <= largest <= 1e3 else float(power_of_two(np.array(largest)))
        terms = {at: factor / unit for at, factor in row.terms.items()}
        self.rows.append(Row(row.name, terms, row.lower / unit, row.upper / unit))

    def include(self, given: OwnRows) -> None:
        first = self.sensors + 2
        if given.polytope.names[first - 2 : first] != ("accuracy", "leak"):
            raise InputError(f"The constraint {given.name!r} is for another number of sensors.")
        shift = len(self.variables) - first
        self.variables += given.polytope.variables[first:]
        for row in given.polytope.rows:
            terms = {at + shift * (at >= first): a for at, a in row.terms.items()}
            self.add(given.name, row._replace(terms=terms))


def apply_in_pyomo(model: "Model", constraint: Constraint) -> None:
    """Run a user's function on a model. It may also return inequalities, as it would for CVXPY."""
    import pyomo.environ as pyo

    returned = _called(constraint.name, constraint.pyomo, model)
    for row in returned if isinstance(returned, list | tuple) else [returned]:
        if hasattr(row, "is_expression_type") and row.is_expression_type():
            if model.component("own_rows") is None:
                model.own_rows = pyo.ConstraintList()
            _called(constraint.name, model.own_rows.add, row)


def _read_pyomo(stage: Stage, constraints: Sequence[Constraint], rows: _Rows) -> None:
    import pyomo.environ as pyo

    from privgame.formulations.reading import from_pyomo as reading

    model, weights = pyo.ConcreteModel(), stage.weights.tolist()
    model.sensors = pyo.Set(initialize=stage.sensors)
    model.weight = pyo.Param(
        model.sensors, initialize=dict(zip(stage.sensors, weights, strict=True))
    )
    model.release, model.signal = pyo.Var(model.sensors), pyo.Var(model.sensors)
    model.accuracy, model.leak, model.quality, model.price = (pyo.Var() for _ in range(4))
    payoff = model.payoff = pyo.Objective(expr=model.quality - model.leak, sense=pyo.maximize)
    # Each variable as a multiple of one of ours. Those of the payoff alone have no place.
    ours = [*model.release.values(), model.accuracy, model.leak]
    places = pyo.ComponentMap((each, (at, 1.0)) for at, each in enumerate(ours))
    places.update(zip(model.signal.values(), enumerate(weights), strict=True))
    given, expression = [*places, model.quality, model.price], payoff.expr
    owners = pyo.ComponentMap()

    def add(owner: str, name: str, row: reading.LinearRow | None) -> None:
        if row is None:
            raise InputError(f"The constraint {owner!r} is not linear.")
        terms: dict[int, float] = {}
        for variable, factor in row[0]:
            if variable is model.quality or variable is model.price:
                raise _beyond_rows(owner, variable.name)
            if variable not in places:
                places[variable] = (len(rows.variables), 1.0)
                rows.variables.append(reading.variable_of(variable))
            at, multiple = places[variable]
            terms[at] = terms.get(at, 0.0) + factor * multiple
        rows.add(owner, Row(f"{owner}: {name}", terms, *row[1:]))

    for constraint in constraints:
        apply_in_pyomo(model, constraint)
        objectives = list(model.component_data_objects(pyo.Objective, active=True))
        if objectives != [payoff] or payoff.expr is not expression or payoff.is_minimizing():
            raise InputError(
                f"The constraint {constraint.name!r} changes the objective, which must stay the "
                f"payoff. For a cost of releasing, set release_costs. For any other, {_DECLARE}"
            )
        for variable in given:  # Bounding or fixing one of ours is a row too.
            name, lower, upper, integer = reading.variable_of(variable)
            if integer:
                raise _beyond_rows(constraint.name, f"{name} as an integer")
            variable.unfix()
            variable.domain, variable.bounds = pyo.Reals, (None, None)
            if math.isfinite(lower) or math.isfinite(upper):
                lower = -math.inf if variable is model.leak and lower <= 0 else lower
                add(constraint.name, name, ([(variable, 1.0)], lower, upper))
        for row in reading.constraints_of(model):
            owners.setdefault(row, constraint.name)
    for row in reading.constraints_of(model):
        add(owners[row], row.name, reading.linear_row(row))


def _read_cvxpy(stage: Stage, constraints: Sequence[Constraint], rows: _Rows) -> None:
    import cvxpy as cp
    from scipy import sparse

    count = len(stage.weights)
    ours, quality, price = cp.Variable(count + 2), cp.Variable(name="quality"), cp.Parameter()
    program = SimpleNamespace(
        stage=stage,
        release=ours[:count],
        signal_variable=cp.multiply(stage.weights, ours[:count]),
        accuracy=ours[count],
        leak=ours[count + 1],
        quality=quality,
        price=price,
    )

    def problem(listed: list[cp.Constraint]) -> cp.Problem:
        return cp.Problem(cp.Minimize(cp.sum(ours)), listed)

    everything: list[cp.Constraint] = []
    for constraint in constraints:
        returned = _called(constraint.name, constraint.cvxpy, program)
        single = isinstance(returned, cp.Constraint)
        listed = [returned] if single else _called(constraint.name, list, returned)
        alone = _called(constraint.name, problem, listed)
        used = {each.id for each in (*alone.variables(), *alone.parameters())}
        for name, leaf in (("quality", quality), ("price", price)):
            if leaf.id in used:
                raise _beyond_rows(constraint.name, name)
        if not alone.is_lp():
            raise InputError(f"The constraint {constraint.name!r} is not linear.")
        everything += listed

    # They are read together, since they may share variables.
    owner = " and ".join(each.name for each in constraints)
    data = _called(owner, problem(everything).get_problem_data, cp.SCIPY)[0]
    first, size = data["param_prob"].var_id_to_col[ours.id], len(data["c"])
    lower = np.full(size, -np.inf) if data["lower_bounds"] is None else data["lower_bounds"].copy()
    upper = np.full(size, np.inf) if data["upper_bounds"] is None else data["upper_bounds"].copy()
    binary = data["bool_vars_idx"]
    lower[binary], upper[binary] = np.maximum(lower[binary], 0), np.minimum(upper[binary], 1)
    places = {first + at: at for at in range(count + 2)}
    whole = {*binary, *data["int_vars_idx"]}
    for column in sorted(set(range(size)) - set(places)):
        places[column] = len(rows.variables)
        name = f"own[{len(rows.variables) - count - 1}]"
        rows.variables.append(Variable(name, lower[column], upper[column], column in whole))
    for matrix, sides, equal in ((data["A"], data["b"], True), (data["G"], data["h"], False)):
        listed = sparse.lil_array((0, size) if matrix is None else matrix)
        for at, (columns, factors) in enumerate(zip(listed.rows, listed.data, strict=True)):
            terms = dict(zip(map(places.__getitem__, columns), factors, strict=True))
            name, side = f"{owner}: row {len(rows.rows) + 1}", float(sides[at])
            rows.add(owner, Row(name, terms, side if equal else -math.inf, side))


def _called(constraint: str, function: Callable[[Any], Any] | None, argument: object) -> Any:
    assert function is not None  # Each library is given only the constraints written for it.
    try:
        return function(argument)
    except PrivgameError:
        raise
    except Exception as error:
        raise InputError(f"The constraint {constraint!r} raised {error!r}.") from error


def _beyond_rows(constraint: str, what: str) -> InputError:
    return InputError(
        f"The constraint {constraint!r} uses {what}, and may use only the releases, the signals, "
        f"the accuracy, the leak and variables of its own. For more, {_DECLARE}"
    )
