"""A program written against a release keeps working."""

import json
from pathlib import Path

import pytest
import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


@pytest.mark.parametrize("part", ["attributes", "flags", "json_keys"])
def test_nothing_released_is_gone(part):
    now = getattr(surface, part)()
    gone = {name: set(had) - set(now.get(name, ())) for name, had in RELEASED[part].items()}
    assert {name: lost for name, lost in gone.items() if lost} == {}
    assert RELEASED[part].keys() <= now.keys()


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_every_released_call_still_binds(name):
    had, now = RELEASED["signatures"][name], surface.signatures()[name]
    by_name = {each["name"]: each for each in now}
    positional = [each["name"] for each in had if each["kind"].startswith("POSITIONAL")]
    assert [each["name"] for each in now[: len(positional)]] == positional
    for old in had:
        if "VAR" in old["kind"]:
            assert old["kind"] in [each["kind"] for each in now]
        elif not old["required"]:
            assert not by_name[old["name"]]["required"]
            assert by_name[old["name"]]["default"] == old["default"]
        else:
            assert old["name"] in by_name
    assert {each["name"] for each in now if each["required"]} <= {each["name"] for each in had}
