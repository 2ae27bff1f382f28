"""Which columns and rows are used, what the user is told, and finding them again to predict."""

import argparse

import numpy as np
import pytest

from refnet import read_table
from refnet.cli.table_options import add_table_arguments, read_table_from

NAN = np.nan


def test_missing_values_drop_rows_only_in_the_columns_used(read):
    table = read("x,note,y\n1,,2\n,a,3\n?,b,4\n5,c,NA\n-999.0,d,6\n7,?,8\n", missing=[-999])
    assert (table.x.tolist(), table.y.tolist(), table.dropped_rows) == ([[1], [7]], [2, 8], 4)
    assert table.summary().splitlines() == [
        "Read 2 of 6 rows from table.csv (separated by commas, names on line 1)",
        "Target: y (numbers from 2 to 8)",
        "Inputs (1): x",
        "Left out note: text",
        "Left out 4 rows with a missing value: 3 in x (first on line 3), 1 in y (first on line 5)",
    ]


def test_every_line_passed_over_is_reported(read):
    assert read("Title\nx,y\n(m),(s)\n1,2\n# pause\n3,5\nTotal,7\n").notices == (
        "Left out line 1: title",
        "Left out line 3: units",
        "Left out line 5: comment",
        "Left out line 7: footer",
    )


@pytest.mark.parametrize(
    "labels", [["01", "02", "10"], ["None", "Mild", "Na"], ["+", "-", "+"], ["y", "n", "y"]]
)
def test_labels_stay_as_written(read, labels):
    text = "x,y\n" + "".join(f"0.{i},{label}\n" for i, label in enumerate(labels))
    assert read(text).y.tolist() == labels


def test_padded_numbers_are_numbers_in_a_regression(read):
    assert read("x,y\n1,07\n2,12\n", task="regression").y.tolist() == [7, 12]


def test_labels_that_look_alike(read):
    assert len(set(read("x,y\n1,caf\xe9\n2,cafe\u0301\n3,NA\n").y)) == 1
    assert read("x,y\n1,cat\n2,Cat\n3,cat\n4,dog\n").y.tolist() == ["cat", "cat", "cat", "dog"]


def test_a_column_that_counts_upward_is_left_out_only_by_its_name(read):
    body = "".join(f"{i},{i % 3},{i % 2}\n" for i in range(1, 9))
    for name in ("dose", "x", "year", "n"):
        assert read(f"{name},z,y\n{body}").inputs == (name, "z")
    for name in ("", "index", "No.", "S.No", "id", "row number"):
        assert read(f"{name},z,y\n{body}").inputs == ("z",)
    assert read(f"id,z,y\n{body}", inputs=["z", "ID"]).inputs == ("z", "id")
    with pytest.raises(ValueError, match=r"column 1 counts upward.*--inputs"):
        read(body, target=3)


def test_measurements_are_not_mistaken_for_ids(read):
    rows = "".join(f"{2000 + i},{i % 2},{i}.5,{50000 + 7 * i},{i % 3},1\n" for i in range(8))
    table = read("year,NO,ID,price,acid,y\n" + rows)
    assert table.inputs == ("year", "NO", "ID", "price", "acid")


def test_names_that_recur_or_differ_only_in_case(read):
    assert read("x,x,y\n1,2,3\n").inputs == ("x (column 1)", "x (column 2)")
    assert read("Y,y\n1,2\n").y.tolist() == [2]
    assert read("a,b,c,d,y\n1,2,3,4,5\n", inputs=["2-4"]).inputs == ("b", "c", "d")


@pytest.mark.parametrize(
    ("name", "options", "shape", "dropped", "classes"),
    [
        ("glass.csv", {"target": "type"}, (214, 9), 0, 6),
        ("iris.csv", {"target": "class"}, (150, 4), 0, 3),
        ("mcycle.csv", {"target": "accel"}, (133, 1), 0, None),
        ("winequality-red.csv", {"target": "quality"}, (1599, 11), 0, 6),
        ("auto-mpg.data", {"target": "mpg"}, (392, 7), 6, None),
        ("breast-cancer-wisconsin.data", {"target": 11}, (683, 9), 16, 2),
        ("Gauss1.dat", {"target": 1, "skip_rows": 60}, (250, 1), 0, None),
    ],
)
def test_real_tables(real_data, name, options, shape, dropped, classes):
    table = read_table(real_data / "tables" / name, **options)
    assert (table.x.shape, table.dropped_rows) == (shape, dropped)
    assert classes in (None, len(set(table.y)))


@pytest.mark.parametrize("target", ["y", 1])
def test_sixty_lines_of_prose_above_a_real_table(real_data, target):
    table = read_table(real_data / "tables/Gauss1.dat", target=target)
    assert (table.inputs, table.y[0]) == (("x",), 97.62227)
    assert table.x[:, 0].tolist() == list(range(1, 251))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y;B;extra;A\nu;2,5;x;1\nv;?;x;3\n", [[1, 2.5], [3, NAN]]),
        ("a,b\n,\n1,2\n\n \n,\n3,5\n,\n", [[NAN, NAN], [1, 2], [NAN, NAN], [3, 5], [NAN, NAN]]),
        ("7,1.5,2,u\n8,3,5,v\n", [[1.5, 2], [3, 5]]),
        ("7,1.5,2\n8,3,5\n", [[1.5, 2], [3, 5]]),
        ("1.5,2\n", [[1.5, 2]]),
    ],
    ids=["by name", "empty rows", "as fitted", "without the target", "inputs alone"],
)
def test_prediction_finds_the_inputs_and_keeps_every_row(new_rows, text, expected):
    x = new_rows(text, ["a", "b"], columns=["id", "a", "b", "y"], targets=["y"])
    np.testing.assert_array_equal(x, expected)


def test_the_models_names_show_the_delimiter_of_a_single_row(new_rows):
    assert new_rows("a\tb\tnote\n\t2\tsize 4 5 6 7\n", ["b"]).tolist() == [[2]]
    np.testing.assert_array_equal(new_rows("\ta\n106\t\n", ["a"]), [[NAN]])


def test_a_blank_line_in_a_single_column_is_a_missing_value(new_rows):
    x = new_rows('x\n1.5\n\n""\n2\n\n', ["x"])
    np.testing.assert_array_equal(x, [[1.5], [NAN], [NAN], [2]])
    x = new_rows("x\n1,5\n2,5\n", ["x"])
    np.testing.assert_array_equal(x, [[1.5], [2.5]])


def test_a_model_fitted_without_a_header_follows_its_columns_when_the_target_is_gone(
    read, new_rows
):
    table = read("5,1.5,2.5,a\n4,3.5,0.5,b\n", target=1)
    fitted = {"columns": table.columns, "targets": table.targets}
    for text in ("1.5,2.5,7\n", "p,q,r\n1.5,2.5,7\n"):
        assert new_rows(text, table.inputs, **fitted).tolist() == [[1.5, 2.5]]


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("a,c\n1,2\n", ["a", "b"], "no column 'b'.*--inputs"),
        ("X,z\n1,2\n", ["X", "x"], "no column 'x'"),
        ("a,a,b\n1,2,3\n", ["a", "b"], "columns 1, 2"),
        ("1.5,2,3\n", ["a", "b"], "3 columns.*--inputs"),
        ("a,b\n1,2\n3,low\n", ["a", "b"], "line 3, column 2"),
    ],
)
def test_prediction_refuses_what_it_cannot_match(new_rows, text, names, message):
    with pytest.raises(ValueError, match=message):
        new_rows(text, names)


def parsed(arguments, **kind):
    parser = argparse.ArgumentParser()
    add_table_arguments(parser, **kind)
    return parser.parse_args(map(str, arguments))


def test_every_flag_reaches_the_reader(saved):
    path = saved("1;2\n1;2;3\n% é\n1.234;7;01\n2.500;x;02\n9;9;9\n", "cp1252")
    flags = (
        "--target 3 --inputs 2,1 --task regression --delimiter semicolon --decimal comma --header "
        "--skip-rows 1 --skip-footer 1 --comment % --missing x --missing z --encoding cp1252"
    )
    table = read_table_from(parsed([path, *flags.split()]))
    assert (table.x.tolist(), table.y.tolist()) == ([[7, 1234]], [1])


def test_an_optional_table_still_needs_a_target():
    assert parsed([], optional=True).table is None
    with pytest.raises(ValueError, match="--target"):
        read_table_from(parsed(["some.csv"], optional=True))


def test_predicting_with_renamed_columns_reports_skipped_lines(new_rows, capsys):
    x = new_rows('p,"q, r"\nm,kg\n1,2\n3,4\n', ["a", "b"], "--inputs", '"q, r",p')
    assert x.tolist() == [[2, 1], [4, 3]]
    assert capsys.readouterr() == ("", "Left out line 2: units\n")
