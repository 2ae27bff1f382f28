"""One small table, saved in every way that people save it, must always read the same."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refnet import read_table
from refnet.data.table import delimited, lines, source

BODY = "1.5,2000.25,7\n-2.5,3100.5,4\n0.25,1200,9\n"
CLEAN = "a,b,y\n" + BODY
X, Y = [[1.5, 2000.25], [-2.5, 3100.5], [0.25, 1200]], [7, 4, 9]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.read_csv(io.StringIO(CLEAN))

SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces and tabs": CLEAN.replace(",", "  \t ").replace("\n", "\n  "),
    "aligned by tabs": "a\t\tb\ty\n1.5\t\t2000.25\t7\n-2.5\t3100.5\t4\n0.25\t1200\t\t\t9\n",
    "decimal commas": GERMAN,
    "decimal commas between spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": 'a,b,y\n"1,5","2000,25",7\n"-2,5","3100,5",4\n"0,25",1200,9\n',
    "thousands commas": 'a,b,y\n1.5,"2,000.25",7\n-2.5,"3,100.5",4\n0.25,"1,200",9\n',
    "thousands points": "a;b;y\n1,5;2.000,25;7\n-2,5;3.100,5;4\n0,25;1.200;9\n",
    "thousands spaces": "a;b;y\n1,5;2\xa0000,25;7\n-2,5;3\u202f100,5;4\n0,25;1 200;9\n",
    "exponents and signs": "a,b,y\n+1.5,2.00025D+03,7.\n−2.5,3.1005e3,4\n.25,1.2E3,9\n",
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR and no last line end": CLEAN.replace("\n", "\r").strip(),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "padded": CLEAN.replace(",", " , ").replace("a", ' "a" '),
    "comments": '# a 5" disk, "new\na,b,y\n# about y\n#9,9,9\n' + BODY + "# end\n",
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "prose": "Model: y of a\nb1 = 97 94\n\nData: " + CLEAN.replace(",", " "),
    "title": "Results for y, 2024\n\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "metadata": "Samples,3,\nRate,50,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "group names": "in,in,out\n" + CLEAN,
    "units": "a,b,y\nm,kg,s\n" + BODY,
    "units and dashes": "a,b,y\n-,$,-\n" + BODY,
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the data": "a,b,y\n" + BODY.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("4\n", "4,\n"),
    "repeated header": CLEAN.replace("4\n", "4\na,b,y\n"),
    "notes below": CLEAN + "\nSource: the lab,,\n(3 rows)\n",
    "total": "name,a,b,y\np,1.5,2000.25,7\nq,-2.5,3100.5,4\nr,0.25,1200,9\nTotal,-0.75,6300.75,20",
    "Markdown": "```\n|a|b|y|\n|--:|---|---|\n|1.5|2000.25|7|\n|-2.5|3100.5|4|\n|.25|1200|9|\n```",
    "pandas index": FRAME.set_axis([8, 2, 5]).to_csv(),
    "pandas index twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "R's write.table": '"a" "b" "y"\n"1" 1.5 2000.25 7\n"2" -2.5 3100.5 4\n"3" 0.25 1200 9\n',
    "a column called #": "#,a,b,y\n1,1.5,2000.25,7\n2,-2.5,3100.5,4\n3,0.25,1200,9\n",
    "ids": FRAME.assign(PatientID=[4, 4, 17], sample_id=[9, 2, 7]).to_csv(index=False),
    "text over lines": FRAME.assign(note=['a "b"\n# c\n\n1,2', "d;e", ""]).to_csv(index=False),
    "numbers in text": FRAME.assign(road="Route 66").to_csv(index=False, sep="\t"),
    "an empty column": FRAME.assign(unused=np.nan).to_csv(index=False),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_reads_like_the_clean_file(read, text):
    table = read(text, target="Y")
    assert (table.inputs, table.target, table.dropped_rows) == (("a", "b"), "y", 0)
    assert (table.x.tolist(), table.y.tolist()) == (X, Y)


@pytest.mark.parametrize("title", ["", "My data\n", "My data,,\n\n", "# three rows\n"])
@pytest.mark.parametrize("target", [3, "3", -1, "column 3"])
def test_without_a_header_columns_go_by_number(read, title, target):
    table = read(title + BODY, target)
    assert (table.inputs, table.target) == (("column 1", "column 2"), "column 3")
    assert (table.x.tolist(), table.y.tolist()) == (X, Y)


@pytest.mark.parametrize("name", ["clean", "title", "group names", "units", "padded title"])
def test_the_header_is_found_when_the_target_is_a_number(read, name):
    assert read(SAME_TABLE[name], target=3).columns == ("a", "b", "y")


def test_another_encoding_must_be_named(saved):
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        path = saved(CLEAN.replace("a", "größe"), encoding)
        assert read_table(path, target="y", encoding=encoding).inputs == ("größe", "b")
        with pytest.raises(ValueError, match=r"not utf-8 text.*--encoding"):
            read_table(path, target="y")


def test_rows_and_line_numbers_survive_batching(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_CELLS", 10)
    monkeypatch.setattr(delimited, "SAMPLE_LINES", 5)
    text = "x,y\n" + "".join(f"{i / 2},{i % 7}\n" for i in range(100))
    assert read(text + "the end\n").x[:, 0].tolist() == [i / 2 for i in range(100)]
    assert len(read(text, skip_footer=45).x) == 55
    with pytest.raises(ValueError, match="line 63, column 1"):
        read(text.replace("30.5", "oops"))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(lines.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 500 MB"):
        read_table(tmp_path / "huge.csv", target="y")


@settings(max_examples=150)
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 3), min_size=1, max_size=6),
    marks=st.sampled_from([",.", ",,", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    digits=st.sampled_from([None, "%g", "%.3f", "%.0f", "%e"]),
)
def test_what_pandas_writes_is_read_exactly_or_refused_with_a_flag(
    tmp_path_factory, rows, marks, digits
):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    style = {"sep": marks[0], "decimal": marks[1]}
    frame = pd.DataFrame(rows, columns=["a", "b", "y"])
    frame.to_csv(path, index=False, float_format=digits, **style)
    options = {"target": "y", "inputs": ["a", "b"], "skip_footer": 0}
    try:
        table = read_table(path, **options)
    except ValueError as error:
        assert "--decimal" in str(error)
        table = read_table(path, decimal=marks[1], **options)
    written = [[float((digits or "%r") % value) for value in row] for row in rows]
    assert np.column_stack([table.x, table.y]).tolist() == written


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from([*'\n\n\n,,,;\t "#-.?', "1", "2", "2.5", "1,234", "y", "NA", "Total"])
    ),
    st.sampled_from(["y", 1, 2]),
    st.sampled_from([None, True, False]),
)
def test_any_text_gives_a_sound_table_or_a_message(tmp_path_factory, pieces, target, header):
    path = tmp_path_factory.getbasetemp() / "scrambled.csv"
    path.write_text("".join(pieces) + "\n3,4")
    try:
        table = read_table(path, target=target, header=header)
    except ValueError as error:
        assert str(error).startswith(str(path))
    else:
        assert np.isfinite(table.x).all()
        assert table.x.shape == (len(table.y), len(table.inputs))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_tables(tmp_path, suffix, monkeypatch):
    FRAME.to_csv(path := tmp_path / f"t.csv.{suffix}", index=False)
    assert read_table(path, target="y").x.tolist() == X
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"cannot be unpacked as .{suffix}"):
        read_table(path, target="y")
    pd.concat([FRAME] * 1000).to_csv(path, index=False)
    monkeypatch.setattr(lines, "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="over the limit"):
        read_table(path, target="y")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "odd", ["# 1,2,3", ",,", "", "---,---,---", "a,note,y", '9.5,"two\n3, lines",']
)
def test_an_odd_line_reads_alike_wherever_in_a_block_it_falls(read, monkeypatch, odd, quoting):
    monkeypatch.setattr(source, "BLOCK_ROWS", 25)
    monkeypatch.setattr(delimited, "SAMPLE_LINES", 5)
    frame = pd.DataFrame({"a": np.arange(100) / 2, "note": "fine", "y": np.arange(100) % 7})
    rows = frame.to_csv(index=False, quoting=quoting).splitlines()
    for place in (29, 30, 54, 55, 70):
        table = read("\n".join([*rows[:place], odd, *rows[place:], "the end"]))
        assert table.x[:, 0].tolist() == frame.a.tolist()
        last = 103 + odd.count("\n")
        assert f"Left out line {last}: footer" in table.notices


@pytest.mark.parametrize(
    "note", ["1 Mill Lane\nNorthtown", "meters:\n12, 15\n14, 18", "a, b\nc, d", "day 1\n" * 1200]
)
def test_line_breaks_in_quoted_cells(read, note):
    frame = FRAME.assign(note=note)[["a", "note", "b", "y"]]
    assert read(frame.to_csv(index=False), mixed=True).y.tolist() == Y


def test_a_quoted_cell_may_be_longer_than_the_csv_module_allows_by_default(read):
    frame = FRAME.assign(note=["a, b " * 40_000, "c", "c"])
    assert read(frame.to_csv(index=False)).y.tolist() == Y
