"""`privgame example`."""

from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from privgame.cli import output
from privgame.models.errors import InputError, no_such
from privgame.saved.writing import replacing

# The kinds of example that have a name of their own.
_ALIASES = {"scenario": "four-places"}
# The examples that come with another.
_COMPANIONS = {"track": "positions"}


def example(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list the examples.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that differ.")] = False,
) -> None:
    """Copy a bundled scenario, trace, formula or game, or the lessons, into this folder."""
    bundled = _bundled()
    if name is None:
        rows = [
            (each, ", ".join(sorted({path.parts[0] for path in files})))
            for each, files in bundled.items()
        ]
        output.print_table(["example", "copies"], rows)
        return
    key = _ALIASES.get(name, Path(name).stem)
    key = key if key in bundled else key.replace("-", "_")
    if key not in bundled:
        raise no_such("example", name, bundled)
    contents = {target: source.read_bytes() for target, source in bundled[key].items()}
    for target, content in contents.items():
        if target.exists() and not force and (target.is_dir() or target.read_bytes() != content):
            raise InputError(f"{target} is already here and differs. Move it, or add --force.")
    for target, content in contents.items():
        target.parent.mkdir(exist_ok=True)
        with replacing(target) as scratch:
            scratch.write_bytes(content)
        output.say(str(target))


def _bundled() -> dict[str, dict[Path, Path]]:
    """For each example, where each of its files goes and where it comes from."""
    examples, lessons = (
        Path(str(resources.files(f"privgame.{each}"))) for each in ("examples", "lessons")
    )
    found = {}
    for entry in [*_visible(examples), *_visible(examples / "gallery"), lessons]:
        files = [each for each in _visible(entry) if each.is_file()] if entry.is_dir() else [entry]
        found[entry.stem] = {each.relative_to(entry.parent): each for each in files}
    return found | {name: found[name] | found[other] for name, other in _COMPANIONS.items()}


def _visible(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if not each.name.startswith(("_", ".")))
