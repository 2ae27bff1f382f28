"""Tables with text and gaps, which read alike however they were saved."""

import argparse
import csv
import io

import numpy as np
import pandas as pd
import pytest

from refnet import read_table
from refnet.cli import table_options

CLEAN = "size,colour,y\n1.5,red,a\n,dark blue,b\n2.5,,a\n4,red,\n3,green,b\n"
X = {"size": [1.5, np.nan, 2.5, 3], "colour": ["red", "dark blue", "", "green"]}
FRAME = pd.read_csv(io.StringIO(CLEAN))
ARFF = """% a remark
@RELATION t

@attribute size numeric
@attribute 'colour' {red,'dark blue',green}
@Attribute y{a,b}
@data
"""

SAME = {
    **{gap: FRAME.to_csv(index=False, na_rep=gap) for gap in ("", "NA", "n/a", "null", "\\N", "?")},
    "single quotes": FRAME.to_csv(index=False, quotechar="'", quoting=csv.QUOTE_ALL),
    "double quotes": FRAME.to_csv(index=False, sep=" ", quoting=csv.QUOTE_ALL),
    "padding": CLEAN.replace(",", "  ,  ").replace("dark ", "dark   "),
    "ARFF": ARFF + "1.5,red,a\n?,'dark blue',b\n2.5,?,a\n4,red,?\n% end\n3,'green','b'\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_only_a_row_without_a_target_is_left_out(read, text):
    table = read(text, mixed=True)
    np.testing.assert_equal(table.x, X)
    assert (table.y.tolist(), table.dropped_rows) == (["a", "b", "a", "b"], 1)


@pytest.mark.parametrize("word", ["None", "-", "MISSING", "."])
def test_a_doubtful_word_is_a_gap_if_the_numbers_have_it_too_and_either_way_is_named(read, word):
    text = f"n,c,y\n1.5,{word},1\n2,u,2\nX,v,3\n"
    as_gap, as_level = (read(text.replace("X", x), mixed=True) for x in (word, "7"))
    assert (as_gap.x["c"][0], as_level.x["c"][0]) == ("", word)
    assert f"{word!r} is a gap" in as_gap.summary() and f"{word!r} is a value" in as_level.summary()


def test_na_can_be_kept_as_a_level(read):
    assert read("c,y\nEU,1\nNA,2\n,3\n", mixed=True, missing="").x["c"].tolist() == ["EU", "NA", ""]


@pytest.mark.parametrize("top", ["c,d,y\n", "Survey\n\nc,d,y\n", ""])
def test_a_table_with_no_number_at_all(read, top):
    table = read(top + "red,big one,yes\nblue,small,no\n" * 6, target=3, mixed=True)
    assert [column[0] for column in table.x.values()] == ["red", "big one"]
    assert (len(table.y), table.target) == (12, "y" if top else "column 3")


def test_a_short_table_of_words_must_say_whether_it_has_names(read):
    with pytest.raises(ValueError, match="--no-header"):
        read("red,yes\nblue,no\n", target=2, mixed=True)


def test_words_among_numbers(read):
    def column(cells, **options):
        text = "x,z,y\n" + "".join(f"{cell},0.5,{i % 2}\n" for i, cell in enumerate(cells))
        return read(text, mixed=True, **options)

    assert "x is text, as it has '3+'" in column(["1", "2", "3+"] * 5).summary()
    measured = [f"{i}.5" for i in range(15)]
    for count in (5, 30):
        with pytest.raises(ValueError, match=r"'lost' is not a number.*--missing"):
            column(measured + ["lost"] * count)
    assert np.isnan(column(measured + ["lost"] * 30, missing="lost").x["x"]).sum() == 30


def test_the_flags_for_categories_weights_and_groups(saved):
    parser = argparse.ArgumentParser()
    table_options.add_table_arguments(parser)
    table_options.add_role_arguments(parser)
    path = saved("patient id,zip,w,x,y\n7,01234,2,0.5,a\n7,2.10,1,1.5,\n9,2.1,0.5,2.5,b\n")
    flags = "--target y --categories ZIP --weights w --groups 1 --class-weights a=2,b=1"
    args = parser.parse_args([str(path), *flags.split()])
    found = table_options.data_keywords(args, table_options.read_table_from(args, mixed=True))
    np.testing.assert_equal(found["x"], {"zip": ["01234", "2.1"], "x": [0.5, 2.5]})
    assert (found["sample_weight"].tolist(), found["groups"].tolist()) == ([2, 0.5], ["7", "9"])
    assert (found["categories"], found["class_weight"]) == (("zip",), {"a": 2, "b": 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "w"}, r"line 3, column 2 \(w\) has a gap"),
        ({"groups": "y"}, "is the target"),
        ({"weights": "w", "inputs": ["x", "w"]}, "is the weights"),
        ({"categories": "w", "inputs": "x"}, "which --inputs does not"),
    ],
)
def test_roles_that_cannot_be(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("x,w,y\n1.5,1,2\n2.5,,3\n", mixed=True, **options)


@pytest.mark.parametrize(
    "codes",
    [["2.1", "2.10", "2.2"], ["1E3", "1000", "5"], ["9007199254740992", "9007199254740993", "1"]],
)
def test_class_codes_that_look_like_numbers_stay_as_written(read, codes):
    text = "x,y\n" + "".join(f"0.{i},{code}\n" for i, code in enumerate(codes))
    assert read(text, task="classification").y.tolist() == codes


def test_two_spellings_of_a_whole_number_are_one_class(read):
    assert read("x,y\n0.5,1\n0.7,1.0\n0.1,2\n", task="classification").y.tolist() == [1, 1, 2]


def test_fortran_leaves_out_the_e_of_a_long_exponent(read):
    table = read("x y\n0.4312-107 1\n-1.2500+101 2\n.95-131 3\n0.15Q+02 4\n")
    assert table.x[:, 0].tolist() == [0.4312e-107, -1.25e101, 0.95e-131, 15]


@pytest.mark.parametrize(
    "labels",
    [["'90s", "dogs'", "o'clock"], ["'tis", "a", "b"], ["'Allo 'Allo", "'quoted'", "5' 2"]],
)
def test_apostrophes_are_no_quotes(read, labels):
    text = "x,y,z\n" + "".join(f"{i}.5,{label},the dogs'\n" for i, label in enumerate(labels))
    assert read(text).y.tolist() == labels


def test_single_quotes_around_whole_cells_are_quotes(read):
    assert read("x,y\n3,'a, b'\n4,'it\\'s'\n5,c\n").y.tolist() == ["a, b", "it's", "c"]


@pytest.mark.parametrize(
    ("name", "target", "rows", "inputs"),
    [("titanic.csv", "survived", 891, 14), ("breast-cancer.csv", -1, 286, 9)],
)
def test_real_tables(real_data, name, target, rows, inputs):
    table = read_table(real_data / "tables" / name, target=target, mixed=True)
    assert (len(table.y), len(table.inputs)) == (rows, inputs)
