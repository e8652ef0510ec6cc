import io
import itertools
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import privgame as pg
from privgame import plots
from privgame.examples.gallery import battery, jamming

pytestmark = pytest.mark.filterwarnings("error")

HOSTILE = ["<b>R&D</b> $5 ^_ $", "_hidden", r"\$x$"]
STAGE = pg.Stage(dict(zip(HOSTILE, [0.5, 0.3, 0.2], strict=True)), 1, 1.5)


def game_of(count, **settings):
    matrix = np.random.default_rng(0).random((count, count)) ** 8
    names = [*HOSTILE, *(f"building number {each}" for each in range(count))][:count]
    chain = pg.Chain(matrix / matrix.sum(axis=1, keepdims=True), names)
    return pg.Game(chain, [names[-1]], **settings)


def drawn_text(ax):
    picture = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    root = ElementTree.fromstring(picture.getvalue())
    return [each.text for each in root.iter("{http://www.w3.org/2000/svg}text")]


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return np.array(found.get_data())


@pytest.mark.parametrize(
    "draw",
    [
        lambda **given: plots.water_filling(STAGE, **given),
        lambda **given: plots.price_path(STAGE, **given),
        lambda **given: plots.chain(game_of(4), **given),
        lambda **given: plots.policy_map(pg.solve(game_of(4)), **given),
    ],
)
def test_labels_stay_text_on_our_axes_and_on_the_callers(draw):
    theirs = Figure().subfigures(1, 2)[0].add_subplot()
    assert draw(ax=theirs) is theirs
    ax = draw()
    assert isinstance(ax, Axes)
    assert set(HOSTILE) <= set(drawn_text(ax))


def test_the_lines_lie_above_the_curve():
    ax = plots.quality_curve(STAGE, 0.2, 1.0)
    ends, heights = line(ax, "chord")
    grid = np.linspace(*ends, 50)
    assert ends[0] == 0.2
    assert (np.interp(grid, ends, heights) >= STAGE.quality.values(grid) - 1e-12).all()
    reach, heights = line(ax, "tangents")
    assert heights[1] == pytest.approx(STAGE.quality.at(reach[1]))


def test_water_fills_to_one_level():
    _, released, leaked = plots.water_filling(STAGE, 0.7).containers
    assert released.datavalues == pytest.approx([0.25, 0.25, 0.2])
    assert leaked.datavalues.sum() == pytest.approx(0.25)


def test_the_optima_are_marked():
    ax = plots.payoff_curve(pg.Stage([0.5] + [0.05] * 10, 1, 3))
    assert line(ax, "global")[0] == pytest.approx([0.55])
    assert line(ax, "local")[0] == pytest.approx([0])


@pytest.mark.parametrize("plot", [plots.quality_curve, plots.water_filling, plots.payoff_curve])
def test_a_result_is_drawn_as_its_stage_is(plot):
    stage = pg.Stage([0.5, 0.3, 0.2], 1, 0.9)
    assert plot(pg.solve(stage))._repr_png_() == plot(stage)._repr_png_()


def test_the_jump_is_named():
    assert "jump at 1.26" in drawn_text(plots.price_path(pg.Stage([0.5, 0.3, 0.2])))


def test_a_saved_policy_is_not_drawn_with_a_sigmoid_for_its_own_curve(tmp_path):
    curved = pg.solve(game_of(4, quality=pg.Curve(lambda g: g, lambda g: 1.0)))
    pg.save_policy(curved.policy, tmp_path / "policy.json")
    with pytest.raises(pg.InputError, match="lacks its game's code"):
        plots.price_path(pg.load_policy(tmp_path / "policy.json"))


def test_the_map_holds_the_policy_in_the_order_of_its_labels():
    policy = pg.solve(game_of(8, escalation=3)).policy
    for breached in (False, True):
        ax = plots.policy_map(policy, breached=breached)
        names = [each.get_text().removesuffix(" ◆") for each in ax.get_yticklabels()]
        for name, row in zip(names, ax.collections[0].get_array(), strict=True):
            assert row.tolist() == policy.release(name.replace(r"\$", "$"), breached).tolist()
    assert not np.allclose(policy.releases[:, 0], policy.releases[:, 1])


def test_forty_contexts_are_legible():
    game = game_of(40)
    heat, moves = plots.policy_map(pg.solve(game)), plots.chain(game)
    for ax, labels in ((heat, heat.get_yticklabels()), (moves, moves.get_xticklabels())):
        ax.figure.draw_without_rendering()
        assert len(labels) == 40
        for label in labels:
            assert label.get_fontsize() >= 9
            assert ax.figure.bbox.count_contains(label.get_window_extent().corners()) == 4
    boxes = [each.get_window_extent() for each in heat.get_yticklabels()]
    assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))
    assert len(heat.texts) == 40 * 3


def test_a_matrix_of_moves_holds_their_chances():
    chain = pg.Chain(0.75 * np.eye(5) + 0.25 * np.roll(np.eye(5), 1, axis=1), list("abcde"))
    ax = plots.chain(chain)
    names = [each.get_text() for each in ax.get_yticklabels()]
    cells = {
        (names[int(y)], names[int(x)]): each.get_text()
        for each in ax.texts
        for x, y in [each.get_position()]
    }
    assert (cells["a", "a"], cells["a", "b"], cells["b", "a"]) == ("75", "25", "")


def test_no_sensors_line_covers_anothers():
    widths = [each.get_linewidth() for each in plots.price_path(pg.Stage([1, 1, 1, 1])).lines[:5]]
    assert (np.diff(widths) <= -2).all()


def test_the_leak_that_is_drawn_is_the_solved_one_or_your_own():
    free = STAGE.replace(price=0)
    assert plots.water_filling(free).get_title() == "Accuracy 1.000, leak 0.000"
    assert plots.water_filling(free, release=[0, 1, 1]).get_title() == "Accuracy 0.500, leak 0.300"


def test_settings_beyond_the_paper_are_drawn_or_named(varied):
    own = {"release_costs": [0.1, 0, 0], "attack_fees": [0.05, 0, 0], "leak_weights": [0.9, 0, 0]}
    stage = STAGE.replace(**own)
    ax = plots.water_filling(stage, release=[1, 1, 1])
    assert "release_costs of 0.100\nNot drawn: attack_fees of 0.050" in ax.get_title()
    assert ax.containers[2].datavalues[0] == 0.9 < ax.get_ylim()[1]
    assert "release costs + attack fees" in plots.payoff_curve(stage).get_ylabel()
    assert "leak if attacked" in drawn_text(plots.price_path(stage, 1))
    assert "cafe (grade 0.3)" in drawn_text(plots.chain(varied[0]))
    one_mixes = pg.solve(game_of(4, by_context={"_hidden": {"mixed": True}}))
    assert plots.policy_map(one_mixes).get_xlabel().startswith("Mean release")


def test_a_large_game_keeps_its_sensitive_context_and_says_what_is_left_out():
    game = game_of(700)
    for ax in (plots.chain(game), plots.policy_map(pg.solve(game))):
        text = " ".join(drawn_text(ax))
        assert "building number 696" in text
        assert "60 of 700 contexts" in text


@pytest.mark.parametrize("matrix", [[[1]], [[0, 1], [1, 0]]])
def test_tiny_chains_draw(matrix):
    assert plots.chain(pg.Chain(matrix))._repr_png_().startswith(b"\x89PNG")


def pennies():
    """In state 0 the user's first action leads to state 1, which pays nothing and stays."""
    moves = np.zeros((2, 2, 2, 2))
    moves[0, 0, :, 1] = moves[0, 1, :, 0] = moves[1, :, :, 1] = 1
    return pg.StochasticGame.from_arrays([[[3, 0], [0, 1]], [[0, 0], [0, 0]]], moves, discount=1e-9)


def test_a_game_from_arrays_is_drawn():
    assert plots.policy_map(pennies()).collections[0].get_array()[0].tolist() == pytest.approx(
        [0.25, 0.75]
    )
    assert {"stays 0.75", "0.25", "stays 1.00"} <= set(drawn_text(plots.chain(pennies())))
    assert "error bound" in drawn_text(plots.convergence(pennies()))
    # At the worth w the first row is (3 + w, w), and it wins outright from w = 1.
    worths, chances = plots.price_path(pennies(), 4, move=1).lines[0].get_data()
    assert chances[worths > 1.01] == pytest.approx(1)
    assert chances[abs(worths + 1) < 1.9] == pytest.approx(0.25)


def test_a_declared_game_with_a_horizon_is_drawn():
    solved = pg.solve(battery.game(2, 3))
    assert "x[gps]" in drawn_text(plots.policy_map(solved))
    assert str(solved.policy.game.start) in drawn_text(plots.chain(solved))


def test_loops_share_axes():
    game = game_of(4, escalation=1)
    plain = pg.solve(game, loop="value-iteration")
    ax = plots.convergence(plain, label="_plain")
    plots.convergence(pg.solve(game, "local"), label="$local$", ax=ax)
    assert line(ax, "error bound")[1].tolist() == [each.error_bound for each in plain.history]
    assert {"largest change (_plain)", "largest change ($local$)"} <= set(drawn_text(ax))
    assert ax.lines[0].get_color() != ax.lines[2].get_color()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.convergence(pg.solve(game_of(4))), "value-iteration"),
        (lambda: plots.convergence(jamming.build()), "DeclaredStage has none"),
        (lambda: plots.convergence(battery.game(1, 2)), "horizon"),
        (lambda: plots.chain(STAGE), "Stage has none"),
        (lambda: plots.price_path(jamming.build()), "no moves"),
        (lambda: plots.price_path(pennies(), move=7), "no move to 7"),
        (lambda: plots.policy_map(pennies(), breached=True), "no breach"),
        (lambda: plots.water_filling(jamming.build()), "water_filling draws the sensors"),
        (lambda: plots.payoff_curve(game_of(4)), "privgame.Stage, not Game"),
        (lambda: plots.quality_curve(STAGE, 0.8, 0.2), "high must be"),
        (lambda: plots.water_filling(STAGE.replace(levels=[0, 1]), 0.5), "levels"),
        (lambda: plots.water_filling(STAGE.replace(attack_fees=[1] * 3), 0.5), "attack_fees"),
        (lambda: plots.water_filling(STAGE, release=[1]), "each sensor"),
        (lambda: plots.price_path(STAGE, 0), "up_to"),
        (lambda: plots.chain(game_of(4), ax=Figure()), "ax must be"),
    ],
)
def test_bad_requests_are_named(draw, message):
    with pytest.raises(pg.InputError, match=message):
        draw()
