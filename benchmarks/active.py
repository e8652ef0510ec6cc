"""Active release against its targets: python benchmarks/active.py [PART ...]

The parts are exact, targets, speed, draws and risk; together they take about eight minutes.
Seconds are those of a whole `privgame active solve`, with its start, evaluation and bound.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from privgame.active import Problem, load_model, paper_model, save_model, solve
from privgame.solvers.active import a2c

DATA = Path(__file__).resolve().parents[1] / "tests" / "data"
PAPER, TINY = DATA / "active-paper.json", DATA / "active-tiny.json"
LIMITS = (0.65, 0.8, 0.9, 0.95)
TARGETS = {"belief": (0.68, 0.815, 0.89, 0.925), "information": (0.385, 0.63, 0.815, 0.885)}
MOST_SECONDS, LEAST_LEAD, LEAST_RATE = 40, 0.05, 200_000


def run(model, limit, method, *flags):
    command = [sys.executable, "-m", "privgame", "active", "solve", model, "--json"]
    command += ["--confidence-limit", limit, "--method", method, *flags]
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return {**json.loads(done.stdout), "seconds": time.perf_counter() - start}


def row(*cells):
    print("| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |")
    sys.stdout.flush()


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def judged(text, met):
    return text if met else f"**{text} (missed)**"


def seconds(answer):
    return judged(f"{answer['seconds']:.0f}", answer["seconds"] < MOST_SECONDS)


def exact():
    model, cases = load_model(TINY), json.loads((DATA / "active-tiny-values.json").read_text())
    header("Method", f"Largest error on {len(cases)} reference values", "Seconds, paper, horizon 4")
    for method in ("exact", "lp"):
        problems = (
            Problem(model, c["limit"], c["utility"], c["horizon"], c["risk"]) for c in cases
        )
        values = (solve(problem, method).value for problem in problems)
        error = max(abs(value - case["value"]) for value, case in zip(values, cases, strict=True))
        timed = run(PAPER, 0.8, method, "--horizon", 4, "--risk", 0.05)
        row(f"`{method}`", judged(f"{error:.0e}", error < 1e-9), f"{timed['seconds']:.1f}")


def targets():
    header("Limit", *map(str, LIMITS))
    simple = {
        method: [solve(Problem(load_model(PAPER), limit), method).value for limit in LIMITS]
        for method in ("random", "lookahead")
    }
    row("Confidence: uniform `random`", *simple["random"])
    row("Confidence: `lookahead`", *simple["lookahead"])
    answers = [run(PAPER, limit, "a2c") for limit in LIMITS]
    pairs = zip(answers, simple["random"], strict=True)
    cells = (judged(f"{a['value']:.3f}", a["value"] >= low + LEAST_LEAD) for a, low in pairs)
    row(f"Confidence: `a2c` (target: random + {LEAST_LEAD})", *cells)
    row(f"… seconds (target: {MOST_SECONDS})", *map(seconds, answers))
    for utility, wanted in TARGETS.items():
        answers = [run(PAPER, limit, "fitted", "--utility", utility) for limit in LIMITS]
        pairs = zip(answers, wanted, strict=True)
        name, other = ("Confidence", "information") if utility == "belief" else ("Nats", "belief")
        cells = (judged(f"{a['value']:.3f}", a["value"] >= least) for a, least in pairs)
        row(f"{name}: `fitted` on {utility}", *cells)
        row("… target", *wanted)
        row("… upper bound", *(each["upper_bound"] for each in answers))
        row("… standard error", *(each["standard_error"] for each in answers))
        row(f"… the same policy's {other}", *(each[other] for each in answers))
        steps = (f"{each['mean_steps']:.0f}, {each['median_steps']:.0f}" for each in answers)
        row("… steps: mean, median", *steps)
        row("… share cut off", *(each["cut_off"] for each in answers))
        row(f"… seconds (target: {MOST_SECONDS})", *map(seconds, answers))


def speed():
    spent = {}

    @contextmanager
    def timer(phase):
        start = time.perf_counter()
        yield lambda done, total: None
        spent[phase] = time.perf_counter() - start

    solve(Problem(load_model(PAPER), 0.8), "a2c", progress=timer)
    rate = a2c.ITERATIONS * a2c.ENVIRONMENTS / spent["training"]
    header("`a2c` training, with compilation", "Target")
    row(judged(f"{round(rate, -3):,.0f} steps a second", rate >= LEAST_RATE), f"{LEAST_RATE:,}")


def draws():
    header("Seed of σ", "Limit", "`random`", "`lookahead`", "`fitted`", "Upper bound", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        # The learner's settings were chosen with the seeds 0 to 4 in view, and never saw 11 to 14.
        for seed, limit in (*enumerate(LIMITS, 1), *enumerate(LIMITS, 11)):
            model, path = paper_model(seed), Path(folder) / "model.json"
            save_model(model, path)
            simple = [solve(Problem(model, limit), m).value for m in ("random", "lookahead")]
            answer = run(path, limit, "fitted")
            row(seed, str(limit), *simple, answer["value"], answer["upper_bound"], seconds(answer))


def risk():
    columns = ("`fitted`", "Upper bound", "Risk, confirmed", "Seconds")
    header("Model", "Limit", "Horizon", "Allowed", *columns)
    for name, model, limit, horizon, flag in (
        ("tiny", TINY, 0.8, 6, "--risk"),
        ("tiny", TINY, 0.8, 6, "--risk-per-secret"),
        ("paper", PAPER, 0.9, 2000, "--risk"),
    ):
        answer = run(model, limit, "fitted", "--horizon", horizon, flag, 0.05)
        confirmed = answer[f"{flag[2:].replace('-', '_')}_bound"]
        figures = (answer["value"], answer["upper_bound"], confirmed, f"{answer['seconds']:.0f}")
        row(name, str(limit), horizon, f"`{flag} 0.05`", *figures)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (exact, targets, speed, draws, risk)}
    for name in sys.argv[1:] or parts:
        parts[name]()
