"""A bilinear function of the two players' variables, in balls."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self, TypeVar

from flint import arb

from privgame.models.maxmin.form import Bilinear
from privgame.validation.proof.intervals import ZERO, Vector, largest, total
from privgame.validation.proof.sets import ExactSet, Terms

Place = TypeVar("Place")


class ExactBilinear(NamedTuple):
    """constant + Σ a·x_i + Σ a·y_j + Σ a·x_i·y_j, over the entries that are listed."""

    constant: arb
    x: Terms
    y: Terms
    xy: list[tuple[int, int, arb]]

    @classmethod
    def of(cls, part: Bilinear) -> Self:
        x, y = ([(at, arb(a)) for at, a in enumerate(v.tolist()) if a] for v in (part.x, part.y))
        return cls(arb(part.constant), x, y, [(i, j, arb(a)) for i, j, a in part.xy.entries()])

    @classmethod
    def total(cls, parts: Sequence["ExactBilinear"], factors: Sequence[arb]) -> Self:
        """A weighted sum, with one entry for each place."""
        pairs = list(zip(parts, factors, strict=True))
        x = _merged((at, factor * a) for part, factor in pairs for at, a in part.x)
        y = _merged((at, factor * a) for part, factor in pairs for at, a in part.y)
        xy = _merged(((i, j), factor * a) for part, factor in pairs for i, j, a in part.xy)
        constant = total(factor * part.constant for part, factor in pairs)
        return cls(constant, x, y, [(i, j, a) for (i, j), a in xy])

    def most_on_boxes(self, user: ExactSet, adversary: ExactSet) -> arb:
        """An upper bound, from each term alone and the variables' bounds."""
        x, y = (list(zip(each.lower, each.upper, strict=True)) for each in (user, adversary))
        corners = [[a * end for end in x[i]] for i, a in self.x]
        corners += [[a * end for end in y[j]] for j, a in self.y]
        corners += [[a * u * v for u in x[i] for v in y[j]] for i, j, a in self.xy]
        return self.constant + total(map(largest, corners))

    def against(self, attack: Vector, count: int) -> tuple[arb, Vector]:
        """The constant and the coefficients of the user's `count` variables."""
        gains = [ZERO] * count
        for at, a in self.x:
            gains[at] += a
        for i, j, a in self.xy:
            gains[i] += a * attack[j]
        return self.constant + total(a * attack[at] for at, a in self.y), gains

    def facing(self, point: Vector, count: int) -> tuple[arb, Vector]:
        """The constant and the coefficients of the adversary's `count` variables."""
        swapped = ExactBilinear(self.constant, self.y, self.x, [(j, i, a) for i, j, a in self.xy])
        return swapped.against(point, count)


def _merged(entries: Iterable[tuple[Place, arb]]) -> list[tuple[Place, arb]]:
    sums: dict[Place, arb] = {}
    for place, value in entries:
        sums[place] = sums[place] + value if place in sums else value
    return list(sums.items())
