"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import builtins
import inspect
import operator
import re
import symtable
from pathlib import Path

import pytest
import typer.main

import privgame as pg
import privgame.lessons
from privgame.cli import app
from privgame.models import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("C*.md"), *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, run_examples):
    run_examples(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    for file, heading in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w.-]+))?\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading.startswith("privgame."):
            assert operator.attrgetter(heading.partition(".")[2])(pg)
        elif heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles
            ]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[3:] if f"(docs/{page.name}" not in readme] == []


def test_the_reference_names_every_function():
    functions = [name for name in pg.__all__ if inspect.isfunction(getattr(pg, name))]
    assert [name for name in functions if f'id="privgame.{name}"' not in text_of("api.md")] == []


@pytest.mark.parametrize("module", [pg, pg.active], ids=lambda each: each.__name__)
def test_every_type_that_a_function_returns_is_exported(module):
    sources = ["models", "solvers", "validation", "interface"]
    code = "".join(
        file.read_text("utf-8") for each in sources for file in (ROOT / each).rglob("*.py")
    )
    private = set(re.findall(r"(?m)^class (\w+)", code)) - {*pg.__all__, *pg.active.__all__}
    functions = filter(inspect.isfunction, (getattr(module, name) for name in module.__all__))
    returned = " ".join(str(each.__annotations__["return"]) for each in functions)
    assert private & set(re.findall(r"\w+", returned)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_sections_first_example_needs_no_earlier_name(page):
    for section in re.split(r"(?m)^##+ ", page.read_text(encoding="utf-8")):
        for code in [body for kind, _, body in FENCE.findall(section) if kind == "python"][:1]:
            tables = [top := symtable.symtable(code, page.name, "exec")]
            for table in tables:
                tables += table.get_children()
            used = {each.get_name() for t in tables for each in t.get_symbols() if each.is_global()}
            made = {each.get_name() for each in top.get_symbols() if each.is_local()}
            assert used - made - set(dir(builtins)) == set(), section[:40]


def test_the_limits_are_stated():
    pages = text_of("limits.md") + text_of("proofs.md")
    sizes = {name: size for name, size in vars(limits).items() if name.isupper()}
    assert [name for name, size in sizes.items() if f" {size:,} " not in pages] == []


def test_every_command_is_listed_and_every_flag_has_help():
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"`{name}`" not in text_of("commands.md")] == []
    everyone = [*commands.values(), *commands["active"].commands.values()]
    assert [flag.opts for command in everyone for flag in command.params if not flag.help] == []


def test_the_table_of_equations_points_at_real_code():
    places = re.findall(r"\[`(\w+)`\]\(\.\./([\w/]+\.py)\)", text_of("mathematics.md"))
    assert len(places) > 20
    for name, file in places:
        assert re.search(rf"(def|class) {name}\b", (ROOT / file).read_text(encoding="utf-8")), name
