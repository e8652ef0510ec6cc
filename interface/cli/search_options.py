"""The flags that say where `privgame verify` searches."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli.options import StageOptions
from privgame.models.errors import InputError

if TYPE_CHECKING:
    from privgame.models.context.stage import Stage

_NUMBERS = ("power", "price", "steepness", "threshold")
_RANGES = ("sensors", *_NUMBERS, "contexts", "discount", "carryover", "escalation", "omega")
_WORDS = {"power": "unlimited", "omega": "paper"}


def _range(text: str) -> object:
    return typer.Option(metavar="X|LOW:HIGH", help=text, show_default=False)


@dataclass(frozen=True)
class SearchOptions(StageOptions):
    """The stage's flags, with a range allowed wherever the search would vary one."""

    sensors: Annotated[str | None, _range("Only these numbers of sensors.")] = None
    power: Annotated[str | None, _range("Only these powers, or 'unlimited'.")] = None
    price: Annotated[str | None, _range("Only these prices.")] = None
    steepness: Annotated[str | None, _range("Only these steepnesses.")] = None
    threshold: Annotated[str | None, _range("Only these thresholds.")] = None
    contexts: Annotated[str | None, _range("Of a game: only these numbers of contexts.")] = None
    discount: Annotated[str | None, _range("Of a game: only these discounts.")] = None
    carryover: Annotated[str | None, _range("Of a game: these carryovers. [default: 0]")] = None
    escalation: Annotated[str | None, _range("Of a game: these escalations. [default: 0]")] = None
    omega: Annotated[str | None, _range("Of a game: only these exchange rates, or 'paper'.")] = None

    def given(self) -> dict[str, Any]:
        flags = {name: value for name, value in vars(self).items() if value is not None}
        ranges = {name: _parsed(name, flags.pop(name)) for name in _RANGES if name in flags}
        return StageOptions(**flags).given() | ranges

    def narrowed_to(self, stage: "Stage") -> list[str]:
        """The flags that try this one stage. Every number is written in full."""
        flags = vars(self) | {"sensors": None, "mixed": None}
        flags |= {name: repr(getattr(stage, name)).removesuffix(".0") for name in _NUMBERS}
        flags["weights"] = flags["weights"] or ",".join(map(repr, stage.weights.tolist()))
        flags["levels"] = flags["levels"] and ";".join(flags["levels"])
        words = []
        for name, value in flags.items():
            if value is not None:
                words += [f"--{name.replace('_', '-')}", str(value)]
        return words + ["--mixed"] * stage.mixed


def parse_over(texts: list[str]) -> dict[str, object]:
    """A range becomes a tuple, and values between commas a list."""
    over: dict[str, object] = {}
    for text in texts:
        name, _, values = (each.strip() for each in text.partition("="))
        if not (name and values) or name in over:
            raise InputError(
                f"--over names each parameter once, as cost=0:0.2 or sensors=2,3, not {text!r:.60}."
            )
        is_range = ":" in values
        over[name] = (
            _parsed(f"over {name}", values) if is_range else [*map(_choice, values.split(","))]
        )
    return over


def _choice(text: str) -> object:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.strip().lower(), text.strip())


def _parsed(name: str, text: str) -> float | tuple[float, ...] | str:
    if text == _WORDS.get(name):
        return text
    try:
        ends = tuple(float(each) for each in text.split(":"))
    except ValueError:
        raise InputError(
            f"--{name} takes a number, or a range such as 1:3, not {text!r}."
        ) from None
    return ends[0] if len(ends) == 1 else ends
