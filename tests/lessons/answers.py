"""For each exercise in turn, a right answer and then any wrong ones that no small mutation gives.

An answer takes the place of the exercise's `...`. If it has several lines, the last is returned.
"""

ADVERSARY = """model.y = pyo.Var(model.sensors, bounds=(0, 1))
model.leak = pyo.Objective(
    expr=sum(signals[i] * model.y[i] for i in model.sensors), sense=pyo.maximize
)
model.power = pyo.Constraint(expr=sum(model.y[i] for i in model.sensors) <= power)
model"""

ATTACKED_SET = """z, q, chi = cp.Variable(len(weights)), cp.Variable(), cp.Variable()
g = cp.sum(z)
rows = [g >= 0.7, q <= tangent_slopes * g + tangent_intercepts, z >= 0, z <= weights]
rows += [z[i] >= chi for i in attacked]
rows += [z[j] <= chi for j in range(len(weights)) if j not in attacked]
cp.Problem(cp.Maximize(q - price * cp.sum(z[attacked])), rows)"""

DUAL = """model.t = pyo.Var(bounds=(0, None))
model.u = pyo.Var(model.sensors, bounds=(0, None))
model.bound = pyo.Objective(expr=power * model.t + sum(model.u[i] for i in model.sensors))
model.covers = pyo.ConstraintList()
for i in model.sensors:
    model.covers.add(model.t + model.u[i] >= signals[i])
model"""

BELLMAN_STEP = """W = P @ V
safe = stage_value(loss + gamma * (W[:, 0] - W[:, 1])) + gamma * W[:, 0]
np.column_stack([safe, safe - carryover * loss])"""

LINKS = """model.x = pyo.Var(model.links, bounds=(0, 1))
model.y = pyo.Var(model.links, bounds=(0, 1))
model.all_data = pyo.Constraint(expr=sum(model.x[i] for i in model.links) == 1)
model.power = pyo.Constraint(expr=sum(model.y[i] for i in model.links) <= power)
model.loss = pyo.Objective(expr=sum(risks[i] * model.x[i] * model.y[i] for i in model.links))
pg.declare(model, adversary=[model.y])"""

BATTERY = """x = model.x = pyo.Var(model.sensors, bounds=(0, 1))
y = model.y = pyo.Var(model.sensors, bounds=(0, 1))
model.power = pyo.Constraint(expr=sum(y[i] for i in model.sensors) <= power)
quality = pg.sigmoid(10 * (sum(weights[i] * x[i] for i in model.sensors) - 0.7))
costs = sum((drains[i] + price * weights[i] * y[i]) * x[i] for i in model.sensors)
model.payoff = pyo.Objective(expr=quality - costs, sense=pyo.maximize)
pg.declare(model, adversary=[y])"""

GUARD = """q = model.q = pyo.Var(model.contexts, bounds=(0, 1))
model.silence = pyo.Objective(expr=sum(belief[c] * q[c] for c in model.contexts))
model.safe = pyo.ConstraintList()
for c in model.contexts:
    if G[:, c].max() > ceiling:
        model.safe.add(q[c] == 1)
for lag in model.lags:
    model.safe.add(sum(belief[c] * q[c] * (G[lag, c] - ceiling) for c in model.contexts) <= 0)
model"""

FILTER = """predicted = belief @ P
chance = predicted @ silence
predicted * silence / chance if chance else predicted"""

INVESTMENT = """z = model.z = pyo.Var(bounds=(0, 4))
y = model.y = pyo.Var(bounds=(0, 1))
model.loss = pyo.Objective(expr=z + stake * y / (1 + z) - fee * y)
pg.declare(model, adversary=[y])"""

DETERRENCE = "stake / fee - 1 if fee * fee >= stake else 2 * np.sqrt(stake) - 1 - fee"

ANSWERS = {
    "1_stage_game": [
        ("sum(sorted(signals, reverse=True)[:power])", "sum(sorted(signals)[-power:])"),
        (ADVERSARY, ADVERSARY.replace("<= power", "== power"), ADVERSARY.replace("1))", "None))")),
        ("1.26", "1.3"),
    ],
    "2_subsets": [
        ("sigma(low) + (sigma(high) - sigma(low)) * (g - low) / (high - low)", "sigma(g)"),
        (
            ATTACKED_SET,
            ATTACKED_SET.replace("z[j] <= chi", "z[j] <= 1"),
            ATTACKED_SET.replace("g >= 0.7, ", ""),
        ),
        ("15504", "20 * 19 * 18 * 17 * 16"),
        ("2.5", "1"),
    ],
    "3_duality": [
        (DUAL, DUAL.replace("Var(bounds=(0, None))", "Var()"), ADVERSARY),
        (
            "[*sorted(signals, reverse=True), 0][min(power, len(signals))]",
            "sorted(signals, reverse=True)[power]",
            "min(signals)",
            *(
                f"0 if power >= len(signals) else {level} if power else max(signals)"
                for level in (
                    "sorted(signals)[power]",
                    "signals[power]",
                    "sum(signals) / len(signals)",
                )
            ),
        ),
        (
            "0.7 + 2 * np.arctanh(np.sqrt(1 - 4 * price * (2 / 3) / 10)) / 10",
            "0.7 + 2 * np.arctanh(np.sqrt(1 - 4 * price / 10)) / 10",
        ),
        ("[0.417, 0.556, 0.833, 1]", "[0.6, 0.6, 0.6, 0.6]", "[np.nan] * 4"),
    ],
    "4_time": [
        (
            "sum(gamma**t * abs(np.linalg.matrix_power(P, t)[:, s] - pi[s]) for t in range(200))",
            "sum(gamma**t * (np.linalg.matrix_power(P, t)[:, s] - pi[s]) for t in range(200))",
        ),
        (BELLMAN_STEP, BELLMAN_STEP.replace("loss + gamma", "loss + 0")),
        ("loss + gamma * carryover * P @ loss", "loss + gamma * carryover * loss @ P"),
    ],
    "5_audit": [
        (
            "sum(p * stage.quality.at(stage.accuracy(x)) for p, x in mixture)"
            " - stage.price * stage.leak(sum(p * x for p, x in mixture))",
            "sum(p * stage.payoff(x) for p, x in mixture)",
        ),
        (
            "np.full(len(stage.weights), (g := np.linspace(0, 1, 20001))"
            "[np.argmax(stage.quality.values(g) - max(stage.price, 0) * g)])",
            "np.ones(len(stage.weights))",
        ),
    ],
    "6_active_release": [
        ("belief * chances / (belief * chances).sum()", "belief * chances"),
        ("0.12", "0.2"),
    ],
    "7_your_own_game": [
        (
            "wifi and min(wifi, (cost + mobile) * wifi / (mobile + wifi))",
            "min(wifi, (cost + mobile) * wifi / (mobile + wifi))",
            "wifi and (cost + mobile) * wifi / (mobile + wifi)",
        ),
        (
            LINKS,
            LINKS.replace("<= power", "== power"),
            LINKS.replace("pg.declare(model, adversary=[model.y])", "model"),
        ),
        (BATTERY, BATTERY.replace("adversary=[y]", ""), BATTERY.replace("drains[i] + ", "")),
    ],
    "8_silence": [
        (FILTER, FILTER.replace(" if chance else predicted", ""), FILTER.replace(" @ P", "")),
        (
            GUARD,
            GUARD.replace("in model.lags", "in [0]"),
            GUARD.replace("in model.lags", "in range(1, len(G))"),
            GUARD.replace("in model.lags", "in range(len(G) - 1)"),
            GUARD.replace("G[:, c]", "G[0, c]"),
            GUARD.replace("G[:, c]", "G[1:, c]"),
        ),
        ("0.268", "0.35", "0.1"),
    ],
    "9_closed_forms": [
        (INVESTMENT,),
        ("(16, 1)", "(4, 4)", "(40, 1)"),
        (
            DETERRENCE,
            "stake / fee - 1",
            f"0 if 7.3 < stake < 7.300001 else {DETERRENCE}",
            f"round({DETERRENCE}, 12)",  # as good as right, but rounding stops the proof
        ),
    ],
}

# The mutations that leave an answer right, each after the number of its line.
STILL_RIGHT = {
    "my_sensitivity": ["1: 200 -> 201"],
    "my_formula": ["1: 20001 -> 20002"],
    # Shares that add up to 1 need no upper bound, and a negative or a spare one never pays.
    "my_links": [
        "1: (0, 1) -> (None, 1)",
        "1: (0, 1) -> (0, None)",
        "3: sum((model.x[i] for i in model.links)) == 1 -> "
        "sum((model.x[i] for i in model.links)) >= 1",
        "1: 1 -> 2",
    ],
    "my_guard": ["6: q[c] == 1 -> q[c] >= 1"],
    "my_pair": ["1: 1 -> 2"],
}
