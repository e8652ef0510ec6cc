import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import privgame as pg


def test_a_last_new_context_is_not_absorbing():
    chain = pg.Chain.fit(["home", "work", "home", "work", "gym", "gym"])
    assert chain.prior == pytest.approx([1 / 3] * 3)
    assert chain.matrix[chain.index("gym")].tolist() == [0.5, 0, 0.5]


@given(st.lists(st.sampled_from(["a", "b", "c", "d", ""]), min_size=1).filter(any))
def test_the_stationary_law_of_a_fit_is_the_visit_frequency(labels):
    chain = pg.Chain.fit(labels)
    visits = np.array([labels.count(name) for name in chain.contexts])
    assert pg.Chain(chain.matrix).prior == pytest.approx(visits / visits.sum())
    assert chain.prior == pytest.approx(visits / visits.sum())


def test_a_large_fit_is_sparse_and_stationary():
    labels = [*np.random.default_rng(0).integers(0, 600, 5000), None, 3, 4, "", 7]
    chain = pg.Chain.fit(labels)
    assert sparse.issparse(chain.matrix)
    assert chain.prior @ chain.matrix == pytest.approx(chain.prior, abs=1e-15)
    assert pg.Chain(chain.matrix).prior == pytest.approx(chain.prior, abs=1e-13)


def test_a_sparse_chain_that_mixes_slowly_gets_its_law():
    size = 1000
    stay = np.random.default_rng(0).uniform(0.1, 0.9, size)
    ring = sparse.diags_array(stay) + sparse.coo_array(
        (1 - stay, (range(size), np.roll(range(size), -1)))
    )
    assert pg.Chain(ring).prior == pytest.approx((1 / (1 - stay)) / (1 / (1 - stay)).sum())


def test_the_identity_names_its_classes_and_asks_for_a_prior():
    with pytest.raises(pg.InputError, match=r"2 closed classes.*\{'a'\}; \{'b'\}.*prior"):
        pg.Chain(np.eye(2), ["a", "b"])
    assert pg.Chain(np.eye(2), ["a", "b"], prior={"b": 1}).prior.tolist() == [0, 1]


def test_a_transient_context_gets_a_warning():
    with pytest.warns(pg.PrivgameWarning, match="transient.*'a'"):
        chain = pg.Chain([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 1, 0]], "abc")
    assert chain.prior == pytest.approx([0, 2 / 3, 1 / 3])


@pytest.mark.filterwarnings("error")
def test_float32_rows_just_under_one_are_accepted():
    matrix = np.full((7, 7), 1 / 7, dtype=np.float32) - np.float32(1e-8)
    assert matrix.astype(float).sum(axis=1).max() < 1
    assert pg.Chain(matrix).matrix.sum(axis=1) == pytest.approx(1, abs=1e-15)


def test_rounded_rows_are_scaled_with_a_note():
    with pytest.warns(pg.PrivgameWarning, match="sums to 0.99"):
        assert pg.Chain([[0.33] * 3] * 3).matrix[0, 0] == pytest.approx(1 / 3)


def test_a_frames_rows_are_matched_to_its_columns():
    frame = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], index=["b", "a"], columns=["a", "b"])
    assert pg.Chain(frame).matrix.tolist() == [[0.2, 0.8], [0.9, 0.1]]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0.5, 0.4], [0.5, 0.5]], "row '0' sums to 0.9"),
        ([[1.5, -0.5], [0.5, 0.5]], "at least 0"),
        ([[np.nan, 1], [0.5, 0.5]], "finite"),
        ([[0.5, 0.5]], "square"),
        ([], "square"),
        (sparse.eye_array(10_001), "limit is 10,000"),
    ],
)
def test_bad_matrices_name_their_cause(matrix, message):
    with pytest.raises(pg.InputError, match=message):
        pg.Chain(matrix)


def test_a_frames_labels_count_when_contexts_are_given_too():
    frame = pd.DataFrame([[0.9, 0.1], [0.5, 0.5]], index=["a", "b"], columns=["a", "b"])[["b", "a"]]
    assert pg.Chain(frame, ["a", "b"]).prior == pytest.approx([5 / 6, 1 / 6])
    assert pg.Chain(pd.DataFrame(frame.to_numpy()), ["x", "y"]).matrix[0, 0] == 0.1
    with pytest.raises(pg.InputError, match="not the contexts"):
        pg.Chain(frame, ["a", "c"])


@pytest.mark.parametrize(
    "given", ["trace.csv", pd.DataFrame({"context": ["a"]}), [["a", "b"], ["b"]]]
)
def test_fitting_something_that_is_no_list_of_labels_points_to_the_reader(given):
    with pytest.raises(pg.InputError, match="read_traces"):
        pg.Chain.fit(given)


def test_a_missing_cell_does_not_turn_whole_labels_into_decimals():
    assert pg.Chain.fit(pd.Series([1, 2, None, 1])).contexts == ("1", "2")
