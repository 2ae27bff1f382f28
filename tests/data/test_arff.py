"""ARFF is read as its header declares it."""

import numpy as np
import pytest

from refnet.model.dataset import make_dataset

HEAD = """% pumps
@relation 'pump tests'
@attribute site {1,2,NA,'a, b',"it's"}
@ATTRIBUTE "flow rate" REAL
@attribute seen date "dd/MM/yyyy HH:mm"
@attribute y{no,yes}

@data
"""
ROWS = {
    "commas": "1,0,'02/01/1970 12:00',no\nNA,007,?,yes\n'a, b',?,?,no\n'it\\'s',1.5,?,yes\n",
    "blanks and comments": (
        '1 0 "02/01/1970 12:00" no % first\n\nNA\t7\t?\tyes\n"a, b" , ? , ? , no\n"it\'s" 1.5 ? yes'
    ),
    "sparse": (
        "{2 '02/01/1970 12:00'}\n{0 NA, 1 7, 3 yes}\n{0 'a, b', 1 ?}\n{0 \"it's\",1 1.5,3 yes}"
    ),
}


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
def test_every_form_of_row_reads_alike(read, rows):
    table = read(HEAD + rows, mixed=True)
    nan = np.nan
    assert table.x["site"].tolist() == ["1", "NA", "a, b", "it's"]
    np.testing.assert_equal(table.x["flow rate"], [0, 7, nan, 1.5])
    np.testing.assert_equal(table.x["seen"], [1.5, nan, nan, nan])
    assert (table.y.tolist(), table.weights) == (["no", "yes", "no", "yes"], None)


def test_nominal_codes_stay_levels_in_any_choice_of_rows(read):
    head = "@relation r\n@attribute c {1,2,3}\n@attribute y {0.5,1.5}\n@data\n"
    table = read(head + "1,0.5\n2,1.5\n3,0.5\n" * 4, mixed=True)
    data = make_dataset({"c": table.x["c"][3:]}, table.y[3:])
    assert (data.levels, data.classes) == ({0: ("1", "2", "3")}, ("0.5", "1.5"))


def test_rows_have_weights(read):
    rows = "1,2,?,no,{2.5}\n2,3,?,yes\n{1 4},{3}\n"
    assert read(HEAD + rows, mixed=True).weights.tolist() == [2.5, 1, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "3,1,?,no", r"line 9, column 1 \(site\): '3' is not declared"),
        (HEAD + "1,1,no", "line 9 has 3 values"),
        (HEAD + "1,fast,?,no", "line 9, column 2.*'fast' is not a number"),
        (HEAD + "1,1,1970-01-01,no", "line 9, column 3"),
        (HEAD + "{7 1}", "line 9 is no sparse"),
        (HEAD, "no rows"),
        (HEAD.replace("REAL", "relational"), "line 4.*relational"),
        (HEAD.replace("@data", "1,1,?,no"), "line 8"),
    ],
)
def test_faults_name_their_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, mixed=True)
