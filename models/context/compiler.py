"""A stage's settings as a standard form, in which the leak has the one price.

The user's variables are the K releases x. After them come the steps of any levels, and, under the
user's own constraints, the accuracy, the leak and that user's own variables. Certificates number
the variables and rows in the order in which they are made here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.stage import Stage
from privgame.models.maxmin.form import Bilinear, RobustRow, StandardForm, Term
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.sparse import Sparse


@dataclass(frozen=True, eq=False)
class Compiled:
    """`own` is the stage's constraints as rows, if it has any."""

    stage: Stage
    own: Polytope | None = None

    @cached_property
    def form(self) -> StandardForm:
        stage, user, count = self.stage, self._user(), len(self.stage.weights)
        shape, sensors = (len(user), count), np.arange(count)
        taken = Sparse.of(shape, sensors, sensors, -stage.exposures)
        outlay = np.zeros(len(user))
        if stage.release_costs is not None:
            outlay[:count] = -stage.release_costs
        robust = []
        if stage.max_leak is not None:
            robust.append(RobustRow("max_leak", Bilinear.of(shape, stage.max_leak, xy=taken)))
        if self.own is not None:
            leak = np.eye(1, len(user), self.first_own - 1)[0]
            robust.append(RobustRow("leak_is_the_most", Bilinear.of(shape, x=leak, xy=taken)))
        return StandardForm(
            user,
            self._adversary(),
            (Term("quality", 1.0, stage.quality),),
            Sparse.of((1, len(user)), np.zeros(count), sensors, stage.weights),
            frozen(np.zeros(1)),
            Bilinear.of(shape, x=outlay, y=stage.attack_fees),
            (Bilinear.of(shape, xy=taken),),
            tuple(robust),
        )

    @cached_property
    def first_own(self) -> int:
        """The place of the first of the user's own variables."""
        steps = sum(len(levels) - 1 for levels in self.stage.choices.values())
        return len(self.stage.weights) + steps + 2 * (self.own is not None)

    def point(self, release: Floats, own: Floats) -> Floats:
        """All of the user's variables, from a release on its levels and the user's own."""
        stage = self.stage
        steps = [release[sensor] >= levels[1:] for sensor, levels in stage.choices.items()]
        sums = [] if self.own is None else [stage.accuracy(release), stage.most_leak(release)]
        return np.concatenate([release, *steps, sums, own])

    def _user(self) -> Polytope:
        stage = self.stage
        names = (f"x[{sensor}]" for sensor in stage.sensors)
        variables = list(map(Variable, names, *(bound.tolist() for bound in stage.box)))
        rows = [row for sensor in stage.choices for row in self._levels(sensor, variables)]
        accuracy = dict(enumerate(stage.weights.tolist()))
        if stage.min_accuracy is not None:
            rows.append(Row("min_accuracy", accuracy, lower=stage.min_accuracy))
        if self.own is not None:
            count, first = len(stage.weights), len(variables)
            variables += [Variable("accuracy", 0.0, 1.0), Variable("leak", 0.0, 1.0)]
            variables += self.own.variables[count + 2 :]
            rows.append(Row("accuracy_is_the_sum", {**accuracy, first: -1.0}, 0.0, 0.0))
            for row in self.own.rows:
                terms = {at + (first - count) * (at >= count): a for at, a in row.terms.items()}
                rows.append(row._replace(terms=terms))
        return Polytope.of(variables, rows)

    def _levels(self, sensor: int, variables: list[Variable]) -> Iterator[Row]:
        """A binary for each step up, so that branching on one splits the levels in two."""
        name, levels = self.stage.sensors[sensor], self.stage.choices[sensor].tolist()
        steps = range(len(variables), len(variables) + len(levels) - 1)
        variables += [
            Variable(f"reaches[{name},{level!r}]", 0.0, 1.0, True) for level in levels[1:]
        ]
        rises = dict(zip(steps, (-np.diff(levels)).tolist(), strict=True))
        yield Row(f"on_a_level[{name}]", {sensor: 1.0, **rises}, levels[0], levels[0])
        for step, level in zip(steps[1:], levels[2:], strict=True):
            yield Row(f"step_by_step[{name},{level!r}]", {step: 1.0, step - 1: -1.0}, upper=0.0)

    def _adversary(self) -> Polytope:
        stage, count = self.stage, len(self.stage.weights)
        return Polytope(
            tuple(f"y[{sensor}]" for sensor in stage.sensors),
            frozen(np.zeros(count)),
            frozen(np.ones(count)),
            frozen(np.zeros(count, bool)),
            ("power",),
            Sparse.of((1, count), np.zeros(count), np.arange(count), stage.costs),
            frozen(np.array([-np.inf])),
            frozen(np.array([stage.power])),
        )
