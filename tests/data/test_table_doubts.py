"""What could be misread is refused with its place and a flag, and that flag settles it."""

import pytest

from refnet.data.table.options import Options

LABELLED = "".join(f"{i / 4},{i % 5 + 0.5},{'ab'[i % 2]}\n" for i in range(12))

# The text, the target, the message, the keywords that settle it, and the y that results.
DOUBTS = {
    "stray word": (
        "x,y\n1,2\nlow,5\n4,1\n", "y",
        r"line 3, column 1 \(x\): 'low' is not a number.*--missing", {"missing": "low"}, [2, 1],
    ),
    "stray word in the target": (
        "x,y\n1,2\n3,oops\n4,1\n", "y",
        r"line 3, column 2 \(y\).*--missing", {"missing": ["oops"]}, [2, 1],
    ),
    "labels that are mostly numbers": (
        "x,y\n1,3+\n3,2\n4,1\n", "y",
        "line 2, column 2.*--task classification", {"task": "classification"}, ["3+", "2", "1"],
    ),
    "spreadsheet error": (
        "x,y\n1,2\n#DIV/0!,5\n4,1\n", "y", "line 3, column 1", {"missing": "#DIV/0!"}, [2, 1],
    ),
    "underscore": ("x,y\n1,2\n1_0,5\n4,1\n", "y", "line 3, column 1", {"missing": "1_0"}, [2, 1]),
    "infinity": (
        "x,y\n1,2\n3,-inf\n", "y", "line 3, column 2.*not finite", {"missing": "-inf"}, [2],
    ),
    "overflow": ("x,y\n1,2\n3,1e999\n", "y", "not finite", {"missing": "1e999"}, [2]),
    "1,234": (
        'x,y\n0.5,"1,234"\n2,950\n', "y",
        "line 2, column 2.*--decimal comma.*--decimal point", {"decimal": "point"}, [1234, 950],
    ),
    "1.234 between semicolons": (
        "x;y\n1;1.234\n2;2.517\n", "y", "line 2, column 2.*--decimal", {"decimal": "."},
        [1.234, 2.517],
    ),
    "1.234 beside decimal commas": (
        "x;y\n1,5;1.234\n2;950\n", "y", "--decimal", {"decimal": "comma"}, [1234, 950],
    ),
    "1.200 beside whole numbers": (
        "x\ty\n1\t1.200\n2\t950\n", "y", "--decimal", {"decimal": "comma"}, [1200, 950],
    ),
    "two decimal marks": (
        "x;z;y\n1.5;7;2\n2,5;3;4\n", "y",
        "line 3, column 1.*another decimal mark.*line 2", {"inputs": "z"}, [2, 4],
    ),
    "NA as a label": (
        "x,y\n1,EU\n3,NA\n", "y", "line 3, column 2.*--missing ''", {"missing": ""}, ["EU", "NA"],
    ),
    "NA as a gap": ("x,y\n1,EU\n3,NA\n", "y", "--missing NA", {"missing": "NA"}, ["EU"]),
    "pandas' numbered columns": (
        "0,1,2\n1.5,2.5,3\n", -1, "line 1.*--no-header or --header", {"header": True}, [3],
    ),
    "numbered columns below a title": (
        "Title,,\n0,1,2\n1.5,2.5,3\n", -1, "line 2.*--header", {"header": True}, [3],
    ),
    "numbered columns and an index": (
        ",0,1\n0,1,2\n1,2,3\n", -1, "--header", {"header": True}, [2, 3],
    ),
    "years": ("name,2019,2023\na,1.5,2.5\n", "2023", "years.*--header", {"header": True}, [2.5]),
    "wavelengths": (
        "400.5,411.2\n" + "0.1,0.4\n0.3,0.2\n" * 5, 2, "far from.*--header", {"header": True},
        [0.4, 0.2] * 5,
    ),
    "one name among numbers": (
        "1.5,0.5,kind\n" + LABELLED, 3, "'kind' in column 3.*--header", {"header": True},
        ["a", "b"] * 6,
    ),
    "data that counts": ("0,1\n0.5,0.8\n", 2, "--no-header", {"header": False}, [1, 0.8]),
    "prose": (
        "The data follow\n1.5 1\n2.5 2\n", 1, "line 1 has 3 cells.*--skip-rows 1", {"skip_rows": 1},
        [1.5, 2.5],
    ),
    "sums": (
        "x,y\n1,2\n3,4\n5,1\n2,2\n11,9\n", "y",
        "line 6.*--skip-footer 1", {"skip_footer": 1}, [2, 4, 1, 2],
    ),
    "not sums": (
        "x,y\n1,2\n3,4\n5,1\n2,2\n11,9\n", "y", "--skip-footer 0", {"skip_footer": 0},
        [2, 4, 1, 2, 9],
    ),
    "a note with a year": (
        "x,y\n1,2\n3,5\nSmith, 1996\n", "y", "line 4.*--skip-footer", {"skip_footer": 1}, [2, 5],
    ),
    "a file cut short": (
        "x,z,y\n1,2,7\n3,5,1\n4,", "y", "line 4 has 2 cells", {"skip_footer": 1}, [7, 1],
    ),
    "a row that starts with #": (
        "n,x,y\na,1,2\n#7,3,5\n", "y", "line 3, column 1.*--comment", {"comment": ""}, [2, 5],
    ),
    "a name twice": ("x,y,y\n1,2,7\n", "y", "line 1.*columns 2, 3.*--target", {"target": 3}, [7]),
    "a day or a month": (
        "x,y\n01/02/2024,5\n03/04/2024,6\n", "y",
        r"line 2, column 1.*1 February 2024 \(--dates day-first\) or 2 January 2024",
        {"dates": "day-first"}, [5, 6],
    ),
    "two stray quotes": (
        'x,n,y\n1,a,2\n2,"b,3\n3,c,4\n4,5",5\n', "y", "line 3.*line 5.*--quote none",
        {"quote": "none", "inputs": "x"}, [2, 3, 4, 5],
    ),
    "rows within a cell": (
        'x,n,y\n1,a,2\n2,"b,3\n3,c,4\n4,5",5\n', "y", "--quote double",
        {"quote": "double", "inputs": "x"}, [2, 5],
    ),
    "nothing but ids": ("id,y\n4,1\n9,2\n", "y", "is left.*--inputs", {"inputs": 1}, [1, 2]),
}  # fmt: skip


@pytest.mark.parametrize(("text", "target", "message", "flags", "y"), DOUBTS.values(), ids=DOUBTS)
def test_refused_until_a_flag_settles_it(read, text, target, message, flags, y):
    with pytest.raises(ValueError, match=message):
        read(text, target)
    assert read(text, **{"target": target, **flags}).y.tolist() == y


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "it is empty"),
        ("x,y\n", {}, "no rows of numbers"),
        ("x,y\n1,2\n", {"skip_rows": 5}, "--skip-rows"),
        ("x,y\n1,2\n", {"skip_footer": 5}, "no rows of data"),
        ("x,y\n1,?\nNA,2\n", {}, "every row has a missing value"),
        ("x,z\n1,2\n", {}, "no column 'y' among x, z"),
        ("# y is yield\na b yield\n1 2 3\n", {}, "no column 'y' among a, b, yield"),
        ("x,y\n1,2\n", {"target": 0}, "from 1 to 2"),
        ("x,y\n1,2\n", {"inputs": ["x", "y"]}, "is the target"),
        ("x,y\n1,2\n", {"inputs": ["x", 1]}, "twice"),
        ("x,y\n1,2\n", {"inputs": []}, "names no column"),
        ("x,y\na,2\n", {"inputs": ["x"]}, "line 2, column 1"),
        ("x,y\n1,a\n", {"task": "regression"}, "line 2, column 2"),
        ("x,y\n1.5,2\n", {"decimal": "comma"}, "check --decimal"),
        ("x,y\n1,2\n", {"encoding": "klingon"}, "unknown --encoding"),
        ("x,y\n1,2\n1,234,2\n3,4\n", {}, "line 3 has 3 cells"),
        ("x,y\n1,234,2\n2,500,3\n", {}, "line 1 has 2 cells"),
        ("x,y,z\n1,2,\n1,234,2,\n3,4,5\n", {}, "line 3 has 4 cells"),
        ("x z y\n1 2 3\n4   6\n7 8 9\n", {}, "line 3 has 2 cells"),
        ('x,y,n\n1,2,"a\n3,4,b\n5,6,"c"\n', {}, "line 2 has a quoted cell that does not end"),
        ("x,y\n" + "".join(f"0.{i},2020-01-1{i}\n" for i in range(10)), {}, "hardly any value"),
    ],
)
def test_faults_name_their_cause(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    "options",
    [{"delimiter": "::"}, {"decimal": ";"}, {"header": 0}, {"skip_rows": -1}, {"skip_footer": 1.5}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options)).replace("_", "-")):
        Options(**options)
