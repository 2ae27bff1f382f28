import csv
import io

import numpy as np
import pytest

import refnet
from refnet.cli import main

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
