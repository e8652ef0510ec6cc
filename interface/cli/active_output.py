"""What the `active` commands print, for people and as JSON."""

from typing import TYPE_CHECKING

from privgame.cli import output
from privgame.models.active.model import Model
from privgame.models.active.results import RISK_CONFIDENCE, Estimate, Result
from privgame.saved.active_policy import problem_document
from privgame.validation.checks.replay import Guesses, Replay

if TYPE_CHECKING:
    from privgame.validation.papers.active_experiments import Study

Replayed = tuple[Result, Replay] | None


def result_document(result: Result) -> dict[str, object]:
    summary = result.summary
    figures = {
        "belief": summary.belief,
        "information": summary.information,
        "crossing_probability": summary.crossing,
        "secret_confidence": summary.secret_confidence,
        "mean_steps": summary.steps,
        "cut_off": summary.cut_off,
    }
    return {
        "value": result.value,
        "standard_error": result.standard_error,
        "upper_bound": result.upper_bound,
        "status": result.status,
        "method": result.method,
        **problem_document(result.policy.problem),
        "episodes": summary.episodes,
        **_with_errors(figures),
        "median_steps": summary.median_steps,
        "secret_confidence_if_crossed": summary.secret_confidence_if_crossed,
        "worst_secret_confidence": summary.worst_secret_confidence,
        "crossing_by_secret": {name: e.mean for name, e in summary.crossing_by_secret.items()},
        "risk_bound": result.risk_bound,
        "risk_per_secret_bound": result.risk_per_secret_bound,
    }


def print_result(result: Result) -> None:
    summary, problem = result.summary, result.policy.problem
    exact = summary.episodes is None
    basis = f"{result.status}, computed exactly" if exact else f"{summary.episodes:,} episodes"
    output.say(
        f"{problem.utility.capitalize()} utility {result.value:.4f} by {result.method} ({basis}). "
        f"No policy exceeds {result.upper_bound:.4f}.\n"
    )
    if result.value > result.upper_bound:
        output.say("The estimate lies above that bound by sampling error.\n")
    by_secret = summary.crossing_by_secret
    rows = [
        ("confidence in the useful variable", *summary.belief),
        ("information about it, in nats", *summary.information),
        ("confidence in the secret", *summary.secret_confidence),
        ("chance of reaching the limit", *summary.crossing),
        *(
            (f"  at most, given the secret {name}", *by_secret[name])
            for name in sorted(by_secret, key=lambda name: -by_secret[name].mean)[:1]
        ),
        (f"steps (median {summary.median_steps:g})", *summary.steps),
        (f"share cut off at step {problem.horizon:,}", *summary.cut_off),
    ]
    width = 2 if exact else 3
    columns = ("At the end of an episode", "mean", "standard error")
    output.print_table(columns[:width], [row[:width] for row in rows])
    output.say()
    if summary.secret_confidence_if_crossed is not None:
        output.say(
            f"When it reaches the limit of {problem.confidence_limit:g}, the adversary ends at "
            f"{summary.secret_confidence_if_crossed:.4f} on average, and at "
            f"{summary.worst_secret_confidence:.4f} at worst."
        )
        if not problem.may_stop:
            output.say(
                "The release that crosses the limit is not held back: --risk bounds its chance."
            )
    for bound, asked, whose in (
        (result.risk_bound, problem.risk, "The risk"),
        (result.risk_per_secret_bound, problem.risk_per_secret, "The risk for every secret"),
    ):
        if bound is not None:
            how = "for certain" if exact or not bound else f"with {RISK_CONFIDENCE:.0%} confidence"
            output.say(f"{whose} is at most {bound:.4g}, {how}; {asked:g} was allowed.")


def fit_document(model: Model, replayed: Replayed) -> dict[str, object]:
    document: dict[str, object] = {
        "secrets": model.secrets,
        "useful": model.useful,
        "mechanisms": model.mechanisms,
        "observations": [len(each.centres) for each in model.quantisers],
        "replay": None,
    }
    if replayed:
        result, replay = replayed
        document["replay"] = {
            "method": result.method,
            **problem_document(result.policy.problem),
            "episodes": replay.episodes,
            "rows": replay.rows,
            "secret": _guesses(replay.secret),
            "useful": _guesses(replay.useful),
            **_with_errors({"crossing_probability": replay.crossing}),
            "mean_steps": replay.mean_steps,
            "cut_off": replay.cut_off,
        }
    return document


def print_fit(model: Model, replayed: Replayed) -> None:
    output.print_table(
        ("mechanism", "observations", "columns"),
        [
            (name, len(each.centres), ", ".join(column.name for column in each.columns))
            for name, each in zip(model.mechanisms, model.quantisers, strict=True)
        ],
    )
    if not replayed:
        return
    result, replay = replayed
    output.say(
        f"\nThe {result.method} policy at the limit {result.policy.problem.confidence_limit:g}, "
        f"replayed {replay.episodes:,} times on {replay.rows:,} held-out rows:\n"
    )
    output.print_table(
        ("variable", "real accuracy", "standard error", "model's confidence", "before any release"),
        [
            (name, *each.accuracy, each.confidence.mean, each.baseline)
            for name, each in (("useful", replay.useful), ("secret", replay.secret))
        ],
    )
    output.say(
        f"\nEpisodes took {replay.mean_steps:.1f} steps on average; {replay.crossing.mean:.1%} "
        f"reached the limit, and {replay.cut_off:.1%} ran out of rows or steps."
    )


def print_stopping_times(study: "Study") -> None:
    output.print_table(
        ("policy", "limit", "confidence", "information", "mean steps", "median", "cut off"),
        [
            (
                name,
                f"{result.policy.problem.confidence_limit:g}",
                result.summary.belief.mean,
                result.summary.information.mean,
                f"{result.mean_steps:.1f} ± {result.summary.steps.standard_error:.1f}",
                f"{result.summary.median_steps:g}",
                result.summary.cut_off.mean,
            )
            for name, results in study.by_limit.items()
            for result in results
        ],
    )


def _guesses(guesses: Guesses) -> dict[str, object]:
    figures = {"accuracy": guesses.accuracy, "confidence": guesses.confidence}
    return {**_with_errors(figures), "baseline": guesses.baseline}


def _with_errors(figures: dict[str, Estimate]) -> dict[str, object]:
    means = {name: each.mean for name, each in figures.items()}
    return {**means, "standard_errors": {n: each.standard_error for n, each in figures.items()}}
