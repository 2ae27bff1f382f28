import json

import numpy as np
import pytest

import refnet
from refnet.cli import main

SOURCE = """
import numpy as np
print("loading")
value = np.tanh
def slope(x): return 1 / np.cosh(x) ** 2
def textbook(x): return 1 - np.tanh(x) ** 2
def flipped(x): return -slope(x)
"""
FLOAT32 = ["mish", "--dtype", "float32"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)
    return tmp_path


@pytest.mark.parametrize(
    ("grad", "flags", "verdict", "status"),
    [
        ("slope", ["--strict"], "accurate", 0),
        ("textbook", [], "imprecise", 0),
        ("textbook", ["--strict"], "imprecise", 1),
        ("textbook", ["--strict", "--domain=-1,1"], "accurate", 0),
        ("flipped", [], "wrong", 1),
    ],
)
def test_exit_status(grad, flags, verdict, status, capsys):
    command = ["check", "tanh", "mine.py:value", "--grad", f"mine.py:{grad}", "--json", *flags]
    assert main(command) == status
    assert json.loads(capsys.readouterr().out)["verdict"] == verdict


def test_a_module_and_a_plot(folder):
    assert main(["check", "sigmoid", "scipy.special:expit", "--plot", "errors.png"]) == 0
    assert (folder / "errors.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to check"),
        (["mine.py"], "MODULE:NAME"),
        (["absent.py:f"], "no file absent.py"),
        (["absent:f"], "cannot import absent"),
        (["mine.py:absent"], "has no 'absent'"),
        (["numpy:pi"], "not a function"),
        (["mine.py:value", "--grad2"], "no autodiff"),
        (["mine.py:value", "--results", "r.csv"], "not both"),
        (["mine.py:value", "--plot", "mine.py"], "must end in"),
    ],
)
def test_bad_usage(arguments, message, capsys):
    assert main(["check", "tanh", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
def test_vectors_round_trip_exactly(dtype):
    settings = ["b-tanh:theta=0.1", "--dtype", dtype]
    for name in ("v.csv", "v.npz"):
        assert main(["vectors", *settings, "-o", name]) == 0
    text = np.loadtxt("v.csv", delimiter=",", skiprows=1)
    with np.load("v.npz") as binary:
        assert list(binary) == ["x", "value", "grad", "grad2", "grad_theta"]
        np.testing.assert_array_equal(text, np.column_stack(list(binary.values())))
    np.testing.assert_array_equal(
        text[:, 2], refnet.activation("b-tanh", theta=0.1).grad(text[:, 0])
    )
    assert main(["check", *settings, "--results", "v.npz", "--strict"]) == 0


@pytest.fixture
def rows():
    """The x and slope that a right float32 program would print, in another order."""
    main(["vectors", *FLOAT32, "-o", "v.npz"])
    with np.load("v.npz") as vectors:
        x = vectors["x"][::-1]
    return np.column_stack([x, refnet.activation("mish").grad(x)]).tolist()


def judge(folder, lines):
    (folder / "r.csv").write_text("\n".join(lines), encoding="utf-8")
    return main(["check", *FLOAT32, "--results", "r.csv", "--strict"])


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("x,grad", lambda x, y: f"{x:.9g},{y:.9g}".replace("nan", "-nan(ind)")),
        ("x grad", lambda x, y: f"{x.hex()} {y.hex()}"),
        ("\ufeffMy run\r\n\r\nX;Grad", lambda x, y: f"{x:.9g};{y:.9g}\r".replace(".", ",")),
    ],
)
def test_results_as_programs_print_them(folder, rows, header, line, capsys):
    assert judge(folder, [header, *(line(*row) for row in rows)]) == 0
    assert judge(folder, [header, *(line(x, 2 * y) for x, y in rows)]) == 1
    assert "factor of 2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[: len(lines) // 2], "lacks"),
        (lambda lines: [line for line in lines if not line.startswith("3.0,")], "lacks 1 of"),
        (lambda lines: lines[1:], "no header"),
        (lambda lines: ["x,slope", *lines[1:]], "it has x, slope"),
        (lambda lines: [*lines[:5000], "1.5,", *lines[5000:]], "line 5001, column 2"),
    ],
)
def test_incomplete_results_get_no_verdict(folder, rows, change, message, capsys):
    assert judge(folder, change(["x,grad", *(f"{x},{y}" for x, y in rows)])) == 2
    assert message in capsys.readouterr().err


def test_results_redirected_by_powershell(folder, rows, capsys):
    text = "\r\n".join(["x,grad", *(f"{x},{y}" for x, y in rows)])
    (folder / "r.csv").write_bytes(text.encode("utf-16"))
    assert main(["check", *FLOAT32, "--results", "r.csv"]) == 2
    assert "--encoding" in capsys.readouterr().err
    assert main(["check", *FLOAT32, "--results", "r.csv", "--encoding", "utf-16"]) == 0


def test_the_flag_that_an_error_names_is_there(folder, rows, capsys):
    assert judge(folder, ["x,grad", *(f"{x},{y}" for x, y in rows), "1,2,3"]) == 2
    assert "--skip-footer" in capsys.readouterr().err
    assert main(["check", *FLOAT32, "--results", "r.csv", "--skip-footer", "1"]) == 0


def test_bad_archives(folder, capsys):
    np.savez("short.npz", x=np.zeros(3), value=np.zeros(2))
    (folder / "text.npz").write_text("x,value")
    for name, message in [("short.npz", "for each x"), ("text.npz", "not a .npz")]:
        assert main(["check", "mish", "--results", name]) == 2
        assert message in capsys.readouterr().err
