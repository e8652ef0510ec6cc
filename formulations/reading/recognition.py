"""Finding the standard form's terms in a sum of products.

Most products are one curve times an affine multiplier, and those of one curve are gathered first.
A contest is then a reciprocal whose argument holds both players, and a capacity is a logarithm of
that sort together with a plain one. Whether a term has the right curvature is for `rules` to say.
"""

import math
from typing import NamedTuple, NoReturn

from privgame.formulations.reading.algebra import (
    ABS,
    LOG,
    ONE,
    Affine,
    Factor,
    Source,
    Sum,
    cancelled,
)
from privgame.formulations.reading.players import ADVERSARY, USER, WHOSE, Players
from privgame.formulations.reading.quadratics import MOST_COUPLED, Pair, as_squares, coupled
from privgame.models.errors import InputError
from privgame.models.maxmin.terms.bivariate import Capacity, Contest, RelativeEntropy, Weighted
from privgame.models.maxmin.terms.function import Function, Univariate
from privgame.models.maxmin.terms.univariate import Power, XLogX

_SQUARE, _RECIPROCAL, _XLOGX = Power(2.0), Power(-1.0), XLogX()


class Found(NamedTuple):
    function: Function
    weight: float
    arguments: tuple[Affine, ...]
    source: Source


class _Piece(NamedTuple):
    """weight·multiplier, which multiplies a curve."""

    weight: float
    multiplier: Affine
    source: Source


class Recognised:
    """A sum as its affine part `rest`, the `entries` of xᵀMy by variable, and its `terms`."""

    def __init__(self, whole: Sum, players: Players, sense: int = 1) -> None:
        self._players, self._sense = players, sense
        self.rest = Sum(whole.constant, whole.linear.items())
        self.entries: dict[tuple[int, int], float] = {}
        self.terms: list[Found] = []
        self._curves: dict[tuple[Univariate, Affine], list[_Piece]] = {}
        self._alike: dict[tuple[Univariate, tuple[int, ...]], list[Affine]] = {}
        self._pairs: tuple[list[Pair], list[Pair]] = ([], [])
        self._cross_entropies: list[tuple[_Piece, Affine]] = []
        for weight, factors, source in whole.products:
            assert source is not None
            self._product(weight, factors, source)
        self._relative_entropies()
        self._mutual_informations()
        for curve, argument in [key for key in self._curves if players.owner(key[1]) is None]:
            self._of_both_players(curve, argument, self._curves.pop((curve, argument)))
        for (curve, argument), pieces in self._curves.items():
            self._of_one_player(curve, argument, pieces)
        for player, pairs in enumerate(self._pairs):
            self._quadratic(player, pairs)

    def _product(self, weight: float, factors: tuple[Factor, ...], source: Source) -> None:
        lines = [each.argument for each in factors if each.curve is None and each.power == 1]
        if not weight:
            return
        if len(lines) == len(factors) <= 2:
            first, second, *_ = *lines, ONE, ONE
            self._polynomial(weight, first, second, source)
            return
        for line in lines:  # (αu + β)·uᵖ is α·uᵖ⁺¹ + β·uᵖ.
            others = list(factors)
            others.remove(Factor(None, line))
            for at, (curve, base, power) in enumerate(others):
                if curve is None and (ratio := line.ratio(base)):
                    raised = [Factor(None, base, power + 1)] * (power != -1)
                    self._product(
                        weight * ratio, (*others[:at], *raised, *others[at + 1 :]), source
                    )
                    self._product(weight * line.plus(base, -ratio).constant, tuple(others), source)
                    return
                if curve is LOG and power == 1 and (ratio := _multiple(line, base)):
                    others[at] = Factor(_XLOGX, base)
                    self._product(weight * ratio, tuple(others), source)
                    return
        if len(lines) > 1 or len(factors) - len(lines) > 1:
            self._refuse(source, *factors, why="It multiplies more than one curve and one weight")
        curve, argument, power = next(each for each in factors if each.curve or each.power != 1)
        if curve == ABS and (sign := self._players.sign(argument)):
            plain = Factor(None, argument.times(sign), power)
            self._product(weight, (plain, *(Factor(None, each) for each in lines)), source)
        elif curve is None:
            if power < 0 and power % 1 == 0 and self._players.sign(argument) < 0:
                weight, argument = weight * math.pow(-1, power), argument.times(-1.0)
            self._times(Power(power), argument, _Piece(weight, [*lines, ONE][0], source))
        elif power == 1:
            self._times(curve, argument, _Piece(weight, [*lines, ONE][0], source))
        else:
            self._refuse(source, *factors, why="It is a power of a curve, or is divided by one")

    def _polynomial(self, weight: float, first: Affine, second: Affine, source: Source) -> None:
        """Add weight·first·second."""
        if first.constant:
            self.rest.add_affine(*second, weight * first.constant)
        if second.constant:
            self.rest.add_affine(first.terms, 0.0, weight * second.constant)
        left, right, entries = self._players.split(first), self._players.split(second), self.entries
        for ours, theirs in ((left[USER], right[ADVERSARY]), (right[USER], left[ADVERSARY])):
            for i, a in ours.terms:
                for j, b in theirs.terms:
                    entries[i, j] = entries.get((i, j), 0.0) + weight * a * b
        for pairs, one, other in zip(self._pairs, left, right, strict=True):
            if one.terms and other.terms:
                ratio = other.ratio(one)
                pairs.append(Pair(weight * (ratio or 1.0), one, one if ratio else other, source))

    def _times(self, curve: Univariate, argument: Affine, piece: _Piece) -> None:
        """Add a multiple of a curve, apart from a multiplier in the curve's own variables."""
        weight, multiplier, source = piece
        owner = self._players.owner(argument)
        own = None if owner is None or multiplier is ONE else self._players.split(multiplier)[owner]
        if own is None or not own.terms:
            self._gather(curve, argument, piece)
        elif own.terms != multiplier.terms:
            own = Affine(own.terms, multiplier.constant)
            self._gather(curve, argument, _Piece(weight, multiplier.plus(own, -1.0), source))
            factor = Factor(curve, argument)
            if isinstance(curve, Power):
                factor = Factor(None, argument, curve.exponent)
            self._product(weight, (Factor(None, own), factor), source)
        elif curve is not LOG:
            self._refuse(
                source, Factor(curve, argument), why="A curve has a weight of its own player's"
            )
        else:
            self._cross_entropies.append((piece, argument))

    def _gather(self, curve: Univariate, argument: Affine, piece: _Piece) -> None:
        """Keep a piece with the others of its curve, even if their arguments are spelled apart."""
        weight, multiplier, source = piece
        if curve is LOG or curve is _XLOGX:
            known, ratio = self._known(curve, argument)
            if ratio != 1:  # log(αu) is log u + log α.
                weight *= 1.0 if curve is LOG else ratio
                extra = ONE if curve is LOG else known
                self._polynomial(weight * math.log(ratio), multiplier, extra, source)
            argument = known
        elif curve.mirror is not None and (curve, argument.times(-1.0)) in self._curves:
            self.rest.add_affine(*multiplier, weight * curve.mirror)
            weight, argument = -weight, argument.times(-1.0)
        self._curves.setdefault((curve, argument), []).append(_Piece(weight, multiplier, source))

    def _known(self, curve: Univariate, argument: Affine) -> tuple[Affine, float]:
        """An earlier argument of which this one is a positive multiple, and that multiple."""
        alike = self._alike.setdefault((curve, tuple(at for at, _ in argument.terms)), [])
        for known in alike:
            if (ratio := _multiple(argument, known)) > 0:
                return known, ratio
        alike.append(argument)
        return argument, 1.0

    def _relative_entropies(self) -> None:
        """u·log v is u·log u − u·log(u/v), and the payoff must hold a u·log u that cancels."""
        for (weight, u, source), v in self._cross_entropies:
            if self._players.sign(u) < 0:
                weight, u = -weight, u.times(-1.0)
            pieces = self._curves.get((_XLOGX, self._known(_XLOGX, u)[0]), [])
            if any(each.weight * weight < 0 for each in pieces):
                self.terms.append(Found(RelativeEntropy(), -weight, (u, v), source))
                self._gather(_XLOGX, u, _Piece(weight, ONE, source))
            elif ratio := u.ratio(v):
                self._gather(_XLOGX, v, _Piece(weight * ratio, ONE, source))
                self._gather(LOG, v, _Piece(weight * u.plus(v, -ratio).constant, ONE, source))
            else:
                self._refuse(source, Factor(LOG, v), why="u·log(v) needs a u·log(u) beside it")

    def _mutual_informations(self) -> None:
        """Σ a·u·log u − v·log v, with v = Σ a·u, is Σ a·u·log(u/v). Only that is convex by rule."""
        totals = {u: _total(each) for (curve, u), each in self._curves.items() if curve is _XLOGX}
        by_first: dict[int, list[Affine]] = {}
        for u in totals:
            by_first.setdefault(u.terms[0][0], []).append(u)
        for v, (varying, weight) in totals.items():
            if varying or len(v.terms) < 2 or (weight > 0) != (self._players.owner(v) == USER):
                continue
            inside, source = dict(v.terms), self._curves[_XLOGX, v][0].source
            parts = [
                _Piece(totals[u].constant, u, source)
                for first in inside
                for u in by_first.get(first, ())
                if totals[u].constant * weight < 0 and not totals[u].terms
                if all(a * inside.get(at, 0.0) > 0 for at, a in u.terms)
            ]
            if parts and _total([*parts, _Piece(weight, v, source)]) == Affine(()):
                for share, u, _ in parts:
                    self.terms.append(Found(RelativeEntropy(), share, (u, v), source))
                for u in (v, *(each.multiplier for each in parts)):
                    del self._curves[_XLOGX, u]
                    totals[u] = Affine(())

    def _of_both_players(self, curve: Univariate, argument: Affine, pieces: list[_Piece]) -> None:
        total, source, players = _total(pieces), pieces[0].source, self._players
        ours, theirs = players.split(argument)
        if total == Affine(()):
            return
        if curve == _SQUARE and not total.terms:
            self._polynomial(total.constant, argument, argument, source)
            return
        if curve == _RECIPROCAL:  # (αU + βV + γ)/(U + V + δ) is β + (α − β)·u/(u + v).
            parts = zip(players.split(total), (ours, theirs), strict=True)
            alpha, beta = (part.ratio(whole) if part.terms else 0.0 for part, whole in parts)
            if alpha is not None and beta is not None and (weight := cancelled(alpha, -beta)):
                start = cancelled(total.constant, -beta * argument.constant) / weight
                u = Affine(ours.terms, start)
                self.terms.append(Found(Contest(), weight, (u, argument.plus(u, -1.0)), source))
                self.rest.constant += beta
                return
        if curve is LOG and not total.terms:  # log(u + v) is log(1 + u/v) + log v.
            noise = theirs if total.constant > 0 else ours
            partners = [
                Affine(noise.terms, ratio * known.constant)
                for known in self._alike.get((LOG, tuple(at for at, _ in noise.terms)), [])
                if (ratio := noise.ratio(known) or 0.0) > 0
                if _total(self._curves.get((LOG, known), [])).constant / total.constant < -0.999999
            ]
            for v in sorted(partners, reverse=True):  # The others then suit more signals.
                if players.is_nonnegative(u := argument.plus(v, -1.0)):
                    self.terms.append(Found(Capacity(), total.constant, (u, v), source))
                    self._gather(LOG, v, _Piece(total.constant, ONE, source))
                    return
        raise InputError(
            f"{source}, a curve of both the user's {players.names[ours.terms[0][0]]} and the "
            f"adversary's {players.names[theirs.terms[0][0]]}, whose curvature is wrong or unknown "
            "for one of them. An argument may hold both players' variables only in a square, a "
            "contest u/(u + v) or a capacity log(1 + u/v), in which u is one player's and v the "
            "other's, and neither can be negative."
        )

    def _of_one_player(self, curve: Univariate, argument: Affine, pieces: list[_Piece]) -> None:
        total = pieces[0] if len(pieces) == 1 else _Piece(1.0, _total(pieces), pieces[0].source)
        weight, multiplier, source = total
        if not multiplier.terms:
            if (weight := weight * multiplier.constant) and curve == _SQUARE:
                owner = self._players.owner(argument) or USER
                self._pairs[owner].append(Pair(weight, argument, argument, source))
            elif weight:
                self.terms.append(Found(curve, weight, (argument,), source))
        elif sign := self._players.sign(multiplier):
            arguments = (argument, multiplier if sign > 0 else multiplier.times(sign))
            self.terms.append(Found(Weighted(curve), sign * weight, arguments, source))
        elif len(pieces) > 1:
            for piece in pieces:
                self._of_one_player(curve, argument, [piece])
        else:
            raise InputError(
                f"{source}, in which the weight on a curve can change its sign. So the term's "
                f"curvature in the {self._players.whose(argument)} variables is unknown."
            )

    def _quadratic(self, player: int, pairs: list[Pair]) -> None:
        """Squares stay as they were written, unless only their sum has the right curvature."""
        sign = -1.0 if player == USER else 1.0
        for group in coupled(pairs) if pairs else ():
            products = [each for each in group if each.first is not each.second]
            if products or (len(group) > 1 and any(sign * each.weight < 0 for each in group)):
                if (squares := as_squares(group, sign, self.rest)) is not None:
                    group = squares
                elif products:
                    self._refuse_product(player, products[0])
            self.terms += [Found(_SQUARE, w, (u,), source) for w, u, _, source in group]

    def _refuse_product(self, player: int, product: Pair) -> NoReturn:
        first = product.first.terms[0][0]
        second = next((at for at, _ in product.second.terms if at != first), first)
        names = self._players.names
        needed = "concave" if (player == USER) == (self._sense > 0) else "convex"
        raise InputError(
            f"{product.source.owner} multiplies {names[first]} by {names[second]}, two of the "
            f"{WHOSE[player]} variables, and its quadratic part is not {needed} in those, or ties "
            f"more than {MOST_COUPLED:,} together. If one is the other player's, check adversary=."
        )

    def _refuse(self, source: Source, *factors: Factor, why: str) -> NoReturn:
        whose = self._players.whose(*(each.argument for each in factors))
        raise InputError(
            f"{source}, which is outside the standard form. {why}, so its curvature in the {whose} "
            "variables is unknown."
        )


def _multiple(argument: Affine, base: Affine) -> float:
    """The factor that turns the base into the argument, constant and all, or else 0."""
    ratio = argument.ratio(base)
    return ratio if ratio and not cancelled(argument.constant, -ratio * base.constant) else 0.0


def _total(pieces: list[_Piece]) -> Affine:
    total = Affine(())
    for weight, multiplier, _ in pieces:
        total = total.plus(multiplier, weight)
    return total
