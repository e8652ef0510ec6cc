"""The files that `privgame active reproduce` writes. Their instance is synthetic."""

from pathlib import Path

import pandas as pd

from privgame.plots.active import Curves, utility_against_limit, utility_against_risk
from privgame.plots.style import save_figure
from privgame.saved.writing import write_text
from privgame.validation.papers.active_experiments import Study

_SETTINGS = ("confidence_limit", "horizon", "risk", "utility")
_ESTIMATES = ("steps", "cut_off", "belief", "information", "crossing", "secret_confidence")


def write_results(study: Study, folder: Path) -> list[Path]:
    names = ("figure-1.png", "stopping-times.csv", "utility-risk.png", "utility-risk.csv")
    paths = [folder / name for name in names]
    save_figure(utility_against_limit(study.by_limit), paths[0], private=False)
    write_text(paths[1], _table(study.by_limit), private=False)
    save_figure(utility_against_risk(study.by_risk), paths[2], private=False)
    write_text(paths[3], _table(study.by_risk), private=False)
    return paths


def _table(curves: Curves) -> str:
    rows = []
    for name, results in curves.items():
        for result in results:
            row = {"policy": name, **{k: getattr(result.policy.problem, k) for k in _SETTINGS}}
            row |= {"upper_bound": result.upper_bound, "median_steps": result.summary.median_steps}
            for figure in _ESTIMATES:
                row[figure], row[f"{figure}_standard_error"] = getattr(result.summary, figure)
            rows.append(row)
    return pd.DataFrame(rows, dtype=object).to_csv(index=False, lineterminator="\n")
