"""Policy files of active release: the problem and a rule, as plain data that needs no JAX."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.paths import PathLike
from privgame.models.active.network import ActorPolicy, Layers, ValuePolicy
from privgame.models.active.policy import LookaheadPolicy, Policy, RandomPolicy, TablePolicy
from privgame.models.active.problem import Problem, Utility
from privgame.models.checks import numbers
from privgame.models.errors import InputError, located
from privgame.saved.active_model import Chance, ModelFile, Number, Schema, model_document
from privgame.saved.writing import write_json

FORMAT, VERSION = "privgame-active-policy", 1
_MOST_TABLE_NUMBERS = 4_000_000  # More might not be read back.


class _Layer(Schema):
    weights: Listed[Listed[Number]]
    biases: Listed[Number]


class _Step(Schema):
    beliefs: Listed[Listed[Listed[Chance]]]
    chances: Listed[Listed[Chance]]


class _PolicyFile(Schema):
    format: str
    version: int
    model: ModelFile
    confidence_limit: Number
    utility: Utility
    horizon: int
    risk: Number | None
    risk_per_secret: Number | None
    kind: Literal["random", "lookahead", "table", "actor", "value"]
    # Each kind has only some of the rest, and checks that it has those.
    probabilities: Listed[Chance] = Field(default_factory=list)
    steps: Listed[_Step] = Field(default_factory=list)
    layers: Listed[_Layer] = Field(default_factory=list)
    prices: Listed[Chance] = Field(default_factory=list)
    participation: Chance | None = None
    strict: bool | None = None

    def policy(self) -> Policy:
        problem = Problem(
            self.model.model(),
            self.confidence_limit,
            self.utility,
            self.horizon,
            self.risk,
            self.risk_per_secret,
        )
        layers = [(each.weights, each.biases) for each in self.layers]
        if self.kind == "random":
            return RandomPolicy(problem, np.array(self.probabilities))
        if self.kind == "lookahead":
            return LookaheadPolicy(problem)
        if self.kind == "table":
            beliefs = tuple(numbers("beliefs", step.beliefs) for step in self.steps)
            chances = tuple(numbers("chances", step.chances) for step in self.steps)
            return TablePolicy(problem, beliefs, chances)
        if self.kind == "actor":
            return ActorPolicy(problem, layers)
        if self.participation is None or self.strict is None:
            raise InputError("a policy of the kind 'value' needs participation and strict.")
        return ValuePolicy(problem, layers, np.array(self.prices), self.participation, self.strict)


def load_active_policy(path: PathLike) -> Policy:
    """Read a policy that `privgame active solve -o` or `save_policy` wrote."""
    document = read_document(path)
    check_format(document, FORMAT, VERSION, path)
    parsed = validated(_PolicyFile, document, path)
    with located(path):
        return parsed.policy()


def save_policy(policy: Policy, path: PathLike) -> None:
    """Write a policy as JSON, with its problem and model. It acts without JAX once loaded."""
    rule = _rule(policy)
    write_json(
        path,
        {
            "format": FORMAT,
            "version": VERSION,
            **problem_document(policy.problem),
            "model": model_document(policy.problem.model),
            **rule,
        },
    )


def problem_document(problem: Problem) -> dict[str, Any]:
    keys = ("confidence_limit", "utility", "horizon", "risk", "risk_per_secret")
    return {key: getattr(problem, key) for key in keys}


def _rule(policy: Policy) -> dict[str, Any]:
    match policy:
        case RandomPolicy():
            return {"kind": "random", "probabilities": policy.weights.tolist()}
        case LookaheadPolicy():
            return {"kind": "lookahead"}
        case TablePolicy():
            if sum(rows.size for rows in policy.beliefs) > _MOST_TABLE_NUMBERS:
                raise InputError(
                    f"The plan has more than the {_MOST_TABLE_NUMBERS:,} numbers that a policy "
                    "file may hold. Use a shorter horizon, or the method 'fitted'."
                )
            pairs = zip(policy.beliefs, policy.chances, strict=True)
            steps = [{"beliefs": rows.tolist(), "chances": rule.tolist()} for rows, rule in pairs]
            return {"kind": "table", "steps": steps}
        case ActorPolicy():
            return {"kind": "actor", "layers": _layers(policy.layers)}
        case ValuePolicy():
            return {
                "kind": "value",
                "prices": policy.prices.tolist(),
                "participation": policy.participation,
                "strict": policy.strict,
                "layers": _layers(policy.layers),
            }
    raise InputError(f"Only a policy from solve can be saved, not {policy!r:.60}.")


def _layers(layers: Layers) -> list[dict[str, Any]]:
    return [{"weights": weights.tolist(), "biases": biases.tolist()} for weights, biases in layers]
