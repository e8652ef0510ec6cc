"""A copy of a Python formula that can reach only what the tracing follows.

Symbolic numbers notice every use of their value, but not a question about their type, a caught
error or a counter of calls. So the formula runs as a copy, in which each global name, attribute,
default and enclosed variable is first admitted: as plain data, as a function that is copied
likewise, or as one of the library functions below. All else ends the proof.
"""

import builtins
import collections
import dis
import functools
import inspect
import itertools
import math
import operator
import traceback
import types
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import sympy

from privgame.models.maxmin.results import Claim
from privgame.solvers.symbolic.game import Obstacle
from privgame.solvers.symbolic.quantities import FUNCTIONS, as_array, refuse
from privgame.validation.checks.trials import is_users
from privgame.validation.formulas.tracing import Traced, applied


def _float(value: Any = 0.0) -> Any:
    value = value.item() if isinstance(value, np.ndarray) else value
    return value if isinstance(value, Traced) else float(value)


def _holding_symbols(make: Callable[..., Any]) -> Callable[..., Any]:
    """An array of floats cannot hold a symbolic number, so one of objects stands in."""

    def made(*arguments: Any, **options: Any) -> Any:
        if options.get("dtype") is _float:
            return np.frompyfunc(_float, 1, 1)(make(*arguments, **options | {"dtype": object}))
        array = make(*arguments, **options)
        return array.astype(object) if array.dtype == float else array

    return made


def _solve(matrix: Any, right: Any) -> Any:
    """By Cramer's rule, whose one division is by the determinant."""
    square = sympy.Matrix(as_array(matrix).tolist())
    adjugate = np.frompyfunc(Traced, 1, 1)(np.array(square.adjugate(), dtype=object))
    return adjugate @ np.asarray(right) / Traced(square.det())


def _named(module: object, names: str) -> list[Any]:
    return [getattr(module, name) for name in names.split()]


def _function(name: str) -> Callable[[object], Any]:
    return lambda value: applied(name, value)


def _log(value: object, base: object = None) -> Any:
    return applied("log", value) if base is None else _log(value) / _log(base)


OF_ONE_NUMBER: dict[str, Callable[..., Any]] = {
    **{name: _function(name) for name in FUNCTIONS},
    "log": _log,
    "fabs": abs,
}
# These work through their arguments' own arithmetic and comparisons, and ask nothing else.
_UNCHANGED = [
    *_named(builtins, "abs all any bool dict divmod enumerate filter frozenset int iter len list"),
    *_named(builtins, "map max min next pow range reversed round set slice sorted sum tuple zip"),
    *_named(itertools, "accumulate chain combinations pairwise permutations product"),
    *_named(operator, "add sub mul truediv neg itemgetter"),
    *_named(math, "ceil comb factorial floor prod"),
    *_named(np, "abs add all any append arange argmax argmin argsort clip concatenate cumsum diff"),
    *_named(
        np, "diag divide dot flatnonzero flip hstack matmul max maximum mean min minimum outer"
    ),
    *_named(np, "multiply power prod searchsorted sort square stack subtract sum vstack where"),
    *(functools.reduce, functools.partial, Fraction, Claim),
]
_STAND_INS: dict[object, Callable[..., Any]] = {
    **{each: each for each in _UNCHANGED},
    **{getattr(math, name): own for name, own in OF_ONE_NUMBER.items()},
    **{getattr(np, name): np.frompyfunc(own, 1, 1) for name, own in OF_ONE_NUMBER.items()},
    **{
        each: _holding_symbols(each)
        for each in _named(np, "array asarray eye full full_like ones ones_like zeros zeros_like")
    },
    float: _float,
    np.float64: _float,
    print: lambda *_, **__: None,
    math.pow: pow,
    math.fsum: sum,
    math.isclose: lambda a, b, *, rel_tol=1e-9, abs_tol=0.0: (
        abs(a - b) <= max(rel_tol * abs(a), rel_tol * abs(b), abs_tol)
    ),
    np.isclose: lambda a, b, rtol=1e-5, atol=1e-8: abs(a - b) <= atol + rtol * abs(b),
    np.linalg.solve: _solve,
}
# It is known by name, since this folder may not import the interface.
_SIGMOID_IS = "privgame.api.declaring", "sigmoid"
_SIGMOID = np.frompyfunc(lambda u: 1 / (1 + applied("exp", -u)), 1, 1)
_PLAIN = (type(None), bool, int, float, str, range, Fraction, np.bool_, np.int64, np.float64)
_ERRORS = (ArithmeticError, AssertionError, NotImplementedError, RuntimeError, ValueError)
_STATEMENTS = {
    "PUSH_EXC_INFO": "has a try or a with, which could hide a branch",
    "STORE_GLOBAL": "changes a global variable",
    "DELETE_GLOBAL": "changes a global variable",
    "STORE_ATTR": "sets an attribute, which could carry over to the next call",
    "DELETE_ATTR": "deletes an attribute, which could carry over to the next call",
    "MATCH_CLASS": "matches on a type",
}
# Attributes that tell an array of objects from one of floats, or lead out of the copy.
_REVEALING = ("__", "gi_", "dtype", "tobytes", "ctypes", "dump", "format", "tofile", "expression")


class Sandbox:
    """What one run of a formula sees."""

    def __init__(self) -> None:
        self._copies: dict[int, tuple[object, Any]] = {}
        self._contents: list[tuple[str, Any, list[object]]] = []

    def admitted(self, value: Any, name: str) -> Any:
        if type(value) in _PLAIN or (any(value is each for each in _ERRORS)):
            return value
        if id(value) not in self._copies:
            self._copies[id(value)] = value, self._copy(value, name)
        return self._copies[id(value)][1]

    def check_unchanged(self) -> None:
        for name, held, before in self._contents:
            if [*map(id, _contents(held))] != [*map(id, before)]:
                refuse(f"changes {name}, so that one call could differ from the next")

    def _copy(self, value: Any, name: str) -> Any:
        admit, kind = functools.partial(self.admitted, name=name), type(value)
        if stand_in := next((own for each, own in _STAND_INS.items() if each is value), None):
            return stand_in
        if kind is np.ndarray and value.dtype.kind in "bif":
            return np.broadcast_to(value, value.shape)  # which is read-only
        if kind in (tuple, frozenset):
            return kind(map(admit, value))
        if isinstance(value, tuple) and hasattr(kind, "_fields"):  # without its class's methods
            make: Any = collections.namedtuple
            return make("Copy", kind._fields)(*map(admit, value))
        if kind in (list, set, dict):
            copy = kind(map(admit, value.items() if kind is dict else value))
            self._contents.append((name, copy, _contents(copy)))
            return copy
        if kind is functools.partial:
            return kind(admit(value.func), *admit(value.args), **admit(value.keywords))
        if kind is types.MethodType:
            return functools.partial(admit(value.__func__), admit(value.__self__))
        if kind is types.FunctionType and is_users(value.__module__):
            return self._function(value)
        if kind is types.FunctionType and (value.__module__, value.__name__) == _SIGMOID_IS:
            return _SIGMOID
        if kind in (types.ModuleType, types.SimpleNamespace) or is_users(kind.__module__):
            return _View(self, value, name)
        return refuse(f"uses {name}, which a proof cannot follow")

    def _function(self, function: types.FunctionType) -> types.FunctionType:
        code = function.__code__
        for fault, line in _faults_in(code, code.co_freevars):
            error = Obstacle(fault)
            vars(error)["line"] = _line(code, line)
            raise error
        cells = tuple(types.CellType() for _ in code.co_freevars)
        copy = types.FunctionType(code, _Globals(self, function), closure=cells)
        self._copies[id(function)] = function, copy  # It may enclose itself.
        for name, cell, own in zip(
            code.co_freevars, cells, function.__closure__ or (), strict=True
        ):
            cell.cell_contents = self.admitted(own.cell_contents, name)
        copy.__defaults__ = self.admitted(function.__defaults__, "a default argument")
        copy.__kwdefaults__ = self.admitted(function.__kwdefaults__, "a default argument")
        return copy


class _Globals(dict[str, Any]):
    def __init__(self, sandbox: Sandbox, function: types.FunctionType) -> None:
        def imported(name: str, *arguments: Any, **options: Any) -> Any:
            return sandbox.admitted(__import__(name, *arguments, **options), name)

        super().__init__(__builtins__={"__import__": imported})
        self._sandbox, self._own = sandbox, vars(builtins) | function.__globals__

    def __missing__(self, name: str) -> Any:
        return self._sandbox.admitted(self._own[name], name)


class _View:
    """A module, or an object of the user's own, whose attributes are admitted one by one."""

    def __init__(self, sandbox: Sandbox, held: object, name: str) -> None:
        self.__sandbox, self.__held, self.__name = sandbox, held, name

    def __getattr__(self, name: str) -> Any:
        held = self.__held
        if isinstance(held, types.ModuleType) or isinstance(
            value := inspect.getattr_static(held, name), _BOUND
        ):
            value = getattr(held, name)
        return self.__sandbox.admitted(value, f"{self.__name}.{name}")

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.__getattr__("__call__")(*arguments, **options)

    def __refuse(self, *_: object) -> NoReturn:
        refuse(f"uses {self.__name} itself, where a proof can follow only its attributes")

    __bool__ = __eq__ = __hash__ = __repr__ = __refuse


_BOUND = (types.FunctionType, types.MemberDescriptorType, staticmethod)


def described(error: BaseException) -> str:
    """A clause that says what ended a path, and on which line of the formula."""
    own = isinstance(error, Obstacle)
    what = str(error) if own else f"raises {type(error).__name__} on symbolic numbers ({error})"
    frames = traceback.walk_tb(error.__traceback__)
    lines = [_line(each.f_code, at) for each, at in frames if isinstance(each.f_globals, _Globals)]
    return f"{getattr(error, 'line', lines[-1] if lines else 'the formula')} {what}"


def _line(code: types.CodeType, number: int | None) -> str:
    return f"line {number or code.co_firstlineno} of {Path(code.co_filename).name}"


def _faults_in(code: types.CodeType, enclosed: tuple[str, ...]) -> Iterator[tuple[str, int | None]]:
    line = None
    for before, step in itertools.pairwise([None, *dis.get_instructions(code)]):
        assert step is not None
        line = (step.positions and step.positions.lineno) or line
        if step.opname in _STATEMENTS:
            yield _STATEMENTS[step.opname], line
        elif step.opname in ("STORE_DEREF", "DELETE_DEREF") and step.argval in enclosed:
            yield f"changes {step.argval}, so that one call could differ from the next", line
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval.startswith(_REVEALING):
            yield f"reads .{step.argval}, which a proof cannot follow", line
        elif step.opname == "IS_OP" and before and before.argrepr != "None":
            yield "compares with `is`, which a proof cannot follow", line
        elif isinstance(step.argval, types.CodeType):
            inner = tuple(name for name in step.argval.co_freevars if name not in code.co_cellvars)
            yield from _faults_in(step.argval, tuple(name for name in inner if name in enclosed))


def _contents(held: Any) -> list[object]:
    return [*held, *(held.values() if isinstance(held, dict) else ())]
