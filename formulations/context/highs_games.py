"""The compact program and the mixture program, written straight into HiGHS.

The compact program is the dual form of `pyomo_games`, without a modelling layer's round trips:

    maximise q − C·b   subject to   g = Σz,   u_i + w_i·t ≥ z_i,   b = L·t + Σu,   q ≤ c_j + m_j·g
"""

from collections.abc import Sequence

import highspy
import numpy as np

from privgame.formulations.context.program import Form
from privgame.formulations.maxmin.envelope import LINES, Envelope
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage

_QUALITY, _ACCURACY, _LEAK, _LEVEL, _SIGNALS = range(5)
_LINE_ROWS = np.arange(LINES, dtype=np.int32)
_NO_FLOOR = np.full(LINES, -np.inf)

# Lower bound, upper bound, columns and coefficients.
Row = tuple[float, float, Sequence[int], Sequence[float]]


class HighsProgram:
    def __init__(self, stage: Stage, form: Form) -> None:
        count, (least, most) = len(stage.weights), stage.box
        signals = range(_SIGNALS, _SIGNALS + count)
        excesses = range(signals.stop, signals.stop + count)
        cap = np.inf if stage.max_leak is None else stage.max_leak
        self._signals = np.array(signals, dtype=np.int32)
        self._floor = stage.min_accuracy or 0.0
        self._attack = np.zeros(count) if form is Form.REPLY else None
        self.integer = bool(stage.choices)

        self.model = highs = _empty_maximisation()
        _add_columns(highs, [-np.inf, 0, 0, 0], [np.inf, 1, cap, np.inf])
        _add_columns(highs, stage.weights * least, stage.weights * most)
        _add_columns(highs, np.zeros(count), np.full(count, np.inf))
        highs.changeColCost(_QUALITY, 1.0)
        rows: list[Row] = [(-np.inf, 0, [_QUALITY, _ACCURACY], [1, -1])] * LINES
        rows.append((0, 0, [_ACCURACY, *signals], [-1, *[1] * count]))
        rows.append((0, 0, [_LEAK, _LEVEL, *excesses], [-1, stage.power, *[1] * count]))
        for signal, excess, cost in zip(signals, excesses, stage.costs.tolist(), strict=True):
            rows.append((0, np.inf, [excess, _LEVEL, signal], [1, cost, -1]))
        for sensor, levels in stage.choices.items():
            picks = range(highs.getNumCol(), highs.getNumCol() + len(levels))
            for _ in picks:
                highs.addBinary()
            rows.append((1, 1, picks, [1] * len(levels)))
            rows.append((0, 0, [signals[sensor], *picks], [-1, *stage.weights[sensor] * levels]))
        _add_rows(highs, rows)

    def relax(self, price: float, envelope: Envelope) -> None:
        highs = self.model
        if self._attack is None:
            highs.changeColCost(_LEAK, -price)
        else:
            highs.changeColsCost(len(self._signals), self._signals, -price * self._attack)
        highs.changeColBounds(_ACCURACY, max(envelope.low, self._floor), envelope.high)
        for line, slope in enumerate(envelope.slopes.tolist()):
            highs.changeCoeff(line, _ACCURACY, -slope)
        highs.changeRowsBounds(LINES, _LINE_ROWS, _NO_FLOOR, envelope.intercepts)

    def fix_attack(self, attack: Floats) -> None:
        self._attack = attack

    def signal(self) -> Floats:
        solution = self.model.getSolution().col_value
        return np.array(solution[_SIGNALS : _SIGNALS + len(self._signals)])

    def obeys_user(self) -> bool:
        return True  # This program takes none of the user's own constraints.


class MixtureProgram:
    """The best mixture p of the columns added so far, against an adversary who sees only p:

        maximise Σ p_j·σ(g_j) − C·(L·t + Σu)   subject to   u_i + w_i·t ≥ Σ_j p_j·z_ji,   Σp = 1

    The multiplier of each sensor's row is C times the adversary's attack on it.
    """

    def __init__(self, stage: Stage) -> None:
        self._stage, self._count = stage, len(stage.weights)
        # For each probability: its column, and its release unless the next K columns hold that.
        self._plays: list[tuple[int, Floats | None]] = []
        columns = np.arange(self._count + 1, dtype=np.int32)
        self.model = highs = _empty_maximisation()
        _add_columns(highs, np.zeros(len(columns)), np.full(len(columns), np.inf))
        amounts = np.append(np.ones(self._count), stage.power)
        highs.changeColsCost(len(columns), columns, -stage.price * amounts)
        covers: list[Row] = [
            (-np.inf, 0, [sensor, self._count], [-1, -cost])
            for sensor, cost in enumerate(stage.costs.tolist())
        ]
        _add_rows(highs, [*covers, (1, 1, [], [])])

    def add(self, release: Floats) -> None:
        self._plays.append((self.model.getNumCol(), release))
        self._add_probability(self._stage.accuracy(release), self._stage.weights * release)

    def add_all_at(self, accuracy: float) -> None:
        """Every release of this accuracy within the sensors' limits, as one block of columns.

        The block holds v = p·(z − least), which is linear where z itself would not be.
        """
        least, most = (self._stage.weights * bound for bound in self._stage.box)
        chance = self.model.getNumCol()
        self._plays.append((chance, None))
        self._add_probability(accuracy, least)
        count, each = self._count, np.arange(self._count, dtype=np.int32)
        zeros = np.zeros(count)
        self.model.addCols(count, zeros, zeros, zeros + np.inf, count, each, each, zeros + 1)
        block = range(chance + 1, chance + 1 + count)
        rows: list[Row] = [(0, 0, [chance, *block], [least.sum() - accuracy, *[1] * count])]
        for column, room in zip(block, (most - least).tolist(), strict=True):
            rows.append((-np.inf, 0, [column, chance], [1, -room]))
        _add_rows(self.model, rows)

    def draws(self, negligible: float) -> list[tuple[float, Floats]]:
        """The probability and signal of each play that is used."""
        point, stage = np.array(self.model.getSolution().col_value), self._stage
        found = []
        for column, release in self._plays:
            if (chance := float(point[column])) > negligible:
                raised = point[column + 1 :][: self._count] / chance if release is None else 0.0
                base = stage.box[0] if release is None else release
                found.append((chance, stage.weights * base + raised))
        return found

    def _add_probability(self, accuracy: float, signal: Floats) -> None:
        rows = np.arange(self._count + 1, dtype=np.int32)
        quality = self._stage.quality.at(accuracy)
        self.model.addCol(quality, 0.0, np.inf, len(rows), rows, np.append(signal, 1.0))

    def attack(self) -> Floats:
        """The multipliers as an attack, pulled inside the adversary's limits."""
        multipliers = np.array(self.model.getSolution().row_dual[: self._count])
        attack = np.clip(multipliers / self._stage.price, 0.0, 1.0)
        spent = float(self._stage.costs @ attack)
        if spent > self._stage.power:
            attack[self._stage.costs > 0] *= self._stage.power / spent
        return np.asarray(attack)


def _empty_maximisation() -> highspy.Highs:
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("small_matrix_value", 1e-12)
    highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
    return highs


def _add_columns(
    highs: highspy.Highs, lower: Sequence[float] | Floats, upper: Sequence[float] | Floats
) -> None:
    highs.addVars(len(lower), np.asarray(lower, np.float64), np.asarray(upper, np.float64))


def _add_rows(highs: highspy.Highs, rows: list[Row]) -> None:
    lower, upper, columns, coefficients = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    highs.addRows(
        len(rows),
        np.array(lower, np.float64),
        np.array(upper, np.float64),
        int(starts[-1]),
        starts[:-1],
        np.array([each for row in columns for each in row], np.int32),
        np.array([each for row in coefficients for each in row], np.float64),
    )
