"""Reads the public surface: names, arguments, flags and JSON keys.

Run it to print today's surface. `surface.json` is its output at the last release.
"""

import dataclasses
import functools
import inspect
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import typer.main

import privgame as pg
import privgame.lessons
from privgame.cli import app

PLAIN = (bool, int, float, str, tuple, type(None))
# Each runs in one folder, in this order.
COMMANDS = [
    "example four-places",
    "example formula",
    "stage --gain --json",
    "stage --mixed --json",
    "solve four-places.toml --against highs --json -o policy.json",
    "solve four-places.toml --mixed --json",
    "prove policy.json --json",
    "learn four-places.toml --steps 20 --json",
    "verify formula.py:above_the_threshold --json",
    "audit top-sensors --json",
    "conform closed-form --json",
    "solvers --json",
]


def arguments(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "required": each.default is each.empty and "VAR" not in each.kind.name,
            "default": repr(each.default) if isinstance(each.default, PLAIN) else None,
        }
        for each in parameters
    ]


def members(thing):
    names = {*dir(thing), *getattr(thing, "__annotations__", ())}
    if dataclasses.is_dataclass(thing):
        names |= {each.name for each in dataclasses.fields(thing)}
    return sorted(each for each in names if not each.startswith("_"))


def public_objects():
    for module in (pg, pg.active, pg.plots, privgame.lessons):
        for name in module.__all__:
            if not inspect.ismodule(thing := getattr(module, name)):
                yield f"{module.__name__}.{name}", thing


@functools.cache
def signatures():
    found = {}
    for name, thing in public_objects():
        found[name] = arguments(thing)
        for member in members(thing) if inspect.isclass(thing) else ():
            method = getattr(thing, member, None)
            if inspect.isfunction(method) or inspect.ismethod(method):
                found[f"{name}.{member}"] = arguments(method)
    return found


def attributes():
    game = pg.Game(pg.Chain.fit(["a", "b", "a", "c", "a"]), "c")
    failed = pg.verify(lambda stage: stage.weights * 0)
    kit, solved = pg.conform("closed-form"), pg.solve(game)
    returned = {
        "stage": game.stage,
        "game": game,
        "solve": solved,
        "sweep": pg.sweep(game.stage, [1]),
        "bellman_step": pg.bellman_step(game),
        "bellman_step.stages": pg.bellman_step(game).stages,
        "solve_many": pg.solve_many({"a": game}),
        "learn": pg.learn(game, steps=5),
        "verify": failed,
        "verify.counterexample": failed.counterexample,
        "conform": kit,
        "conform.cases": kit.cases[0],
        "evaluate": pg.evaluate(game, "fixed"),
        "deviations": pg.deviations(game, "fixed"),
        "simulate": pg.simulate(game, "fixed", episodes=5),
        "prove": pg.prove(solved),
        "audit": pg.audit("top-sensors")[0],
    }
    classes = {name: thing for name, thing in public_objects() if inspect.isclass(thing)}
    return {name: members(thing) for name, thing in (classes | returned).items()}


def flags(command=None, name="privgame"):
    command = command or typer.main.get_command(app)
    spellings = [[*each.opts, *each.secondary_opts] for each in command.params]
    found = {name: sorted(flag for each in spellings for flag in each if flag.startswith("-"))}
    for word, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, f"{name} {word}")
    return found


def key_paths(document, above=""):
    if isinstance(document, list):
        return {path for each in document for path in key_paths(each, above)}
    if not isinstance(document, dict) or above.endswith(".tried"):
        return set()
    paths = {key: f"{above}.{key}" for key in document}
    return {*paths.values()}.union(*(key_paths(document[key], paths[key]) for key in document))


def json_keys():
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for line in COMMANDS:
            command = [Path(sys.executable).with_name("privgame"), *line.split()]
            printed = subprocess.run(command, cwd=folder, capture_output=True).stdout
            if "--json" in line:
                found[line] = sorted(key_paths(json.loads(printed)))
    return found


if __name__ == "__main__":
    parts = (signatures, attributes, flags, json_keys)
    print(json.dumps({each.__name__: each() for each in parts}))
