"""Categories, gaps, outliers, identifiers, leaks, weights and groups."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import refnet
from refnet.model.dataset import make_dataset
from refnet.model.preparation import prepare

rng = np.random.default_rng(0)
A, B, NOISE = rng.normal(size=(3, 300))
SITE = rng.choice(["north", "south", "east"], 300)
Y = A + 3 * (SITE == "south") + NOISE / 10


def quick(x, y=Y, **options):
    return refnet.fit(x, y, **{"epochs": 60, "hidden": 16, "learning_rates": 0.03, **options})


def rmse(found, wanted):
    return np.sqrt(np.mean((found - wanted) ** 2))


def test_a_category_is_learnt_and_an_unseen_level_is_an_average():
    model = quick({"a": A, "site": SITE})
    found = model.predict({"site": ["north", "south", "west", None], "a": [0] * 4})
    assert found[:2] == pytest.approx([0, 3], abs=0.2)
    assert 0.3 < found[2] == found[3] < 2
    assert model.categories == {"site": ("east", "north", "south")}


def full_width(text):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in text)


@pytest.mark.parametrize(
    "spelling", [str.upper, "  {} ".format, "'{}'".format, "{}.".format, full_width, str.encode]
)
def test_the_spelling_of_levels_does_not_matter(spelling):
    other = [spelling(site) if i % 2 else site for i, site in enumerate(SITE.tolist())]
    clean, data = make_dataset({"s": SITE}, Y), make_dataset({"s": other}, Y)
    assert data.levels == clean.levels
    assert np.array_equal(data.x, clean.x)
    assert all("count as one level" in text for text in data.notices)


@pytest.mark.parametrize("gap", [np.nan, "", "?", "N/A", " null "])
def test_the_spelling_of_gaps_does_not_matter(gap):
    def table(gap):
        return [[gap, gap] if i % 9 == 0 else [A[i], SITE[i]] for i in range(300)]

    np.testing.assert_equal(make_dataset(table(gap), Y).x, make_dataset(table(None), Y).x)


def test_many_gaps_do_not_make_words_a_mistake():
    assert make_dataset([float("nan") for _ in range(298)] + ["a", "a"], Y).levels == {0: ("", "a")}


def test_numbers_named_as_a_category_match_however_they_are_typed():
    code = np.select([SITE == "north", SITE == "south"], [1, 2], 3)
    model = quick(np.column_stack([A, code]), categories=[1])
    found = model.predict([[0, 2], [0, 2.0], [0, "2.0"], [0, "02"], [0, 3]])
    assert np.ptp(found[:4]) == 0
    assert found[3:] == pytest.approx([3, 0], abs=0.2)
    versions = make_dataset({"v": ["2.1", "2.10"] * 150}, Y, categories="v")
    assert versions.levels == {0: ("2.1", "2.10")}


def test_many_levels_are_learnt_from_their_means_without_leaking():
    effect, shop = rng.normal(size=400), rng.integers(400, size=6000)
    y = effect[shop] + rng.normal(0, 0.3, 6000)
    model = quick(shop, y, categories=["x1"], epochs=10)
    assert model.network.sizes[0] <= 50
    assert rmse(model.predict(np.arange(400)), effect) < 0.3
    noise = prepare(make_dataset(shop, rng.normal(size=6000), categories=[0])).data
    assert abs(np.corrcoef(noise.x[:, -1], noise.y)[0, 1]) < 0.06  # 0.26 with a row's own target


def test_that_a_value_is_missing_is_itself_an_input():
    is_gap = B > 0.5
    model = quick(np.where(is_gap, np.nan, A), np.where(is_gap, 10, A))
    assert model.predict([np.nan, 0.0]) == pytest.approx([10, 0], abs=0.4)


def test_a_masked_value_is_a_gap_wherever_it_stands():
    hidden = np.arange(300) % 7 == 0

    def masked(values):
        return np.ma.array(np.where(hidden, -9999, values), mask=hidden)

    assert np.array_equal(make_dataset(A, masked(Y)).y, Y[~hidden])
    assert make_dataset(A, np.ma.array(SITE, mask=hidden)).notices == (
        "Left out 43 rows without a value of 'y'",
    )
    for x in (masked(A), {"a": masked(A)}, masked(A)[:, None], list(masked(A)[:, None])):
        assert np.array_equal(np.isnan(make_dataset(x, Y).x[:, 0]), hidden)
    assert np.abs(quick(A).predict(masked(A))).max() < 10
    for argument in ("sample_weight", "groups"):
        with pytest.raises(ValueError, match=argument):
            make_dataset(A, Y, **{argument: masked(B**2)})


@pytest.mark.parametrize(
    ("wild", "rows"),
    [(1e7, 1), (-1e300, 1), (2000.0, 1), (-9999.0, 60), (np.array([1e9, -1e9]), 2)],
)
def test_wild_values_do_not_flatten_an_input(wild, rows):
    x = A.copy()
    x[:rows] = wild
    model = quick({"torque": x, "b": B}, np.abs(A) < 0.7, epochs=200)
    new = np.array([-1.5, -1, -0.4, 0, 0.4, 1, 1.5])
    assert np.array_equal(model.predict({"torque": new, "b": 0 * new}), np.abs(new) < 0.7)
    assert "drawn in: torque\n" in model.summary()


def test_a_long_tail_does_not_flatten_an_input():
    x, new = np.exp(3 * A), np.linspace(-1.5, 2, 20)
    assert rmse(quick(x, A, epochs=200).predict(np.exp(3 * new)), new) < 0.2


def test_all_is_learnt_from_the_training_rows():
    x = {"a": np.append(A[:-2], [np.nan, 1e9]), "site": [*SITE[:-2], "west", "west"]}
    training, test = make_dataset(x, Y).without(np.array([298, 299]))
    prepared = prepare(training)
    assert (prepared.squash, prepared.encoding.flagged) == (None, ())
    assert "west" not in prepared.encoding.categories[1].levels
    model = prepared.model(refnet.mlp([4, 1], "linear"))
    assert np.isfinite(model.outputs(test)).all()


def test_identifiers_and_free_text_are_left_out_by_name():
    said = []
    x = {
        "PatientId": rng.permutation(300) + 1000,
        "name": [f"P{i}" for i in range(300)],
        "a": A,
        "note": [f"seen on the ward in week {i % 250}" for i in range(300)],
        "blank": [None] * 300,
    }
    model = quick(x, notify=said.append)
    assert model.inputs == ("a",)
    assert [line.split(":")[0] for line in said] == [f"Left out {n}" for n in x if n != "a"]
    whole = np.array(list(x.values()), dtype=object).T
    assert np.array_equal(model.predict(whole), model.predict({"a": A}))
    assert make_dataset(x, Y, inputs=["PatientId", "a"]).inputs == ("PatientId", "a")


@pytest.mark.parametrize(
    ("column", "y", "is_leak"),
    [
        (np.where(Y > 1, "yes", "no"), Y > 1, True),
        (Y, Y > 1, True),
        (np.exp(Y), Y, True),
        (np.where(Y > 1, B, np.nan), Y > 1, True),
        (np.where(Y > 1, "yes", "no"), (Y > 1) * 2.5, True),
        (Y.round(1), Y, True),
        (np.where(B > 0, Y, np.nan), Y, True),
        (Y + B / 5, Y, False),
        (Y + B / 3, Y > 1, False),
        (np.zeros(300), np.sort(Y), False),
        (B, np.arange(300) < 2, False),
    ],
)
def test_a_column_that_gives_the_target_away_is_pointed_out(column, y, is_leak):
    notices = make_dataset({"alive": column, "b": B}, y).notices
    assert ["alive alone gives" in line for line in notices] == [True] * is_leak


FAULT = np.where(np.arange(300) % 10 == 0, "fault", "sound")


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({}, 0.1),
        ({"sample_weight": np.where(FAULT == "fault", 9e300, 1e300)}, 0.5),
        ({"class_weight": "balanced"}, 0.5),
        ({"class_weight": {"Fault": 3}}, 0.25),
        ({"class_weight": {"sound": 1 / 3}, "sample_weight": 1 + 2 * (FAULT == "fault")}, 0.5),
    ],
)
def test_weights_move_the_probabilities(weights, expected):
    model = quick(A, FAULT, **weights)
    assert model.probabilities(A)[:, 0].mean() == pytest.approx(expected, abs=0.06)


def test_a_row_of_no_weight_has_no_effect_and_a_weight_of_two_is_a_copy():
    counts = np.arange(300) % 3
    weighted = quick(np.where(counts, A, 1e9), np.where(counts, Y, -1e9), sample_weight=counts)
    assert np.array_equal(weighted.predict(B), quick(A.repeat(counts), Y.repeat(counts)).predict(B))


def test_groups_are_never_divided_and_classes_are_spread():
    groups = rng.integers(40, size=300)
    data = make_dataset(A, groups % 4 == 0, groups=[f"g{g}" for g in groups])
    parts = data.deal(5, rng)
    assert sorted(np.concatenate(parts)) == list(range(300))
    assert sum(len(set(groups[rows])) for rows in parts) == len(set(groups))
    assert all(45 < len(rows) < 75 and 0.1 < data.y[rows].mean() < 0.4 for rows in parts)
    kept, held = data.split(60, rng)
    assert 50 < len(held) < 70
    assert not set(kept.groups) & set(held.groups)


def test_the_jacobian_is_in_the_users_units():
    x = {"site": SITE, "tail": np.exp(3 * B), "a": np.where(B > 1.5, np.nan, 1e3 * A), "c": 0 * A}
    for y in (50 * Y, Y > 1):
        model = quick(x, y)
        new = {"site": ["south", "east"], "tail": [30.0, 0.5], "a": [np.nan, 200], "c": [0, 0]}
        expected = np.zeros((2, model.network.sizes[-1], 4))
        for j, name in [(1, "tail"), (2, "a")]:
            up, down = (model.outputs(new | {name: np.add(new[name], h)}) for h in (1e-4, -1e-4))
            expected[..., j] = (up - down) / 2e-4
        assert model.squash
        np.testing.assert_allclose(model.jacobian(new), expected, rtol=1e-5, atol=1e-10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": {"a": [*A[1:], "12 kg"]}}, "row 299 of 'a': '12 kg' is not a number"),
        ({"x": {"a": [*A[1:], np.inf]}}, "row 299 of 'a' is infinite"),
        ({"x": {"a": A, "b": B[1:]}}, "'b' has 299"),
        ({"x": A * 1j}, "real numbers"),
        ({"x": [f"P{i}" for i in range(300)]}, "no column is left"),
        ({"categories": ["site"]}, "names 'site'"),
        ({"sample_weight": A}, "negative"),
        ({"sample_weight": 0 * A}, "zero"),
        ({"sample_weight": [1, 2]}, "sample_weight has 2"),
        ({"class_weight": "balanced"}, "regression"),
        ({"y": FAULT, "class_weight": {"broken": 2}}, "names 'broken'"),
        ({"y": FAULT, "class_weight": [1, 2]}, "by label"),
        ({"y": FAULT, "class_weight": {"fault": -2}}, "negative for 'fault'"),
        ({"groups": [7] * 300}, "one group"),
        ({"train": ["beta"]}, "cannot train 'beta'"),
    ],
)
def test_bad_columns_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        quick(**{"x": A, **change})


SLIPS = """
import resource, numpy as np, refnet, refnet.model
x = np.random.default_rng(0).normal(size=(250_000, 2))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
for slip in (
    {"task": "classification"}, {"categories": [0]}, {"hidden": 10**9},
    {"hidden": [30_000, 30_000]}, {"epochs": 10**12},
):
    try:
        refnet.fit(x, x[:, 0] + x[:, 1], **slip)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_slips_are_refused_within_half_a_gigabyte():
    run = subprocess.run([sys.executable, "-c", SLIPS], capture_output=True, text=True, check=True)
    for line, what in zip(
        run.stdout.splitlines(), ["classes", "levels", "units", "weights", "epochs"], strict=True
    ):
        assert f"{what}, and the limit is" in line


@pytest.mark.parametrize("role", ["input", "row", "target"])
def test_one_long_cell_costs_its_own_length(role):
    words, numbers = ["x" * 50_000, *["sound", "worn"] * 1000], np.arange(2001) / 7
    x = {"input": {"c": words}, "row": [[word, 1.5] for word in words], "target": numbers}[role]
    tracemalloc.start()
    make_dataset(x, words if role == "target" else numbers)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6  # as an array of text it would take 400 MB


def test_levels_that_differ_by_case_are_found_again_by_case():
    model = quick({"g": ["AA", "Aa", "aa"] * 50}, np.tile([9.0, 6, 3], 50) + NOISE[:150] / 10)
    assert model.predict({"g": ["aa", " Aa", "AA."]}) == pytest.approx([3, 6, 9], abs=0.3)
    assert np.array_equal(model.features({"g": ["aA"]}), model.features({"g": ["other"]}))
