"""The folder that `privgame reproduce` writes: each figure as PNG and CSV, and one page."""

from pathlib import Path

from privgame.plots.figures import draw
from privgame.plots.style import save_figure
from privgame.reports.html import embedded, render
from privgame.saved.writing import spreadsheet_text, write_text
from privgame.validation.papers.summaries import Estimate, Study


def write_reproduction(
    page: Path, study: Study, cohort: str, synthetic: bool, **told: object
) -> None:
    """Write the figures, and then the page beside them. `told` is what else its template needs."""
    pictures, private = {}, not synthetic
    for name, table in study.tables().items():
        whole, apart = draw(name, table, cohort)
        save_figure(whole, page.with_name(f"{name}.png"), private=private)
        pictures[name] = {game: embedded(each) for game, each in apart.items()}
        if "user" in table:
            table = table.assign(user=table["user"].fillna("").map(spreadsheet_text))
        text = table.to_csv(index=False, float_format="%.9g", lineterminator="\n")
        write_text(page.with_name(f"{name}.csv"), text, private=private)
    replays = [
        (*key, Estimate.of(rows["predicted"]), Estimate.of(rows["replayed"]))
        for key, rows in study.select("replays").groupby(["game", "policy"], sort=False)
    ]
    told.update(study=study, cohort=cohort, synthetic=synthetic, pictures=pictures, replays=replays)
    write_text(page, render("reproduction.html", **told), private=private)
