"""What every entry of a policy file has: a heading, and plays with their certificates."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from privgame.inputs.documents import Listed
from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.maxmin.certificate import Evidence, Multipliers, Split, Tree
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.maxmin.statements import Statement
from privgame.saved.form_schema import Closed, Json, Number, Numbers, Place, array, vector


class _Split(Closed):
    split: Literal["integer", "argument"]
    which: Place
    at: Number


class _Robust(Closed):
    multiplier: Number
    attack: Numbers


class _Leaf(Closed):
    attack: Numbers | None
    slopes: Numbers
    rows: Numbers
    robust: Listed[_Robust] = Field(default_factory=list)


SavedTree = Listed[
    Annotated[
        Annotated[_Leaf, Tag("a leaf")] | Annotated[_Split, Tag("a split")],
        Discriminator(
            lambda item: "a split" if type(item) is dict and "split" in item else "a leaf"
        ),
    ]
]


class _Draw(Closed):
    probability: Number
    action: Numbers


class SavedPlay(Closed):
    value: Number
    action: Numbers | None
    mixture: Listed[_Draw] | None = None
    attack: Numbers

    def play(self, names: Sequence[Sequence[str]], mixed: bool) -> tuple[Mixture, Floats]:
        """The user's draws and the attack, given the names of each player's variables."""
        if self.action is not None and self.mixture is None:
            listed = [(1.0, self.action)]
        elif mixed and self.action is None and self.mixture:
            listed = [(each.probability, each.action) for each in self.mixture]
        else:
            raise InputError("each state needs one action, or if it is mixed a mixture.")
        draws = tuple(
            Draw(p, vector("an action", x, len(names[0]), "variables")) for p, x in listed
        )
        return draws, vector("an attack", self.attack, len(names[1]), "variables")


class _ReleaseDraw(_Draw):
    action: Numbers = Field(alias="release")


class SavedRelease(SavedPlay):
    """The context game calls an action a release."""

    action: Numbers | None = Field(alias="release")
    mixture: Listed[_ReleaseDraw] | None = None  # type: ignore[assignment]


class SavedDecision(SavedPlay):
    """A play with its own certificate."""

    tree: SavedTree | None = None
    reply: Listed[Numbers] | None = None
    witnesses: Listed[Numbers] = Field(default_factory=list)

    def evidence(self) -> Evidence:
        tree = None if self.tree is None else read_tree(self.tree)
        reply = table("reply", self.reply, len(self.reply[0])) if self.reply else None
        return Evidence(tree, reply, witnesses=list(map(array, self.witnesses)))


class Entry(Closed):
    """One user's answer. `learning` is the record of a learner's run, and claims nothing."""

    user: str | None
    kind: str = ""
    value: Number
    status: Literal["optimal", "claimed", "feasible"]
    solver: str
    tolerance: Annotated[float, Field(ge=0)] | None = None
    learning: object = None

    @abstractmethod
    def read(self) -> Statement:
        """All that it says, checked for form alone, so that a proof can name what is wrong."""


def heading(statement: Statement) -> Json:
    policy = statement.policy
    return {
        "user": policy.user,
        "value": statement.value,
        "status": str(policy.status),
        "solver": policy.solver,
        **({} if policy.tolerance is None else {"tolerance": policy.tolerance}),
    }


def play_entry(draws: Mixture, attack: Floats, key: str, mixed: bool = False) -> Json:
    """`key` is the name of the user's action. If `mixed`, even one draw is written as a mixture."""
    if len(draws) == 1 and not mixed:
        return {key: draws[0].release.tolist(), "attack": attack.tolist()}
    mixture = [{"probability": float(chance), key: x.tolist()} for chance, x in draws]
    return {key: None, "mixture": mixture, "attack": attack.tolist()}


def decision_entry(
    statement: Statement, step: int, entry: int, key: str = "action", mixed: bool = False
) -> Json:
    profile, value = statement.policy.profiles[step], statement.policy.step_values[step][entry]
    tree, reply, _, witnesses = statement.certificate.get((step, entry), Evidence())
    return {
        "value": float(value),
        **play_entry(profile.draws(entry), profile.attacks[entry], key, mixed),
        **({"tree": tree_entry(tree)} if tree else {}),
        **({} if reply is None else {"reply": (reply + 0.0).tolist()}),
        **({"witnesses": [each.tolist() for each in witnesses]} if witnesses else {}),
    }


def tree_entry(tree: Tree) -> list[Json]:
    return [_split_entry(item) if isinstance(item, Split) else _leaf_entry(item) for item in tree]


def read_tree(saved: list[_Leaf | _Split]) -> Tree:
    """Whether it fits its stage is for a proof to say."""
    return tuple(
        Split(item.split == "integer", item.which, item.at)
        if isinstance(item, _Split)
        else Multipliers(
            None if item.attack is None else array(item.attack),
            array(item.slopes),
            array(item.rows),
            tuple((each.multiplier, array(each.attack)) for each in item.robust),
        )
        for item in saved
    )


def table(what: str, rows: list[list[float]], width: int) -> Floats:
    checked = [vector(f"a row of {what}", row, width, "columns") for row in rows]
    return np.reshape(checked, (len(rows), width))


def _split_entry(split: Split) -> Json:
    kind = "integer" if split.integer else "argument"
    return {"split": kind, "which": int(split.which), "at": float(split.at)}


def _leaf_entry(leaf: Multipliers) -> Json:
    robust = [{"multiplier": weight, "attack": attack.tolist()} for weight, attack in leaf.robust]
    return {
        "attack": None if leaf.attack is None else leaf.attack.tolist(),
        "slopes": (leaf.slopes + 0.0).tolist(),
        "rows": (leaf.rows + 0.0).tolist(),
        **({"robust": robust} if robust else {}),
    }
