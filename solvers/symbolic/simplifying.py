"""Formulas and conditions as a paper would write them.

Each is the same as before only in the prover's box, and under its assumptions.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import sympy

from privgame.solvers.symbolic import Boolean, Expr, Point
from privgame.solvers.symbolic.elimination import canonical
from privgame.solvers.symbolic.logic import (
    all_of,
    any_of,
    joined,
    may_be_undefined,
    negation,
    relation,
)
from privgame.solvers.symbolic.numerics import sign_at
from privgame.solvers.symbolic.polynomials import (
    factors,
    grouped,
    is_root,
    leaves,
    of_like_sign,
    tidy,
)
from privgame.solvers.symbolic.prover import Prover


def neat(expression: Expr, point: Point, prover: Prover) -> Expr:
    """The shortest way to write an expression that is proved to equal it."""
    whole = canonical(expression, point)
    ways = [_factored(whole, point), _inside(expression, point)]
    top, bottom = whole.as_numer_denom()
    if not bottom.is_Add and len(terms := sympy.Add.make_args(sympy.expand_mul(top))) < 8:
        ways.append(sympy.Add(*(each / bottom for each in terms)))
    for root in (each for each in set(leaves(whole)) if is_root(each) and each.exp.q == 2):
        for side in (top, bottom):
            # A conjugate takes the root out of the numerator, or out of the denominator.
            if side.has(root) and (conjugate := side.xreplace({root: -root})) != -side:
                ways.append(_factored(tidy(top * conjugate) / tidy(bottom * conjugate), point))
    if whole.has(sympy.log):
        by_weight: dict[Expr, list[Expr]] = {}
        for each, weight in grouped(sympy.expand_mul(whole), lambda f: f.has(sympy.log)).items():
            multiple, rest = tidy(weight).as_content_primitive()
            sign = sign_at(rest, point) or 1
            by_weight.setdefault(_factored(sign * rest, point), []).append(sign * multiple * each)
        ways.append(sympy.Add(*(w * _one_log(each) for w, each in by_weight.items())))
    for way in sorted(map(_gathered, ways), key=length):
        if prover.easily(relation(sympy.Eq, way, expression)):
            return way
    return expression


def _gathered(expression: Expr) -> Expr:
    """With the exponentials of each product made into one, and so its square roots."""
    if not expression.args:
        return expression
    parts = [*map(_gathered, expression.args)]
    if expression.is_Mul:
        rising, parts = sympy.sift(parts, lambda each: isinstance(each, sympy.exp), binary=True)
        parts.append(sympy.exp(tidy(sympy.Add(*(each.args[0] for each in rising)))))
        roots = [each for each in parts if is_root(each) and abs(each.exp) == sympy.S.Half]
        if sum(bool(each.free_symbols) for each in roots) > 1:
            parts = [each for each in parts if each not in roots]
            parts.append(sympy.sqrt(sympy.Mul(*(each**2 for each in roots))))
    return expression.func(*parts)


def length(expression: Expr) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expression))


def _factored(expression: Expr, point: Point) -> Expr:
    """With each factor positive at the point, as in (1 − a)/(b − a)."""
    constant, powers = factors(expression)
    signed = [(each, sign_at(each, point) if each.is_Add else 1, k) for each, k in powers]
    constant *= sympy.Mul(*((sign or 1) ** abs(k) for _, sign, k in signed))
    return sympy.Mul(constant, *(((sign or 1) * each) ** k for each, sign, k in signed))


def _one_log(terms: list[Expr]) -> Expr:
    logs = [each.as_coeff_Mul() for each in terms if each.has(sympy.log)]
    if len(logs) < 2 or not all(isinstance(each, sympy.log) for _, each in logs):
        return sympy.Add(*terms)
    unit = min(abs(k) for k, _ in logs)
    if not all((k / unit).is_Integer and abs(k / unit) < 20 for k, _ in logs):
        return sympy.Add(*terms)
    product = sympy.Mul(*(each.args[0] ** (k / unit) for k, each in logs))
    return unit * sympy.log(product) + sympy.Add(*(t for t in terms if not t.has(sympy.log)))


def _inside(expression: Expr, point: Point) -> Expr:
    """Term by term, with each function's argument factored."""
    if isinstance(expression, sympy.log | sympy.exp):
        return expression.func(_factored(canonical(expression.args[0], point), point))
    if not expression.has(sympy.log, sympy.exp):
        return _factored(canonical(expression, point), point)
    return expression.func(*(_inside(each, point) for each in expression.args))


def signs(expression: Expr, point: Point, kind: Any = sympy.Ge) -> Iterator[Boolean]:
    """Conditions on single factors, true at the point, under which an expression is as it is there.

    That is, it is defined and: 0 or more for `Ge`, 0 for `Eq`, or of its present sign for `Ne`.
    """
    for size in expression.atoms(sympy.Abs):
        inner = size.args[0]
        yield from signs(inner * (sign_at(inner, point) or 1), point)
    constant, powers = factors(canonical(expression, point))
    vanishing = []
    for factor, power in powers:
        for leaf in leaves(factor):
            if is_root(leaf) or isinstance(leaf, sympy.log):
                yield from signs(leaf.args[0], point, sympy.Ge if is_root(leaf) else sympy.Ne)
            elif leaf.args:
                yield from (each for part in leaf.args for each in signs(part, point, None))
        sign = sign_at(factor, point)
        strict = power < 0 or kind is sympy.Ne
        if not sign:
            vanishing += [factor] * (kind is sympy.Eq or power % 2)
        elif strict or (kind is sympy.Ge and power % 2):
            if (simpler := of_like_sign(factor)) is None:
                yield compared(sympy.Gt if strict else sympy.Ge, sign * factor)
            else:
                yield from signs(sign * simpler, point, sympy.Ne if strict else sympy.Ge)
        constant *= (sign or 1) ** abs(power)
    if vanishing and kind in (sympy.Ge, sympy.Eq):
        yield compared(kind, sympy.expand_mul(sympy.sign(constant) * sympy.Mul(*vanishing)))


def compared(kind: Any, difference: Expr) -> Boolean:
    """A sum against 0, with its negative terms on the other side, or solved for its one symbol."""
    if len(held := difference.free_symbols) == 1:
        (symbol,) = held
        rest, part = sympy.collect(difference, symbol).as_independent(symbol, as_Add=True)
        weight, part = part.as_independent(symbol, as_Add=False)
        if not part.is_Add and (sign := sign_at(weight, {})):
            found = relation(kind, part, _factored(-rest / weight, {}))
            return found if sign > 0 else relation(found.reversed.func, *found.args)
    terms = sympy.Add.make_args(difference)
    right, left = sympy.sift(terms, lambda each: each.could_extract_minus_sign(), binary=True)
    sides = sympy.Add(*left), -sympy.Add(*right)
    found = relation(kind, *(_gathered(min(each, tidy(each), key=length)) for each in sides))
    is_backwards = found.is_Relational and (found.lhs.is_number or found.rhs.is_Symbol)
    is_backwards = is_backwards and not found.lhs.is_Symbol
    return relation(found.reversed.func, found.rhs, found.lhs) if is_backwards else found


def cleared(condition: Boolean, prover: Prover) -> Boolean:
    """An equivalent condition, without the factors that are always positive."""
    if isinstance(condition, sympy.And | sympy.Or):
        return joined(condition.func, (cleared(each, prover) for each in condition.args))
    if not isinstance(condition, sympy.Ge | sympy.Gt | sympy.Le | sympy.Lt):
        return condition
    constant, powers = factors(condition.gts - condition.lts)
    kind, kept = sympy.Gt if condition.rel_op in "<>" else sympy.Ge, sympy.sign(constant)
    for factor, power in powers:
        known = (k for k in (1, -1) if prover.easily(relation(sympy.Gt, k * factor)))
        kept *= sympy.sympify(next(known, factor)) ** power
    shorter = compared(kind, sympy.expand_mul(kept))
    return shorter if prover.easily(_same(condition, shorter)) else condition


def _same(first: Boolean, second: Boolean) -> Boolean:
    return any_of([all_of([first, second]), negation(any_of([first, second]))])


def without_roots(condition: Boolean, prover: Prover) -> Boolean:
    """A relation without its roots, if that is equivalent."""
    for border in _borders(sympy.expand_mul(condition.lhs - condition.rhs)):
        for factor, _ in factors(border)[1]:
            kind = sympy.Gt if condition.rel_op in "<>" else sympy.Ge
            for other in (compared(kind, factor), compared(kind, -factor)):
                is_short = other.is_Relational and length(other) <= length(condition) + 6
                if is_short and prover.easily(_same(condition, other)):
                    return without_roots(other, prover)
    return condition


def _borders(difference: Expr) -> Iterator[Expr]:
    """Expressions with one root fewer that vanish wherever this one does."""
    for leaf in sorted(set(leaves(difference)), key=sympy.default_sort_key):
        if leaf.free_symbols and is_root(leaf):
            rest, part = difference.as_independent(leaf, as_Add=True)
            if not (border := tidy(part**leaf.exp.q - (-rest) ** leaf.exp.q)).has(leaf):
                yield border


def simplified(condition: Boolean, prover: Prover) -> Boolean:
    """An equivalent condition, with no relation that is proved to be needless."""
    while (shorter := _pruned(condition, prover)) != condition:
        condition = shorter
    return _with_equalities(condition)


def _pruned(condition: Boolean, prover: Prover, depth: int = 0) -> Boolean:
    """Each relation is judged where the rest of the condition leaves the answer to it."""
    if condition.func is sympy.Not:
        (inner,) = condition.args
        if inner.is_Relational:
            opposite = relation(inner.negated.func, *inner.args)
            if prover.easily(_same(condition, opposite)):
                return _pruned(opposite, prover, depth)
        elif inner.func is sympy.Not:
            return _pruned(inner.args[0], prover, depth)
        else:
            join = any_of if inner.func is sympy.And else all_of
            return _pruned(join(map(negation, inner.args)), prover, depth)
    if condition.func not in (sympy.And, sympy.Or):
        # The parts of the outermost conjunction, at depth 1, hold somewhere.
        for truth in (sympy.true,) if depth == 1 else (sympy.true, sympy.false):
            claim = condition if truth else negation(condition)
            if condition.args and prover.easily(claim):
                return truth
        return condition
    is_and = condition.func is sympy.And
    parts = sorted(condition.args, key=lambda each: (-length(each), each.sort_key()))
    for at, part in enumerate(parts):
        others = parts[:at] + parts[at + 1 :]
        context = _or_undefined(all_of(others)) if is_and else negation(any_of(others))
        parts[at] = _pruned(part, prover.assuming(context), depth + (1 if is_and else 2))
    return joined(condition.func, parts)


def _or_undefined(condition: Boolean) -> Boolean:
    """Where a condition is true or undefined. A relation that keeps another defined is needed."""
    if condition.func in (sympy.And, sympy.Or):
        return joined(condition.func, map(_or_undefined, condition.args))
    if condition.is_Relational and may_be_undefined(condition):
        return negation(relation(condition.negated.func, *condition.args))
    return condition


def _with_equalities(condition: Boolean) -> Boolean:
    if condition.func not in (sympy.And, sympy.Or):
        return condition
    parts = [*map(_with_equalities, condition.args)]
    if condition.func is sympy.Or:
        return any_of(parts)
    weak = [each for each in parts if isinstance(each, sympy.Ge | sympy.Le)]
    for first, second in itertools.combinations(weak, 2):
        if tidy(first.gts - first.lts + second.gts - second.lts) == 0:
            parts = [each for each in parts if each not in (first, second)]
            parts.append(relation(sympy.Eq, *first.args))
    return all_of(parts)


def union(conditions: Iterable[Boolean], prover: Prover) -> Boolean:
    """Where any of some conditions holds: if possible, as the relations that all of them imply."""
    whole = any_of(conditions := [*conditions])
    if len(conditions) == 1:
        return whole
    relations = sorted(whole.atoms(sympy.Rel), key=sympy.default_sort_key)
    # A strict relation may hold on all of them once its border is added.
    relations += [
        relation(sympy.Ge, each.gts, each.lts) for each in relations if each.rel_op in "<>"
    ]
    common = [each for each in relations if prover.assuming(whole).easily(each)]
    if prover.assuming(*common).easily(whole):
        return simplified(all_of(common), prover)
    return simplified(whole, prover)
