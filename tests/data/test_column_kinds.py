"""A column is the same thing whether it comes from a file, a frame or a dict."""

import csv
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet
from refnet.cli import main
from refnet.model.dataset import make_dataset

rng = np.random.default_rng(0)
Z, Y = rng.normal(size=(2, 60)).round(3)
CENTS = rng.integers(500, 900_000, 60) / 100
DAYS = rng.integers(18_000, 19_000, 60)
DATES = [date(1970, 1, 1) + timedelta(int(day)) for day in DAYS]
GERMAN = str.maketrans(",.", ".,")


@pytest.fixture(params=["file", "dict", "frame"])
def dataset(request, tmp_path):
    def dataset(cells, name="c", y=Y):
        x = {name: cells, "z": Z}
        if request.param != "file":
            return make_dataset(x if request.param == "dict" else pd.DataFrame(x), y)
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([(name, "z", "y"), *zip(cells, Z, y, strict=True)])
        table = refnet.read_table(tmp_path / "t.csv", target="y", mixed=True)
        return make_dataset(table.x, table.y)

    return dataset


def each(form, values):
    return [form.format(value) for value in values]


QUANTITIES = {
    "dollars": (each("${:,.2f}", CENTS), CENTS),
    "whole dollars": (each("${:,.0f}", CENTS.round()), CENTS.round()),
    "euros": ([cell.translate(GERMAN) for cell in each("{:,.2f} €", CENTS)], CENTS),
    "debts": (each("(£{:,.2f})", CENTS[:30]) + each("-£{:.2f}", CENTS[30:]), -CENTS),
    "accounting": (["$ -", *each("$ ({:,.2f})", CENTS[1:])], [0, *-CENTS[1:]]),
    "percent": (each("{}%", CENTS), CENTS),
    "a unit": (each("{} km/h", CENTS), CENTS),
    "a unit without a space": (each("{:.0f}hp", CENTS), CENTS.round()),
    "an area": (each("{:.0f} sq ft", CENTS), CENTS.round()),
    "thousands and millions": (["€950K", "€1.2M", "€0"] * 20, [950e3, 1.2e6, 0] * 20),
    "a plural": (["1 year", "2 years", "10 years"] * 20, [1, 2, 10] * 20),
    "truth": (["TRUE", "false", "NA"] * 20, [1, 0, np.nan] * 20),
    "counting": (np.arange(60) + 1, np.arange(60) + 1),
    "ISO": (each("{}", DATES), DAYS),
    "ISO without dashes": (each("{:%Y%m%d}T060000Z", DATES), DAYS + 0.25),
    "zoned": (each("{}T15:00:00+03:00", DATES), DAYS + 0.5),
    "a log": (each("{:%d/%b/%Y}:07:00:00 +0100", DATES), DAYS + 0.25),
    "the year last": (each("{0:%a %b %d} 18:00:00 UTC {0:%Y}", DATES), DAYS + 0.75),
    "Stata": (each("{:%d%b%Y}", DATES), DAYS),
    "day first": (each("{:%d.%m.%Y}", DATES), DAYS),
    "month first": (each("{:%m/%d/%y} 6:00 PM", DATES), DAYS + 0.75),
    "month names": (each("{:%a, %B %d, %Y}", DATES[:30]) + each("{:%d-%b-%y}", DATES[30:]), DAYS),
    "months": (["1970-02", "Mar-70", "1970Q2"] * 20, [31, 59, 90] * 20),
    "durations": (["06:00", "2 days 12:00:00", "-1 days +18:00:00"] * 20, [0.25, 2.5, -0.25] * 20),
}


@pytest.mark.parametrize(("cells", "values"), QUANTITIES.values(), ids=QUANTITIES)
def test_quantities(dataset, cells, values):
    data = dataset(cells)
    assert (data.inputs, data.levels) == (("c", "z"), {})
    np.testing.assert_array_equal(data.x[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["7", "07", "007"], ("007", "07", "7")),
        (["AA"] * 14 + ["Aa"] * 5 + ["aa"], ("AA", "Aa", "aa")),
        (["mM", "MM", "M"], ("MM", "m", "mM")),
        (["north", "NORTH", "South"], ("north", "south")),
        (["NY"] * 9 + ["ny"] + ["CA"] * 10, ("ca", "ny")),
        (["Y", "y", "N", "n"], ("n", "y")),
        (["1", "2", "3+"], ("1", "2", "3+")),
        (["1 room", "2 rooms", "studio"], ("1 room", "2 rooms", "studio")),
        (["10-14", "15-19", "1.2.10"], ("1.2.10", "10-14", "15-19")),
        (["John's", "John’s", "Ann"], ("ann", "john's")),
        (["12A", "14C", "3F"], ("12a", "14c", "3f")),
        (["1st", "2nd", "4WD"], ("1st", "2nd", "4wd")),
    ],
)
def test_categories(dataset, cells, levels):
    assert dataset(cells * (60 // len(cells))).levels == {0: levels}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7O.5", *each("{}", CENTS[1:])], "'7O.5' is not a number"),
        (each("{:.0f}x", CENTS[:20]) + each("{:.0f}", CENTS[20:]), "x' is not a number"),
        (each("{} kg", CENTS[:40]) + each("{} g", CENTS[40:]), "g' is not a number in kg"),
        (each("{}%", CENTS[:40]) + each("{}", CENTS[40:]), "is not a number in %"),
        (["soon", *each("{}", DATES[1:])], "'soon' is not a date"),
        (each("{:%d/%m/%Y}", DATES[:40]) + each("{:%m/%d/%Y}", DATES[40:]), "is not a date"),
        (["01/02/2024", "03/04/2024"] * 30, "1 February 2024.*2 January 2024"),
    ],
)
def test_slips_and_doubts_are_refused_with_the_column(dataset, cells, message):
    with pytest.raises(ValueError, match=f"weight.*{message}"):
        dataset(cells, "weight")


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("mail", "q{}@example.org"),
        ("patient_id", "Q-{}"),
        ("CustomerID", "77{}"),
        ("subject", "S{}"),
        ("Customer Name", "Ann {}"),
        ("uuid", "1234567890123456789{}"),
    ],
)
def test_an_identifier_is_left_out_unquoted_and_keeps_its_rows_together(dataset, name, form):
    person = np.arange(60) % 20
    data = dataset(each(form, 100 + person), name)
    assert data.inputs == ("z",) and "10" not in " ".join(data.notices)
    assert len(set(zip(person, data.groups, strict=True))) == len(set(data.groups)) == 20


def test_slips_of_case_in_a_target_take_its_commonest_spelling(dataset):
    data = dataset(Y, y=["Sound", "Worn"] * 28 + [" sound ", "WORN", "?", "worn."])
    assert (data.classes, np.bincount(data.y).tolist()) == (("Sound", "Worn"), [29, 30])


def test_an_identifier_with_too_few_values_to_hold_out_is_pointed_out(dataset):
    data = dataset(np.arange(60) % 3 + 7, "patient_id")
    assert data.groups is None and "patient_id has too few values" in data.notices[-1]


def test_labels_that_start_with_a_number_stay_as_written(dataset):
    assert dataset(Y, y=["2wd", "4wd"] * 30).classes == ("2wd", "4wd")


def test_a_target_may_be_an_amount(dataset):
    assert dataset(Y, y=each("${:,.2f}", CENTS)).y.tolist() == CENTS.tolist()


@pytest.mark.parametrize(("values", "chosen"), [(2, ""), (6, "classes"), (15, "quantities")])
def test_whole_numbers_are_said_to_be_counts_or_classes(dataset, values, chosen):
    notices = dataset(Y, y=np.arange(60) % values).notices
    assert [f"taken for {chosen}" in text for text in notices] == [True] * bool(chosen)


def test_declared_levels_are_believed():
    levels = ["NA", "None", "no", "No"]
    column = pd.Series(pd.Categorical([*levels, None] * 12))
    data = make_dataset({"c": column}, column)
    assert data.classes == tuple(sorted(levels))
    assert data.levels == {0: ("", "No", "na", "no", "none")}


def optional(cells):
    return st.lists(st.none() | cells, min_size=24, max_size=24)


def some_of(*levels):
    return optional(st.sampled_from(levels))


COLUMNS = st.one_of(
    optional(st.floats(-1e6, 1e6)),
    optional(st.integers(-5, 5000)),
    optional(st.booleans()),
    optional(st.dates(date(1900, 1, 1), date(2100, 1, 1))),
    optional(st.integers(0, 10**15)).map(lambda times: pd.to_datetime(times, unit="us")),
    optional(st.integers(0, 10**6)).map(lambda spans: pd.to_timedelta(spans, unit="s")),
    optional(st.integers(0, 10**7).map(lambda cents: f"${cents / 100:,.2f}")),
    optional(st.integers(-999, 999).map(lambda tenths: f"{tenths / 10}%")),
    some_of("007", "07", "12"),
    some_of("AA", "Aa", "aa", "N/A"),
    some_of("north", "North ", 'it\'s, "so"', "two\nlines", "'90s", "-", "größe"),
)
TARGETS = [Y[:24], ["dear", "cheap", "Cheap", None] * 6, np.arange(24) % 3]


@settings(max_examples=25, deadline=None)
@given(st.lists(COLUMNS, min_size=1, max_size=4), st.sampled_from(TARGETS))
def test_a_table_its_frame_and_its_csv_give_one_model(tmp_path_factory, columns, y):
    path, saved, out = (tmp_path_factory.getbasetemp() / name for name in ("t.csv", "m", "out"))
    x = {"z": Z[:24]} | {f"c{j}": column for j, column in enumerate(columns)}
    frame = pd.DataFrame(x)
    frame.assign(y=y).to_csv(path, index=False)
    table = refnet.read_table(path, target="y", mixed=True)
    models = [
        refnet.fit(*given, hidden=3, epochs=2, holdout=0, learning_rates=0.1, backend="numpy")
        for given in ((x, y), (frame, pd.Series(y)), (table.x, table.y))
    ]
    expected = models[0].outputs(x)
    for model in models:
        assert (model.inputs, model.categories) == (models[0].inputs, models[0].categories)
        np.testing.assert_allclose(model.outputs(frame), expected, atol=1e-9)
        refnet.save(model, saved)
        assert main(["predict", str(saved), str(path), "--out", str(out)]) == 0
        assert pd.read_csv(out).iloc[:, 1].tolist() == pytest.approx(model.predict(x).tolist())
