"""Which rows are held out together."""

import itertools

import numpy as np
import pytest

from refnet.model.dataset import make_dataset

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(40, 8)), rng.normal(size=40)
COPY = rng.permutation(np.arange(200) % 40)


def assert_never_divided(data, key):
    parts = data.deal(5, rng)
    assert all(map(len, parts))
    assert sum(len(set(key[rows])) for rows in parts) == len(set(key))
    kept, held = data.split(len(data) // 5, rng)
    assert not set(kept.groups) & set(held.groups)


@pytest.mark.parametrize("y", [Y, Y > 0], ids=["numbers", "classes"])
@pytest.mark.parametrize(
    "x",
    [X, X[:, 0], np.where(X > 1, np.nan, X), np.where(X > 0, "up", "down")],
    ids=["numbers", "one input", "gaps", "words"],
)
def test_copies(x, y):
    data = make_dataset(x[COPY], y[COPY])
    assert_never_divided(data, COPY)
    assert len(data.merged()) <= 40 or data.merged().groups is not None


CITY = np.arange(200) % 40
BY_CHANCE = {
    "a lookup": ({"city": [f"c{k}" for k in CITY], "land": [f"l{k % 8}" for k in CITY]}, Y[CITY]),
    "months": (np.arange(240) % 12, np.arange(240) % 12 // 3),
    "a factorial design": ([*itertools.product([0, 1], repeat=4)] * 10, rng.integers(2, size=160)),
    "doses": (CITY, rng.integers(2, size=200)),
    "many rows of zeros": (np.r_[X, np.zeros((15, 8))], np.r_[Y, np.zeros(15)]),
}


@pytest.mark.parametrize(("x", "y"), BY_CHANCE.values(), ids=BY_CHANCE)
def test_rows_that_are_equal_by_chance_count_apart(x, y):
    data = make_dataset(x, y)
    assert data.groups is None and len(data.merged()) == len(data)


def test_identifiers_link_rows_unless_nothing_would_be_left_to_hold_out():
    x = {"a": rng.normal(size=200), "user_id": COPY, "item_id": np.arange(200) % 7}
    for inputs in (None, ["a"]):
        data = make_dataset(x, x["a"] ** 2, inputs=inputs)
        assert_never_divided(data, COPY)
        assert len(set(data.groups)) == 40
    nested = make_dataset(x | {"item_id": COPY // 4}, x["a"] ** 2)
    assert_never_divided(nested, COPY // 4)


def test_rows_without_an_identifier_are_not_one_group():
    ids = np.where(COPY < 20, COPY, np.nan)
    data = make_dataset({"a": rng.normal(size=200), "id": ids}, rng.normal(size=200))
    assert len(set(data.groups)) == 20 + 100


def test_a_holdout_of_groups_has_each_class_in_proportion():
    data = make_dataset(X[COPY], (np.arange(40) < 10)[COPY])
    assert {data.split(40, rng)[1].y.mean() for _ in range(5)} == {0.25}
