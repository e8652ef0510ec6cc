"""The files that `privgame active reproduce` writes."""

import csv
import io
from pathlib import Path

from privgame.plots.active import Curves, utility_against_limit, utility_against_risk
from privgame.plots.style import save_figure
from privgame.saved.writing import write_text
from privgame.validation.papers.active_experiments import Study

_ESTIMATES = ("steps", "cut_off", "belief", "information", "crossing", "secret_confidence")


def write_results(study: Study, folder: Path) -> list[Path]:
    names = ("figure-1.png", "stopping-times.csv", "utility-risk.png", "utility-risk.csv")
    paths = [folder / name for name in names]
    save_figure(utility_against_limit(study.by_limit), paths[0])
    write_text(paths[1], _table(study.by_limit))
    save_figure(utility_against_risk(study.by_risk), paths[2])
    write_text(paths[3], _table(study.by_risk))
    return paths


def _table(curves: Curves) -> str:
    rows = []
    for name, results in curves.items():
        for result in results:
            problem, summary = result.policy.problem, result.summary
            row: dict[str, object] = {
                "policy": name,
                "confidence_limit": problem.confidence_limit,
                "horizon": problem.horizon,
                "risk": problem.risk,
                "utility": problem.utility,
                "upper_bound": result.upper_bound,
                "median_steps": summary.median_steps,
            }
            for figure in _ESTIMATES:
                row[figure], row[f"{figure}_standard_error"] = getattr(summary, figure)
            rows.append(row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
