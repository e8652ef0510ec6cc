"""A comparison of solvers as CSV, Markdown and LaTeX tables, and a performance profile."""

import math
import re
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privgame.plots.profiles import performance_profile
from privgame.plots.style import figure_of, save_figure
from privgame.reports.typesetting import latex_text
from privgame.saved.writing import spreadsheet_text, write_text
from privgame.validation.checks.attempts import SolverVerdict

FILES = ("results.csv", "summary.csv", "summary.md", "summary.tex", "profile.pdf", "profile.png")


def summarised(results: pd.DataFrame, time_limit: float, shift: float) -> tuple[pd.DataFrame, str]:
    """A row for each solver, after qpbenchmark, and the note that goes under it."""
    verdicts = results["verdict"]
    shortfalls = (results["shortfall"] / results["scale"]).replace(np.inf, np.nan)
    seconds = results["seconds"].where(verdicts == SolverVerdict.RIGHT, time_limit)

    def own(column: "pd.Series[Any]") -> Any:
        return column.groupby(results["solver"], sort=False)

    # This is exp(mean(log(t + shift))) − shift, arranged to keep its digits where t is tiny.
    means = shift * np.expm1(own((seconds / shift).map(math.log1p)).mean())
    columns = {str(each): own(verdicts == each).sum() for each in SolverVerdict} | {
        "mean shortfall": own(shortfalls).mean(),
        "worst shortfall": own(shortfalls).max(),
        "seconds (shifted geometric mean)": means,
        "ratio to the fastest": means / means.min(),
    }
    return pd.DataFrame(columns).reset_index(), (
        f"A game that is not right, even a declined one, counts as {time_limit:g} s in the mean "
        f"time, whose shift is {shift:g} s. Shortfalls are shares of each payoff's scale."
    )


def write_comparison(results: pd.DataFrame, summary: pd.DataFrame, note: str, folder: Path) -> None:
    texts = (_csv(results), _csv(summary), f"{_markdown(summary)}\n{note}\n", _latex(summary, note))
    for name, text in zip(FILES, texts, strict=False):
        write_text(folder / name, text, private=False)
    figure = figure_of(performance_profile(results))
    for name in FILES[len(texts) :]:
        save_figure(figure, folder / name, private=False)


def cells(table: pd.DataFrame) -> list[list[str]]:
    """The heading and the rows, with numbers to three digits."""

    def text(value: object) -> str:
        if isinstance(value, float):
            return "-" if math.isnan(value) else f"{value:.3g}"
        return " ".join(str(value).split())

    return [[*map(text, row)] for row in (list(table), *table.to_numpy(object).tolist())]


def _csv(table: pd.DataFrame) -> str:
    safe = table.map(lambda each: spreadsheet_text(each) if isinstance(each, str) else each)
    return safe.to_csv(index=False, lineterminator="\n")


def _markdown(table: pd.DataFrame) -> str:
    heading, *rows = (
        [re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", each) for each in row] for row in cells(table)
    )
    rule = ["---", *["---:"] * (len(heading) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *rows))


def _latex(table: pd.DataFrame, note: str) -> str:
    """A bare tabular, which needs no package. Headings are stacked, to fit the width of a page."""
    heading, *rows = cells(table)
    stacks = (r"\\".join(textwrap.wrap(each, 9, break_long_words=False)) for each in heading)
    lines = [
        rf"\begin{{tabular}}{{@{{}}l*{{{len(heading) - 1}}}{{@{{\hspace{{6pt}}}}r}}@{{}}}}",
        r"\hline\noalign{\smallskip}",
        " & ".join(rf"\shortstack[r]{{{each}}}" for each in stacks) + r" \\",
        r"\hline\noalign{\smallskip}",
        *(" & ".join([latex_text(name), *map(_latex_number, row)]) + r" \\" for name, *row in rows),
        r"\hline",
        *(
            rf"\multicolumn{{{len(heading)}}}{{@{{}}l}}{{\footnotesize {latex_text(each)}}} \\"
            for each in note.replace(". ", ".\n").splitlines()
        ),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _latex_number(text: str) -> str:
    digits, _, exponent = text.partition("e")
    return rf"${digits}{{\cdot}}10^{{{int(exponent)}}}$" if exponent else text
