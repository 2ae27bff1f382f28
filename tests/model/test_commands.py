import csv
import io
import re
import tracemalloc
from contextlib import nullcontext

import numpy as np
import pytest

import refnet
from refnet.cli import main
from refnet.cli.options import parse_activation
from refnet.data.table import delimited, lines, source

X = np.random.default_rng(0).normal(size=(40, 2)).round(3)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(name, *rows):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def fit(y, header=("a", "b", "goal")):
    write("train.csv", *[header] * bool(header), *([*x, v] for x, v in zip(X, y, strict=True)))
    assert main(["fit", "train.csv", "--target", "3", "--epochs", "60"]) == 0
    return refnet.load("model.npz")


def predict(capsys, *rows):
    write("new.csv", *rows)
    capsys.readouterr()
    assert main(["predict", "model.npz", "new.csv"]) == 0
    out, err = capsys.readouterr()
    return list(csv.reader(io.StringIO(out))), err


def test_columns_are_matched_by_name_and_every_row_is_kept(folder, capsys):
    model = fit(X[:, 0] - 2 * X[:, 1])
    rows, _ = predict(capsys, ["note", "b", "a"], ["p", 1, 0.5], ["q", "?", 1], ["r", -1, 0])
    assert rows[0] == ["row", "predicted goal"]
    assert [row[0] for row in rows[1:]] == ["1", "2", "3"]
    expected = model.predict([[0.5, 1], [1, X[:, 1].mean()], [0, -1]])
    assert [float(row[1]) for row in rows[1:]] == pytest.approx(expected)


def test_a_file_without_a_header(folder, capsys):
    model = fit(X[:, 0] - 2 * X[:, 1], header=())
    for line in ([0.5, 1.5], [0.5, 1.5, 9.5]):
        rows, _ = predict(capsys, line, line)
        assert float(rows[1][1]) == pytest.approx(model.predict([[0.5, 1.5]])[0])


def test_labels_stay_text_in_a_spreadsheet(folder, capsys):
    fit(np.where(X[:, 0] > 0, "=1+1", 'low, "very"'), header=("a", "b", "@goal"))
    rows, _ = predict(capsys, ["a", "b"], [2, 0], [-2, 0], [2, ""])
    assert rows[0] == ["row", "predicted @goal", "p(=1+1)", 'p(low, "very")']
    assert [row[1] for row in rows[1:]] == ["'=1+1", 'low, "very"', "'=1+1"]
    assert float(rows[1][2]) > 0.9

    assert main(["predict", "model.npz", "new.csv", "--out", "out.csv"]) == 0
    assert list(csv.reader((folder / "out.csv").read_text().splitlines())) == rows


def test_numeric_labels_stay_numbers(folder, capsys):
    fit(np.where(X[:, 0] > 0, 1, -1))
    rows, _ = predict(capsys, ["a", "b"], [2, 0], [-2, 0])
    assert [row[1] for row in rows[1:]] == ["1", "-1"]


def test_the_projection_solver(folder):
    x = np.linspace(0, 6, 80)
    write("wave.csv", ["x", "y"], *zip(x, np.sin(x), strict=True))
    assert main(["fit", "wave.csv", "--target", "y", "--solver", "projection"]) == 0
    assert refnet.load("model.npz").predict([1.0, 4.0]) == pytest.approx(np.sin([1, 4]), abs=1e-3)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit train.csv --target goal --out train.csv", "overwrite"),
        ("fit train.csv --target goal --out nowhere/m.npz", "cannot write"),
        ("predict model.npz train.csv --out ./train.csv", "overwrite"),
        ("predict model.npz train.csv --out model.npz", "overwrite"),
        ("predict train.csv model.npz", "not a refnet model"),
        ("predict bare.npz train.csv", "bare network"),
        ("predict model.npz other.csv", "'b'"),
    ],
)
def test_mistakes_get_a_message_and_lose_nothing(command, message, folder, capsys):
    fit(X[:, 0])
    refnet.save(refnet.mlp([2, 1], "relu"), "bare.npz")
    write("other.csv", ["a", "c"], [1, 2])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def mixed_rows(site=str, gap=""):
    yield ["id", "site", "zone", "a", "w", "lot", "goal"]
    for i, (a, b) in enumerate(X):
        name, zone = ["north", "south", None][i % 3], [10, 30, 20, 40][i % 4]
        goal = b / 10 + 5 * (name == "south") + 3 * (zone == 20)
        yield [i, site(name) if name else gap, zone, a if i % 7 else gap, 1 + i % 2, i // 4, goal]


def fit_mixed(**saved_as):
    write("train.csv", *mixed_rows(**saved_as))
    flags = "--target goal --categories zone --weights w --groups lot --epochs 100"
    assert main(["fit", "train.csv", *flags.split()]) == 0
    return refnet.load("model.npz")


def test_categories_gaps_weights_and_groups(folder, capsys):
    model = fit_mixed()
    said = capsys.readouterr().out
    assert model.inputs == ("site", "zone", "a")
    assert said.count("site (3), zone (4)") == said.count("flagged: a") == 1
    new = [["a", "zone", "site"], ["", "20.0", " SOUTH"], [0, 30, "north"], [0, 99, "west"]]
    rows, _ = predict(capsys, *new)
    found = [float(row[1]) for row in rows[1:]]
    assert found[:2] == pytest.approx([8, 0], abs=0.7)
    assert 0 < found[2] < 8


@pytest.mark.parametrize("saved_as", [{"site": str.upper}, {"site": " {} ".format}, {"gap": "N/A"}])
def test_a_table_saved_another_way_gives_the_same_model(saved_as, folder):
    clean, other = fit_mixed(), fit_mixed(**saved_as)
    np.testing.assert_equal(other.network.params, clean.network.params)


SERF = """
import numpy as np, refnet

class {name}(refnet.Activation):
    gain = refnet.Parameter(1.0)
    def value(self, x): return self.gain * np.sin(x)
    def slope(self, x): return self.gain * np.cos(x)
    def d_gain(self, x): return np.sin(x)
"""


@pytest.mark.parametrize("name", ["Wave", "Mish", "Softsign"])
def test_a_class_of_ones_own_is_trained_saved_and_asked_for(name, folder, capsys):
    (folder / f"my{name}.py").write_text(SERF.format(name=name))
    write("t.csv", ["a", "b"], *X)
    own = ["--activation", f"my{name}.py:{name}"]
    flags = "--target b --train gain --epochs 20 --holdout 0 --backend numpy"
    assert main(["fit", "t.csv", *flags.split(), *own]) == 0
    with np.load("model.npz") as arrays:
        assert np.ptp(arrays["gain0"]) > 0
    assert main(["predict", "model.npz", "t.csv"]) == 2
    assert f"--activation FILE.py:{name}" in capsys.readouterr().err
    assert main(["predict", "model.npz", "t.csv", "--activation", "mish"]) == 2
    assert main(["predict", "model.npz", "t.csv", *own]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 41


def test_truth_values_from_python_are_found_again_in_a_file(folder, capsys):
    model = refnet.fit({"a": X[:, 0], "on": X[:, 1] > 0}, X.sum(axis=1), epochs=20)
    refnet.save(model, "model.npz")
    rows, _ = predict(capsys, ["on", "a"], ["TRUE", 1], ["False", 1], ["NA", 1])
    expected = model.predict({"a": [1] * 3, "on": [True, False, None]})
    assert [float(row[1]) for row in rows[1:]] == pytest.approx(expected)
    with pytest.raises(ValueError, match="row 1 of 'a': 'true'"):
        model.predict({"a": [1.5, "true"], "on": [True, True]})


def test_no_cell_of_a_column_that_is_left_out_is_stored(folder):
    rows = ([f"zq{i % 20}@example.org", f"Zq Name{i}", *x] for i, x in enumerate(X))
    write("t.csv", ["mail", "name", "a", "b"], *rows)
    quick = "t.csv --target b --epochs 2 --hidden 2 --backend numpy"
    assert main(f"fit {quick} --out model.npz --report page".split()) == 0
    assert main(f"compare {quick} --activations relu --repeats 1 --workers 1".split()) == 0
    with np.load("model.npz") as arrays:
        texts = [arrays["header"].item(), *(p.read_text() for p in folder.glob("*/results.json"))]
    texts += [re.sub('src=".*?"', "", p.read_text()) for p in folder.glob("*/index.html")]
    assert len(texts) == 5 and all("mail" in text and "zq" not in text.lower() for text in texts)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit train.csv --target goal --epochs 2 --hidden 2 --backend numpy", "m.npz"),
        ("predict model.npz train.csv", "answers.csv"),
        ("plot relu", "plot.png"),
        ("plot relu", "plot.pdf"),
        ("vectors relu --dtype float16", "probes.csv"),
        ("watch --epochs 1 --backend numpy", "film.gif"),
    ],
)
def test_a_command_replaces_its_own_file_and_another_only_by_force(command, name, folder, capsys):
    fit(X[:, 0])
    words, mine = [*command.split(), "--out", name], folder / name
    with mine.open("wb") as file:
        np.savez(file, header=["measured"], voltage=X)
    before = mine.read_bytes()
    assert (main(words), mine.read_bytes()) == (2, before)
    assert "--force" in capsys.readouterr().err
    assert (main([*words, "--force"]), main(words)) == (0, 0)


def quick_model(x, y, **options):
    model = refnet.fit(x, y, hidden=3, epochs=3, learning_rates=0.1, backend="numpy", **options)
    refnet.save(model, "model.npz")
    return model


@pytest.mark.parametrize("odd", [["", "", ""], ["Median", 1, 2], ["Total", "", ""]])
@pytest.mark.parametrize("place", [0, 2, 3])
def test_every_row_has_its_answer(odd, place, folder, capsys):
    quick_model({"a": X[:, 0], "b": X[:, 1]}, X[:, 0])
    rows = [["Acorn", 0.5, 1], ["Birch", 1.5, 0], ["Cedar", -1, 0.25]]
    answers, _ = predict(capsys, ["shop", "a", "b"], *rows[:place], odd, *rows[place:])
    assert [row[0] for row in answers] == ["row", "1", "2", "3", "4"]


def test_new_rows_are_read_as_the_training_rows_were(folder, capsys):
    x = {
        "day": [f"{i % 28 + 1}/{i % 12 + 1}/2024" for i in range(40)],
        "cost": [f"{i + 1}.{i:03},50 €" for i in range(40)],
        "share": [f"{i}%" for i in range(40)],
    }
    model = quick_model(x, X[:, 0])
    expected = model.predict({"day": [np.datetime64("2024-02-01")], "cost": [1200], "share": [5]})
    answers, _ = predict(capsys, [*x], ["01/02/2024", "1.200 €", "5%"])
    assert float(answers[1][1]) == pytest.approx(expected[0])
    for row, cause in [(["45323", "3 €", "5%"], "not a date"), (["1/2/2024", "$3", "5"], "unit")]:
        write("new.csv", [*x], row)
        assert main(["predict", "model.npz", "new.csv"]) == 2
        assert cause in capsys.readouterr().err


def test_blocks_change_no_answer_and_repeat_no_notice(folder, capsys, monkeypatch):
    x = {"a": X[:, 0], "site": ["north", "south"] * 20}
    model = quick_model(x, {"u": X[:, 0], "v": X[:, 1]})
    new = {"a": np.tile([0.5, np.nan, 90, -0.5], 50), "site": ["north", "SOUTH"] * 100}
    write("new.csv", [*new], *zip(*new.values(), strict=True))
    monkeypatch.setattr(source, "BLOCK_ROWS", 30)
    monkeypatch.setattr(delimited, "SAMPLE_LINES", 5)
    capsys.readouterr()
    assert main(["predict", "model.npz", "new.csv", "--interval", "0.8"]) == 0
    out, err = capsys.readouterr()
    header, *rows = out.splitlines()
    assert header == "row,predicted u,low u,high u,predicted v,low v,high v,outside"
    columns = np.stack([model.predict(new), *model.interval(new, 0.8)], axis=2).reshape(200, 6)
    expected = np.column_stack([np.arange(200) + 1, columns, model.outside(new)])
    np.testing.assert_allclose(np.loadtxt(rows, delimiter=","), expected, rtol=1e-9)
    assert len(err.splitlines()) == 2 and "100 of 200 rows" in err and "rows 2, 3, 6, 7" in err


def test_the_memory_of_predict_does_not_grow_with_the_rows(folder, monkeypatch):
    quick_model({"a": X[:, 0], "b": X[:, 1]}, X[:, 0])
    monkeypatch.setattr(source, "BLOCK_ROWS", 500)
    monkeypatch.setattr(lines, "_CHUNK", 4096)
    peaks = []
    for count in (3000, 30_000):
        (folder / "new.csv").write_text("a,b\n" + "0.5,90.5\n" * count)
        tracemalloc.start()
        assert main(["predict", "model.npz", "new.csv", "--out", "out.csv"]) == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("formula", "loads"),
    [
        ("np.minimum(np.maximum(x, 0), 6) * self.gain", True),
        ("self.gain * np.clip(x, 0, 7)", False),
        ("self.gain * np.clip(x, 0, 6) * (x > 0.05)", False),
        ("self.gain**2 * np.clip(x, 0, 6)", False),
    ],
)
def test_an_edited_formula_loads_only_if_its_values_are_the_same(formula, loads, folder):
    def capped(formula):
        text = SERF.format(name="Capped").replace("self.gain * np.sin(x)", formula)
        (folder / "mine.py").write_text(text)
        return parse_activation("mine.py:Capped")

    f = capped("self.gain * np.clip(x, 0, 6)")
    refnet.save(refnet.mlp([1, 2, 1], f), "net.npz", activation=f)
    with nullcontext() if loads else pytest.raises(ValueError, match="another 'capped'"):
        assert refnet.load("net.npz", activation=capped(formula)).sizes == (1, 2, 1)
