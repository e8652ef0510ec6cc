"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import ast
import inspect
import operator
import re
from pathlib import Path

import pytest
import typer.main

import privgame as pg
from privgame.cli import app
from privgame.models import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, run_examples):
    done = run_examples(page.read_text(encoding="utf-8"))
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    for file, heading in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles
            ]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name}" not in readme] == []


def test_the_reference_names_everything_public():
    assert [
        name for name in pg.__all__ if not re.search(rf"`(pg\.)?{name}\b", text_of("api.md"))
    ] == []


@pytest.mark.parametrize(
    ("name", "listed"),
    [
        (name, listed)
        for name, listed in re.findall(r"`([\w.]+)\((.*?)(?:, \.\.\.)?\)`", text_of("api.md"))
        if name.partition(".")[0] in pg.__all__
    ],
)
def test_the_reference_gives_true_signatures(name, listed):
    real = inspect.signature(operator.attrgetter(name)(pg)).parameters
    before_star = re.findall(r"(?:^|, )\*?(\w+)", listed.partition(", *,")[0])
    by_position = [each.name for each in real.values() if each.kind != each.KEYWORD_ONLY]
    assert before_star == by_position[: len(before_star)]
    for keyword, default in re.findall(r"(\w+)=([^,]+)", listed):
        assert real[keyword].default == ast.literal_eval(default)


def test_the_limits_are_stated():
    pages = text_of("limits.md") + text_of("proofs.md")
    sizes = {name: size for name, size in vars(limits).items() if name.isupper()}
    assert [name for name, size in sizes.items() if f" {size:,} " not in pages] == []


def test_the_manual_names_every_command_and_flag():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"`{name}" not in text_of("commands.md")] == []
    spellings = [
        [*parameter.opts, *parameter.secondary_opts]
        for command in [*commands.values(), *commands["active"].commands.values()]
        for parameter in command.params
        if parameter.opts[0].startswith("-")
    ]
    assert [each for each in spellings if not any(flag in manual for flag in each)] == []


def test_the_table_of_equations_points_at_real_code():
    places = re.findall(r"\[`(\w+)`\]\(\.\./([\w/]+\.py)\)", text_of("mathematics.md"))
    assert len(places) > 20
    for name, file in places:
        assert re.search(rf"(def|class) {name}\b", (ROOT / file).read_text(encoding="utf-8")), name
