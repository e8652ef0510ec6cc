"""The variables, rows and objective of a user's Pyomo model. The model is never changed."""

import math
from collections.abc import Iterable, Iterator

import pyomo.environ as pyo
from pyomo.repn import generate_standard_repn

from privgame.formulations.maxmin.pyomo_model import Component, Model
from privgame.models.errors import InputError
from privgame.models.maxmin.polytope import Variable
from privgame.models.maxmin.rules import finite
from privgame.models.wording import listing

# Components that only hold data, or that reach us through the rows and the objective.
_UNDERSTOOD = (
    *(pyo.Var, pyo.Constraint, pyo.Objective, pyo.Expression, pyo.Block),
    *(pyo.Param, pyo.Set, pyo.RangeSet, pyo.SetOf, pyo.Suffix, pyo.BuildAction, pyo.BuildCheck),
)

# Each variable with its coefficient, and the row's lower and upper sides.
LinearRow = tuple[list[tuple[Component, float]], float, float]


def objective_of(model: Model) -> Component:
    if getattr(model, "ctype", None) is not pyo.Block or not model.is_constructed():
        raise InputError(
            "declare takes a Pyomo ConcreteModel or a CVXPY Problem, not "
            f"{type(model).__name__}. For an AbstractModel, call create_instance() first."
        )
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        found = listing(each.name for each in objectives) or "none"
        raise InputError(f"The model needs exactly one active objective, and has {found}.")
    return objectives[0]


def constraints_of(model: Model) -> list[Component]:
    """Every active row. Any other kind of restriction would be ignored, and so is refused."""
    rows = []
    for component in model.component_objects(active=True):
        if component.ctype is pyo.Constraint:
            rows += [each for each in component.values() if each.active]
        elif component.ctype not in _UNDERSTOOD:
            raise InputError(
                f"{component.name} is a {component.ctype.__name__}, and only variables and linear "
                "rows are read. Write it with those, or apply Pyomo's transformation for it first."
            )
    return rows


def linear_row(constraint: Component) -> LinearRow | None:
    """None if it is not linear. Parameters and fixed variables count as their present values."""
    try:
        lower, body, upper = constraint.to_bounded_expression(evaluate_bounds=True)
        parts = generate_standard_repn(body, quadratic=False)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(f"The row {constraint.name} cannot be read: {error}") from error
    if not parts.is_linear():
        return None
    constant = finite(parts.constant, constraint)
    factors = (finite(each, constraint) for each in parts.linear_coefs)
    return (
        [(each, a) for each, a in zip(parts.linear_vars, factors, strict=True) if a],
        -math.inf if lower is None else finite(lower, constraint) - constant,
        math.inf if upper is None else finite(upper, constraint) - constant,
    )


def variable_of(variable: Component) -> Variable:
    name = variable.name
    if variable.fixed:
        if variable.value is None:
            raise InputError(f"{name} is fixed, and has no value.")
        return Variable(name, finite(variable.value, variable), float(variable.value))
    integer = not variable.is_continuous()
    if integer and not variable.is_integer():
        raise InputError(f"The domain of {name} is neither an interval nor a range of integers.")
    try:
        lower, upper = variable.bounds
    except ValueError as error:
        raise InputError(f"The bounds of {name} cannot be read: {error}") from error
    lower = -math.inf if lower is None else finite(lower, variable)
    upper = math.inf if upper is None else finite(upper, variable)
    return Variable(name, lower, upper, integer)


def variables_in(given: object) -> Iterator[Component]:
    """The variables in a variable, indexed or not, in a block, or in any collection of those."""
    component: Component = given
    if getattr(given, "ctype", None) is pyo.Var:
        yield from component.values() if component.is_indexed() else [component]
    elif getattr(given, "ctype", None) is pyo.Block:
        for block in component.values() if component.is_indexed() else [component]:
            yield from block.component_data_objects(pyo.Var)
    elif (
        isinstance(given, Iterable)
        and not isinstance(given, str)
        and not hasattr(given, "parent_block")
    ):
        for each in given:
            yield from variables_in(each)
    else:
        raise InputError(
            f"adversary lists the model's variables, such as [model.y], not {str(given)!r:.60}."
        )
