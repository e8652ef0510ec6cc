"""Telling our files apart, for the commands that take more than one kind."""

from privgame.inputs.decoding import opening_text
from privgame.inputs.documents import read_document
from privgame.inputs.paths import PathLike
from privgame.models.errors import InputError

POLICY, GUARD = "privgame-policy", "privgame-guard"


def declared_format(path: PathLike) -> object:
    """The `format` that a file declares, if any. A pipe is left alone: it can be read only once."""
    try:
        document = read_document(path) if opening_text(path).lstrip().startswith("{") else None
    except InputError:  # Whoever reads it next will say why.
        return None
    return document.get("format") if isinstance(document, dict) else None
