"""One outline of paragraphs and tables, set as plain text, LaTeX or Markdown.

In an outline a `str` is always text, and is escaped. Only a `Math` carries markup.
"""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from privgame.models.wording import printable
from privgame.reports import markup

_WIDTH = 100
_WIDEST_PADDED = 64
_LATEX_PAGE_CHARACTERS = 100

SYMBOLS = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
} | {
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
    "×": r"\times",
    "…": r"\dots",
}
_LATEX_MATH = str.maketrans(SYMBOLS | {"·": r" \cdot ", "{": r"\{", "}": r"\}"})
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


class Table(NamedTuple):
    """A cell is a line, a number or a label. `left_out` counts what had no room."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    left_out: str = ""


Block = Line | Table


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def formula(template: str, *parts: Math, latex: str = "") -> Math:
    """Put the parts into a template, at each %s. By default its LaTeX follows from its symbols."""
    latex = latex or template.translate(_LATEX_MATH)
    return Math(template % tuple(p.text for p in parts), latex % tuple(p.latex for p in parts))


def joined(separator: str, parts: Iterable[Math], latex: str = "") -> Math:
    listed, latex = list(parts), latex or formula(separator).latex
    return Math(separator.join(p.text for p in listed), latex.join(p.latex for p in listed))


def equation(text: str) -> Math:
    """In its LaTeX, words stand upright, and the letter after Σ, max or min is a subscript."""
    words = re.sub(r"(?<![\\\w])[a-z]{4,}", r"\\mathrm{\g<0>}", formula(text).latex)
    return Math(text, re.sub(r"(sum|max|min)\((.)\)", r"\\\1_\2", words.replace(r"\Sigma", "sum")))


def number(value: float) -> Math:
    text = f"{value + 0:.6g}"
    latex = re.sub(r"(-?)(.*)e\+?(-?)0*(\d+)", r"\1{\2 \\cdot 10^{\3\4}}", text)
    return Math(text.replace("inf", "∞"), latex.replace("inf", r"\infty"))


def fixed(value: float, decimals: int = 4) -> str:
    """With so many decimals, unless they would hide a value that is in small or large units."""
    return f"{value + 0.0:.{decimals}{'f' if _is_plain(value, decimals) else 'g'}}"


def bound(value: float | None, sense: int = 1) -> str:
    """An upper bound, or with a `sense` of −1 a lower one, rounded so that it still is one."""
    if value is None or not math.isfinite(value):
        return "unknown"
    unit = 1e-7 if _is_plain(value, 7) else 10.0 ** (math.floor(math.log10(abs(value))) - 6)
    return fixed(sense * math.ceil(sense * value / unit) * unit, 7)


def _is_plain(value: float, decimals: int) -> bool:
    return value == 0 or 10.0 ** (3 - decimals) <= abs(value) < 1e9


def more(count: int, noun: str) -> str:
    return f"{count:,} more {noun}" if count > 0 else ""


def figures(headings: Sequence[str], rows: Sequence[Sequence[object]], most: int = 40) -> Table:
    """A table that is cut short if it is long."""
    return Table(headings, rows[:most], more(len(rows) - most, "rows"))


def columns(named: Iterable[tuple[str, Any]], most: int = 40) -> Table:
    """The same from each heading and its column. One that is None is passed over."""
    headings, cells = zip(*(each for each in named if each[1] is not None), strict=True)
    return figures(headings, list(zip(*cells, strict=True)), most)


def prose(sentence: str) -> Line:
    """Our own words, in which x_i is a subscript."""
    pieces = re.split(r"(?<!\w)([^\W_]_[ij])\b", sentence)
    return [
        formula(piece) if place % 2 and (piece.isascii() or piece[0] in SYMBOLS) else piece
        for place, piece in enumerate(pieces)
    ]


def latex_text(text: str) -> str:
    def character(each: str) -> str:
        known = each if _LATEX_LETTER.match(each) else f"{{[U+{ord(each):04X}]}}"
        return _LATEX_TEXT.get(each, known)

    # Doubled, these would join into a dash or a quotation mark.
    return re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(character, text)))


class _Text:
    """Plain text. The other formats replace its pieces."""

    escaped = staticmethod(printable)

    def document(self, sections: Sequence[Section]) -> str:
        parts = []
        for place, (title, blocks) in enumerate(sections):
            parts += [self.heading(self.escaped(title), not place), *map(self.block, blocks)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def block(self, block: Block) -> str:
        if not isinstance(block, Table):
            return self.paragraph(block)
        rest = block.left_out and "\n\n" + self.line(f"… and {block.left_out}.")
        return self.table(block) + rest

    def line(self, line: object) -> str:
        match line:
            case list():
                return "".join(map(self.line, line))
            case Math():
                return self.math(line)
            case float():
                return fixed(line)
        return "" if line is None else self.escaped(str(line))

    def cells(self, table: Table) -> list[list[str]]:
        return [[*map(self.line, row)] for row in (table.headings, *table.rows)]

    def heading(self, title: str, first: bool) -> str:
        return f"{title}\n{('=' if first else '-') * len(title)}"

    def paragraph(self, line: Line) -> str:
        return textwrap.fill(self.line(line), _WIDTH, break_on_hyphens=False)

    def math(self, math: Math) -> str:
        return math.text

    def table(self, table: Table) -> str:
        rows = self.cells(table)
        widths = [
            max(len(cell) for cell in column if len(cell) <= _WIDEST_PADDED)
            for column in zip(*rows, strict=True)
        ]
        return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


class _Typeset(_Text):
    def paragraph(self, line: Line) -> str:
        return self.line(line)

    def math(self, math: Math) -> str:
        return f"${math.latex}$"


class _Markdown(_Typeset):
    escaped = staticmethod(markup.escaped)

    def document(self, sections: Sequence[Section]) -> str:
        return _Rendered(super().document(sections))

    def heading(self, title: str, first: bool) -> str:
        return f"{'###' if first else '####'} {title}"

    def table(self, table: Table) -> str:
        headings, *rows = self.cells(table)
        return markup.table(headings, rows)


class _Rendered(str):
    """A string that a notebook renders, mathematics and all."""

    def _repr_markdown_(self) -> str:
        return str(self)


class _Latex(_Typeset):
    escaped = staticmethod(latex_text)

    def document(self, sections: Sequence[Section]) -> str:
        return f"{_PREAMBLE}\n\n{super().document(sections)}\n\\end{{document}}\n"

    def heading(self, title: str, first: bool) -> str:
        return rf"\{'section*' if first else 'heading'}{{{title}}}"

    def table(self, table: Table) -> str:
        """Short columns keep their natural width, and long ones share the rest of the page."""
        lengths = [min(max(map(len, each)), 60) for each in zip(*TEXT.cells(table), strict=True)]
        short = [length for length in lengths if length <= 16]
        room = 1 - (sum(short) + 3 * len(lengths)) / _LATEX_PAGE_CHARACTERS
        share = room / max(sum(lengths) - sum(short), 1)
        wide = r">{\raggedright\arraybackslash}p{%.2f\linewidth}"
        layout = "".join("l" if each in short else wide % (share * each) for each in lengths)
        headings, *rows = self.cells(table)
        return "\n".join(
            [
                rf"\begin{{longtable}}{{@{{}}{layout}@{{}}}}",
                " & ".join(rf"\emph{{{each}}}" for each in headings),
                r"\\ \hline \endhead",
                *(" & ".join(row) + r" \\" for row in rows),
                r"\end{longtable}",
            ]
        )


TEXT, MARKDOWN = _Text(), _Markdown()
FORMATS = {"text": TEXT, "latex": _Latex(), "markdown": MARKDOWN}
