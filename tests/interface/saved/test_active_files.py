import copy
import json
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import privgame as pg
from privgame import InputError
from privgame.active import load_model, load_policy, save_model, save_policy, simulate

# Each kind's chances at the prior of the tiny model, as they were when its file was saved.
KINDS = {
    "random": [0.25, 0.75, 0],
    "lookahead": [1, 0, 0],
    "table": [1.0, 0.0, 0.0],
    "actor": [0.4837, 0.5163, 0.0],
    "value": [1.0, 0.0, 0.0],
}
JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.text(max_size=3)
    | st.floats()
    | st.sampled_from([0, 1, -1, 2, 0.5, 1e308, 10**400, "table", "value", "actor"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


def damaged(draw, document):
    """The document with one part, at any depth, replaced, removed or repeated."""
    holder = parent = [copy.deepcopy(document)]
    key = 0
    while isinstance(parent[key], list | dict) and parent[key] and draw(st.integers(0, 5)):
        parent = parent[key]
        key = draw(
            st.sampled_from(list(parent if isinstance(parent, dict) else range(len(parent))))
        )
    change = draw(st.sampled_from(["replace", "remove", "repeat"]))
    if change == "replace" or parent is holder:
        parent[key] = draw(JUNK)
    elif change == "repeat" and isinstance(parent, list):
        parent.append(parent[key])
    else:
        del parent[key]
    return json.dumps(holder[0])


@pytest.mark.parametrize(("kind", "chances"), KINDS.items())
def test_a_version_1_policy_acts_as_it_did_and_saves_again(data, tmp_path, kind, chances):
    saved = data / f"active-policy-v1-{kind}.json"
    policy = pg.load_active_policy(saved)
    assert policy.probabilities([policy.problem.model.prior])[0] == pytest.approx(chances, abs=1e-3)
    save_policy(policy, tmp_path / "p.json")
    assert json.loads((tmp_path / "p.json").read_text()) == json.loads(saved.read_text())


def test_a_version_1_model_opens_and_saves_again(data, tmp_path):
    model = load_model(data / "active-model-v1.json")
    assert model.mechanisms == ("motion", "light")
    assert model.quantisers[0].observations({"speed": ["0", "99"]}).tolist() == [0, 2]
    save_model(model, tmp_path / "m.json")
    assert (tmp_path / "m.json").read_text() == (data / "active-model-v1.json").read_text()


def test_policies_load_and_act_without_jax_or_a_solver(data):
    script = """
import sys
sys.modules.update(dict.fromkeys(["jax", "optax", "scipy", "pandas", "pyomo", "cvxpy", "networkx"]))
import privgame as pg
for path in sys.argv[1:]:
    live = pg.active.LiveRelease(pg.load_active_policy(path), seed=0)
    while live.mechanism:
        live.observe(1)
    print(live.steps)
"""
    files = [data / f"active-policy-v1-{kind}.json" for kind in KINDS]
    done = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.split()) == len(KINDS)


def test_a_model_may_be_toml_and_need_not_name_its_values(tmp_path):
    (tmp_path / "m.toml").write_text(
        "secrets = [1, 2]\nprior = [[0.5], [0.5]]\nlikelihood = [[[[1]], [[1]]]]"
    )
    model = load_model(tmp_path / "m.toml")
    assert (model.secrets, model.useful) == (("1", "2"), ("u0",))


@pytest.mark.parametrize(
    ("load", "name", "changes", "message"),
    [
        (load_model, "active-tiny", {"version": 2}, "version 2.*Upgrade"),
        (load_model, "active-tiny", {"priors": 1}, "Did you mean 'prior'"),
        (load_model, "active-tiny", {"prior": [[0.5, 0.6], [0.1, -0.2]]}, r"prior\[1\]\[1\]"),
        (load_model, "active-tiny", {"prior": [[0.5, 0.5], [0.5, 0.5]]}, "f.json: prior sums to 2"),
        (load_model, "active-policy-v1-table", {}, "its format is 'privgame-active-policy'"),
        (load_policy, "active-tiny", {}, "not a privgame-active-policy"),
        (load_policy, "active-policy-v1-table", {"version": 2}, "version 2.*Upgrade"),
        (load_policy, "active-policy-v1-value", {"layers": []}, "3 layers"),
        (load_policy, "active-policy-v1-value", {"participation": None}, "needs participation"),
    ],
)
def test_a_bad_file_is_explained(data, tmp_path, load, name, changes, message):
    document = json.loads((data / f"{name}.json").read_text())
    (tmp_path / "f.json").write_text(json.dumps({**document, **changes}))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "f.json")


def test_padding_cannot_blow_a_small_file_up(tmp_path):
    likelihood = [[[[1]]]] * 5000 + [[[[1] + [0] * 5000]]]
    (tmp_path / "m.json").write_text(json.dumps({"prior": [[1]], "likelihood": likelihood}))
    with pytest.raises(InputError, match="more than the 2,000,000 likelihoods"):
        load_model(tmp_path / "m.json")


@pytest.mark.parametrize("name", ["model-v1", *(f"policy-v1-{kind}" for kind in KINDS)])
@settings(max_examples=60)
@given(choices=st.data())
def test_a_damaged_file_is_refused_by_our_error_or_works(data, tmp_path, name, choices):
    path = tmp_path / "f.json"
    path.write_text(damaged(choices.draw, json.loads((data / f"active-{name}.json").read_text())))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pg.PrivgameWarning)
        warnings.simplefilter("error", RuntimeWarning)
        try:
            loaded = load_model(path) if name == "model-v1" else load_policy(path)
        except InputError:
            return
        if name == "model-v1":
            np.testing.assert_allclose(loaded.likelihood.sum(axis=3), 1)
        else:
            assert 0.5 <= simulate(loaded.problem, loaded, episodes=5).belief.mean <= 1
