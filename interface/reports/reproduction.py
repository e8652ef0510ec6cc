"""The folder that `privgame reproduce` writes: each figure as PNG and CSV, and one page."""

from dataclasses import dataclass
from pathlib import Path

from privgame.models.wording import counted
from privgame.plots.figures import apart, draw
from privgame.plots.style import save_figure
from privgame.reports.html import embedded, render
from privgame.saved.writing import spreadsheet_text, write_text
from privgame.validation.papers.statements import Statement
from privgame.validation.papers.summaries import Estimate, Study
from privgame.validation.papers.verdicts import figure_verdicts

_LONGEST_NAME = 60


@dataclass(frozen=True)
class Origin:
    """Where a study came from. `source` is the trace's file name, or None if it is synthetic."""

    source: str | None
    seed: int
    quick: bool
    left_out: list[str | None]
    failed: list[str | None]

    def cohort(self, users: int) -> str:
        name = "a synthetic cohort" if self.source is None else self.source[:_LONGEST_NAME]
        return f"{name}: {counted(users, 'user')}, seed {self.seed}"


def write_reproduction(
    folder: Path, study: Study, statements: list[Statement], origin: Origin
) -> Path:
    """Write the figures and then the page, whose path is returned."""
    cohort, pictures = origin.cohort(len(study.measured)), {}
    private = origin.source is not None
    for name, table in study.tables.items():
        figure = draw(name, table, cohort)
        save_figure(figure, folder / f"{name}.png", private=private)
        pictures[name] = {game: embedded(each) for game, each in apart(name, table, figure).items()}
        if "user" in table:
            table = table.assign(user=table["user"].fillna("").map(spreadsheet_text))
        text = table.to_csv(index=False, float_format="%.9g", lineterminator="\n")
        write_text(folder / f"{name}.csv", text, private=private)
    replays = [
        (*key, Estimate.of(rows["predicted"]), Estimate.of(rows["replayed"]))
        for key, rows in study.select("replays").groupby(["game", "policy"], sort=False)
    ]
    page = render(
        "reproduction.html",
        cohort=cohort,
        origin=origin,
        study=study,
        figures=figure_verdicts(statements),
        pictures=pictures,
        replays=replays,
    )
    write_text(folder / "index.html", page, private=private)
    return folder / "index.html"
