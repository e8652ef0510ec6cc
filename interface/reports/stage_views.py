"""What is said of a stage and its result, in any medium. A `Stage` has the paper's words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from privgame.api.programs import programs_of
from privgame.models.checks import Floats
from privgame.models.context.settings import FURTHER, Kind
from privgame.models.context.stage import Stage
from privgame.models.maxmin.results import Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.reports.markup import escaped
from privgame.reports.typesetting import MARKDOWN, Section, Table, columns
from privgame.solvers.stage.problem import problem_of

if TYPE_CHECKING:
    from privgame.formulations.maxmin.pyomo_players import Players

SENSES = {1: "maximize", -1: "minimize"}
SOURCE = (
    "Numbers in brackets are the equations of Wang and Zhang, Privacy Preservation for Context "
    "Sensing on Smartphone."
)
UNATTACKED = " At this price the adversary does not attack, so C is 0."
_AS_DECLARED = (
    "This is the model as it was read. Parameters and fixed variables have become numbers, like "
    "terms are collected, and bounds that the rows imply are filled in. Each curved term is in "
    "its standard spelling; for example, a sigmoid that works against the user is 1 − σ(−a)."
)
NOTEBOOK_ROWS = 50
_PLAYERS = ("the user's", "the adversary's")
# A setting that has no words here goes by its name.
_HEADINGS = {
    "release_costs": "release cost e",
    "leak_weights": "leak weight λ",
    "attack_fees": "attack fee f",
    "attack_costs": "attack cost w",
}
_LIMITS = {"min_accuracy": "an accuracy of at least", "max_leak": "a leak of at most"}
_MOST_ENTRIES = 1_000
_NOISE = 1e-6  # of a range of up to 1. An interior-point method stops about this short of 0.


def stage_view(stage: BaseStage) -> "StageView":
    return (_SensorsView if isinstance(stage, Stage) else StageView)(stage)


@dataclass
class StageView:
    stage: BaseStage

    def posed(self) -> list[str]:
        """Paragraphs of Markdown, if the stage has a shorter statement than its program."""
        return []

    def players(self) -> tuple[Section, "Players"]:
        """A model of both players to read, and what to say before it."""
        return Section("The stage as declared", [_AS_DECLARED]), programs_of(self.stage).players()

    def tables(self, result: StageResult, most: int) -> list[Table]:
        return action_tables(self.stage, result.draws, result.attack, most)

    def figures(self, result: StageResult) -> dict[str, float]:
        """What else is worth saying beside the value."""
        return {}

    def document(self, result: StageResult) -> dict[str, object]:
        """What `--json` prints."""
        mixture = [{"probability": p, "actions": x} for p, x in result.mixture or ()]
        return {
            "sense": SENSES[self.stage.sense],
            **fields(result, "value", "lower_bound", "upper_bound", "gap", "status", "solver"),
            "actions": result.actions,
            "mixture": mixture or None,
        }


class _SensorsView(StageView):
    stage: Stage

    def posed(self) -> list[str]:
        price = self.stage.price
        title = f"**Stage game** against {adversary(self.stage)}, at the price $C = {price:g}$"
        return [title, *at_price(self.stage, f"{max(price, 0):g}")]

    def players(self) -> tuple[Section, "Players"]:
        from pyomo.core.expr import UnaryFunctionExpression

        stage = self.stage
        model, _ = both = programs_of(stage.replace(quality=None)).players()
        if "quality" in stage.extensions:
            del model.steepness, model.threshold
            model.quality.expr = UnaryFunctionExpression((model.accuracy,), "curve", float)
            model.quality.doc = "q: the quality of service, from your own curve, which is code"
        about = f"The user chooses a release, and an {stage.adversary} adversary answers it."
        about += UNATTACKED * (stage.price < 0)
        return Section("The stage game, with both players", [about, SOURCE]), both

    def tables(self, result: StageResult, most: int) -> list[Table]:
        stage, heading = self.stage, "release, chance {:.4f}" if self.stage.mixed else "release"
        listed = [
            ("sensor", stage.sensors),
            ("weight", stage.weights),
            ("cost", stage.release_costs),
            ("leak weight", stage.leak_weights),
            ("fee", stage.attack_fees),
            *((heading.format(chance), release) for chance, release in result.draws),
            ("attack", result.attack),
        ]
        return [columns(listed, most)]

    def figures(self, result: StageResult) -> dict[str, float]:
        figures = fields(result, "accuracy", "leak")
        if self.stage.release_costs is not None:
            figures["costs"] = self.stage.release_costs @ mean_release(result.draws)
        if self.stage.attack_fees is not None:
            figures["fees"] = self.stage.attack_fees @ result.attack
        return figures

    def document(self, result: StageResult) -> dict[str, object]:
        mixture = [{"probability": p, "release": x.tolist()} for p, x in result.draws]
        return {
            **fields(result, "value", "upper_bound", "gap", "accuracy", "leak", "status", "solver"),
            "release": None if result.release is None else result.release.tolist(),
            **({"mixture": mixture} if self.stage.mixed else {}),
            "attack": result.attack.tolist(),
            "sensors": self.stage.sensors,
        }


def fields(answer: object, *names: str) -> dict[str, Any]:
    return {name: getattr(answer, name) for name in names}


def action_tables(stage: BaseStage, draws: Mixture, attack: Floats, most: int = 40) -> list[Table]:
    """One for each player that has variables, with a row for each variable."""
    shown, heading = denoiser(stage), "chance {:.4f}" if len(draws) > 1 else "value"
    plays = [(heading.format(chance), point) for chance, point in draws], [("value", attack)]
    return [
        columns([(whose, names), *((title, map(shown, names, x)) for title, x in own)], most)
        for whose, names, own in zip(_PLAYERS, stage.names, plays, strict=True)
        if names
    ]


def denoiser(stage: BaseStage) -> Callable[[str, Any], Any]:
    """Gives a named variable's value, or 0 where that is only a solver's noise."""
    form = problem_of(stage).form
    variables = (*form.user.variables, *form.adversary.variables)
    noise = {each.name: _NOISE * min(each.upper - each.lower, 1.0) for each in variables}
    return lambda name, x: 0.0 if isinstance(x, float) and abs(x) < noise.get(name, 0) else x


def is_small(stage: BaseStage) -> bool:
    """Whether its program is short enough to show unasked."""
    form = problem_of(stage).form
    matrices = (form.user.matrix, form.adversary.matrix, *(p.xy for p in (form.base, *form.priced)))
    return len(form.user) + len(form.adversary) + sum(map(len, matrices)) <= _MOST_ENTRIES


def adversary(stage: Stage) -> str:
    power = "unlimited power" if stage.unlimited else f"power $L = {stage.power:g}$"
    return f"an {stage.adversary} adversary of {power}"


def at_price(stage: Stage, price: str) -> list[str]:
    """In Markdown: the stage as a formula, its sensors, and its restrictions."""
    listed: dict[str, Any] = {"sensor": stage.sensors, "weight κ": stage.weights}
    rules = []
    for name, kind, *_ in (each for each in FURTHER if each.name in stage.extensions):
        given = getattr(stage, name)
        if kind is Kind.PER_SENSOR:
            listed[_HEADINGS.get(name, name.replace("_", " "))] = given
        elif kind is Kind.LEVELS:
            listed[name] = ["any" if row is None else _levels(row) for row in given]
        elif kind is Kind.NUMBER:
            rules.append(f"{_LIMITS.get(name, f'`{name}` =')} {given:g}")
        elif kind is Kind.SWITCH and name != "mixed":  # The formula shows that one.
            rules.append(f"`{name}`")
    rules += [f"the constraint “{escaped(str(each.name))}”" for each in stage.constraints]
    table = MARKDOWN.block(columns(listed.items(), NOTEBOOK_ROWS))
    return [_formula(stage, price), table, f"Subject to {'; '.join(rules)}." * bool(rules)]


def _levels(row: Floats) -> str:
    return ", ".join(f"{level:g}" for level in row)


def _formula(stage: Stage, price: str) -> str:
    exposure = r"\kappa" if stage.leak_weights is None else r"\lambda"
    payoff = r"\sigma\Big(\sum_i \kappa_i x_i\Big)"
    payoff += r" - \sum_i e_i x_i" * (stage.release_costs is not None)
    payoff += rf" - {price} \cdot \sum_i {exposure}_i x_i y_i"
    payoff += r" + \sum_i f_i y_i" * (stage.attack_fees is not None)
    user = r"\max_{0 \le x \le 1}"
    if stage.mixed:
        user, payoff = r"\max_{p}", rf"\mathbb{{E}}_{{x \sim p}} \Big[ {payoff} \Big]"
    spent = "y_i" if stage.attack_costs is None else "w_i y_i"
    answer = rf"\min_{{0 \le y \le 1,\ \sum_i {spent} \le {stage.power:g}}}"
    curve = rf"\sigma(g) = \frac{{1}}{{1 + e^{{-{stage.steepness:g}(g - {stage.threshold:g})}}}}"
    if "quality" in stage.extensions:
        curve = r"\sigma \text{ is your own curve}"
    return rf"$${user}\ {answer}\ {payoff}, \qquad {curve}$$"
