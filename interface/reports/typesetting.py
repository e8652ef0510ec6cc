"""One outline of paragraphs and tables, set as plain text, LaTeX or Markdown.

In an outline a `str` is always text, and is escaped. Only a `Math` carries markup.
"""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from privgame.models.wording import printable
from privgame.reports import markup
from privgame.reports.digits import fixed

_WIDTH = 100
_WIDEST_PADDED = 64
_LATEX_PAGE_CHARACTERS = 100

_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
SYMBOLS = {
    **_GREEK,
    "Σ": r"\Sigma",
    "·": r"\cdot",
    "∘": r"\circ",
    "−": "-",
    "≤": r"\le",
    "≥": r"\ge",
    "⌊": r"\lfloor",
    "⌋": r"\rfloor",
    "∈": r"\in",
    "∞": r"\infty",
}
_LATEX_TEXT = {
    **{each: "\\" + each for each in "&%$#_{}"},
    # Braces keep these out of the options of a preceding \\.
    **{each: "{" + each + "}" for each in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "…": r"\dots{}",
    **{symbol: f"${command}$" for symbol, command in SYMBOLS.items()},
}
_LATEX_LETTER = re.compile(r"[ -~]|(?![ĦħĸĿŀŉŦŧ])[À-ž]")  # what the T1 fonts hold
_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath, array, longtable}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\LTleft}{0pt}
\setlength{\LTpre}{6pt}
\setlength{\LTpost}{0pt}
\renewcommand{\arraystretch}{1.35}
% A longtable may start a new page and leave its heading behind.
\newcommand{\heading}[1]{%
  \par\ifdim\dimexpr\pagegoal-\pagetotal<8\baselineskip\newpage\fi\subsection*{#1}}
\begin{document}"""


class Math(NamedTuple):
    text: str
    latex: str


Line = str | Math | list[str | Math]


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Line]]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Line | Table]


class _Markdown(str):
    """A string that a notebook renders, mathematics and all."""

    def _repr_markdown_(self) -> str:
        return str(self)


def filled(text: str, latex: str, *parts: Math) -> Math:
    """Put parts into a pair of templates, at each %s."""
    return Math(text % tuple(each.text for each in parts), latex % tuple(p.latex for p in parts))


def joined(separator: Math, parts: Iterable[Math]) -> Math:
    listed = list(parts)
    return Math(
        *(between.join(each[at] for each in listed) for at, between in enumerate(separator))
    )


def number(value: float) -> Math:
    text = f"{value + 0:.6g}"
    latex = re.sub(r"(.*)e\+?(-?)0*(\d+)", r"{\1 \\cdot 10^{\2\3}}", text)
    return Math(text.replace("inf", "∞"), latex.replace("inf", r"\infty"))


def figures(headings: Sequence[str], rows: Sequence[Sequence[object]], most: int = 40) -> Table:
    """A table of labels and numbers, cut short if it is long."""
    cells = [[*map(_cell, row)] for row in rows[:most]]
    if (rest := len(rows) - most) > 0:
        cells.append([f"… and {rest:,} more rows", *[""] * (len(headings) - 1)])
    return Table(headings, cells)


def _cell(entry: object) -> Line:
    if isinstance(entry, Math):
        return entry
    return fixed(entry) if isinstance(entry, float) else "" if entry is None else str(entry)


def prose(sentence: str) -> Line:
    """Our own words, in which x_i is a subscript."""
    pieces = re.split(r"(?<!\w)([^\W_]_[ij])\b", sentence)
    return [
        Math(piece, SYMBOLS.get(piece[0], piece[0]) + piece[1:])
        if place % 2 and (piece.isascii() or piece[0] in SYMBOLS)
        else piece
        for place, piece in enumerate(pieces)
    ]


def as_text(sections: Sequence[Section]) -> str:
    parts = []
    for place, section in enumerate(sections):
        parts.append(f"{section.title}\n{('-' if place else '=') * len(section.title)}")
        parts += [
            _text_table(block)
            if isinstance(block, Table)
            else textwrap.fill(_text(block), _WIDTH, break_on_hyphens=False)
            for block in section.blocks
        ]
    return "\n\n".join(parts) + "\n"


def as_latex(sections: Sequence[Section]) -> str:
    parts = [_PREAMBLE]
    for place, section in enumerate(sections):
        parts.append(rf"\{'heading' if place else 'section*'}{{{_latex(section.title)}}}")
        parts += [
            _latex_table(block) if isinstance(block, Table) else _latex(block)
            for block in section.blocks
        ]
    return "\n\n".join([*parts, "\\end{document}\n"])


def as_markdown(sections: Sequence[Section]) -> str:
    parts = []
    for place, section in enumerate(sections):
        parts.append(f"{'####' if place else '###'} {_markdown(section.title)}")
        parts += [
            markup.table(block.headings, ([*map(_markdown, row)] for row in block.rows))
            if isinstance(block, Table)
            else _markdown(block)
            for block in section.blocks
        ]
    return _Markdown("\n\n".join(parts) + "\n")


FORMATS = {"text": as_text, "latex": as_latex, "markdown": as_markdown}


def _set(line: Line, text: Callable[[str], str], math: Callable[[Math], str]) -> str:
    parts = line if isinstance(line, list) else [line]
    return "".join(math(part) if isinstance(part, Math) else text(part) for part in parts)


def _text(line: Line) -> str:
    return _set(line, printable, lambda math: math.text)


def latex_text(text: str) -> str:
    def character(each: str) -> str:
        known = each if _LATEX_LETTER.match(each) else f"{{[U+{ord(each):04X}]}}"
        return _LATEX_TEXT.get(each, known)

    # Doubled, these would join into a dash or a quotation mark.
    return re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(character, text)))


def _latex(line: Line) -> str:
    return _set(line, latex_text, lambda math: f"${math.latex}$")


def _markdown(line: Line) -> str:
    return _set(line, markup.escaped, lambda math: f"${math.latex}$")


def _text_table(table: Table) -> str:
    rows = [list(table.headings), *([*map(_text, row)] for row in table.rows)]
    widths = [
        max(len(cell) for cell in column if len(cell) <= _WIDEST_PADDED)
        for column in zip(*rows, strict=True)
    ]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _latex_table(table: Table) -> str:
    """Short columns keep their natural width, and long ones share the rest of the page."""
    columns = zip(table.headings, *table.rows, strict=True)
    lengths = [min(max(len(_text(cell)) for cell in column), 60) for column in columns]
    short = [length for length in lengths if length <= 16]
    room = 1 - (sum(short) + 3 * len(lengths)) / _LATEX_PAGE_CHARACTERS
    layout = "".join(
        "l" if length in short else rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
        for length in lengths
        for share in [room * length / max(sum(lengths) - sum(short), 1)]
    )
    return "\n".join(
        [
            rf"\begin{{longtable}}{{@{{}}{layout}@{{}}}}",
            " & ".join(rf"\emph{{{_latex(each)}}}" for each in table.headings),
            r"\\ \hline \endhead",
            *(" & ".join(map(_latex, row)) + r" \\" for row in table.rows),
            r"\end{longtable}",
        ]
    )
