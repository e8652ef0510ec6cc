"""What the plots show of a game's states. A `Game` has contexts, of which some are sensitive."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from privgame.api.solving import solve
from privgame.models.checks import Floats, Integers
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.markov import Matrix
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.stage import BaseStage
from privgame.plots.style import brief
from privgame.solvers.game.once import as_policy, unwrap
from privgame.solvers.stage.problem import problem_of

MOST_STATES = 60
_MOST_COLUMNS = 24
_Policy = TypeVar("_Policy", bound=MarkovPolicy)
# Each row's or column's text, and whether it is a sensitive context.
Labels = list[tuple[str, bool]]


class Actions(NamedTuple):
    rows: Labels
    columns: list[str]
    shades: Floats
    texts: list[list[str]]
    caption: str


def solved(subject: object, verb: str = "This") -> MarkovPolicy:
    """The policy of a stage, a game or an answer."""
    game, policy = unwrap(subject, verb)
    return policy or as_policy(solve(game.single_stage or game))


def states_of(game: MarkovGame) -> "States[Any]":
    return _Contexts(game) if isinstance(game, Game) else States(game)


class States(Generic[_Policy]):
    noun = "states"
    shared_stage: BaseStage | None = None
    """The stage of every state, if only its price differs."""

    def __init__(self, game: MarkovGame) -> None:
        self.game, count = game, len(game.row_names)
        self.prior: Floats = np.ones(count)
        self.grades: Floats = np.zeros(count)
        """How sensitive each one is."""

    def leading(self, most: int) -> Integers:
        """The sensitive ones, and then the most frequent."""
        return np.sort(np.lexsort((-self.prior, self.grades == 0))[:most])

    def labels(self, shown: Integers, width: int) -> Labels:
        names = [brief(str(self.game.row_names[each]), width) for each in shown]
        return [
            (name + f" (grade {grade:.3g})" * (grade not in (0, 1)), grade > 0)
            for name, grade in zip(names, self.grades[shown].tolist(), strict=True)
        ]

    def part(self, shown: Integers) -> list[str]:
        return _part(len(shown), len(self.prior), self.noun)

    def moves(self, subject: object) -> Matrix:
        game, states, laws = self.game, [], []
        if stage := game.single_stage:
            raise InputError(
                f"chain draws the moves of a game, and {type(stage).__name__} has none."
            )
        for step, profile in enumerate(solved(subject).profiles):
            if (first := np.flatnonzero(game.first_steps[profile.states] == step)).size:
                states.append(profile.states[first])
                laws.append(sparse.csr_array(game.dynamics.outcomes(profile).expected()[1])[first])
        matrix = sparse.vstack(laws, format="csr")[np.argsort(np.concatenate(states))]
        # A solver's rounding would draw moves that are never made.
        matrix.data[matrix.data < 1e-7] = 0.0
        return matrix

    def actions(self, policy: _Policy, breached: bool) -> Actions:
        if breached:
            raise InputError("breached is for a privgame.Game: this game's states have no breach.")
        rows = self.leading(MOST_STATES)
        cells = [_cells(policy, index) for index in rows.tolist()]
        names = list(dict.fromkeys(name for each in cells for name in each))
        if not (shown := names[:_MOST_COLUMNS]):
            raise InputError("The user has no variables, so there is no policy to draw.")
        table = [[each.get(name, (0.0, "")) for name in shown] for each in cells]
        shades = np.array([[shade for shade, _ in row] for row in table])
        texts = [[text for _, text in row] for row in table]
        notes = "; ".join(self.part(rows) + _part(len(shown), len(names), "variables"))
        about = f"{'Mean action' if policy.randomises else 'Action'}, shaded within its range"
        return Actions(self.labels(rows, 28), shown, shades, texts, f"{about}\n{notes}")


class _Contexts(States[Policy]):
    game: Game
    noun = "contexts"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.prior = game.chain.prior
        self.shared_stage = game.stages[0] if len(game.stage_groups) == 1 else None
        self.grades[[*map(game.chain.index, game.sensitive)]] = game.grades

    def moves(self, subject: object) -> Matrix:
        return self.game.chain.matrix

    def actions(self, policy: Policy, breached: bool) -> Actions:
        game, column, rows = self.game, -1 if breached else 0, self.leading(MOST_STATES)
        rows = rows[np.argsort(-policy.prices[rows, column].round(9), kind="stable")]
        weights = np.max([stage.weights for stage, _ in game.stage_groups], axis=0)
        sensors = np.sort(np.argsort(-weights, kind="stable")[:_MOST_COLUMNS])
        names = [policy.sensors[at] for at in sensors]
        releases = policy.releases[rows, column][:, sensors]
        texts = [[f"{x:.2f}" for x in row] for row in releases]
        notes = ["◆ sensitive"] * bool(game.sensitive)
        notes += ["after a leak"] * (breached and game.online)
        notes += self.part(rows) + _part(len(sensors), len(weights), "sensors")
        about = f"{'Mean release' if 'mixed' in game.extensions else 'Release'}, from 0 to 1"
        caption = f"{about}\n{'; '.join(notes)}"
        return Actions(self.labels(rows, 28), names, releases, texts, caption)


def _cells(policy: MarkovPolicy, index: int) -> dict[str, tuple[float, str]]:
    """Where each of the user's variables lies in its range, and its value in that range's units."""
    user, cells = problem_of(policy.game.dynamics.stage(index)).form.user, {}
    action, _ = policy.strategies(policy.game.states[index])
    for name, x, low, high in zip(user.names, action, user.lower, user.upper, strict=False):
        shade = (x - low) / (high - low) if high > low else 0.0
        rounded = 0.0 if abs(x) < 1e-6 * min(high - low, 1.0) else x
        cells[name] = shade, f"{x:z.2f}" if 0.5 <= high - low <= 2 else f"{rounded:.3g}"
    return cells


def _part(shown: int, count: int, noun: str) -> list[str]:
    """A note, if some are left out."""
    return [f"{shown} of {count:,} {noun}"] * (shown < count)
