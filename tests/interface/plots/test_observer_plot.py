import io

import matplotlib as mpl
import pytest

import privgame as pg

NAME = "<b>R&D</b> $5 ^_ $"


def test_the_plot_shows_the_beliefs_the_visits_and_the_ceiling():
    game = pg.Game(pg.Chain([[0.8, 0.2], [0.7, 0.3]], ["home", NAME]), NAME)
    found = pg.infer(pg.protect(game, 0.2), trace=["home", NAME, "home", "home", NAME], steps=1)
    ax = pg.plots.observer_path(found)
    _, belief = ax.patches
    visits, prior, ceiling = ax.lines[:3]
    assert belief.get_data().values == pytest.approx(found.excerpt.beliefs[:, 0])
    assert list(visits.get_xdata()) == [2, 5]
    assert (prior.get_ydata()[0], ceiling.get_ydata()[0]) == pytest.approx((2 / 9, 2 / 9 + 0.2))
    picture = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    assert "R&amp;D&lt;/b&gt; $5 ^_ $" in picture.getvalue()
