import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import refnet
from refnet.activations import Activation, registry
from refnet.approximation.products import ProductNetwork

# Files that refnet 0.1.0 wrote. Every later version must read them: never write them anew.
FORMAT_1 = Path(__file__).parent / "format-1"
ROWS = [[9, -3.2, 7], [12, -2.5, 8]]


def test_a_regression_of_format_1():
    model = refnet.load(FORMAT_1 / "regression.npz")
    assert (model.inputs, model.target) == (("length", "Δ température", "batch"), "yield")
    assert model.columns == (*model.inputs, "yield")
    assert model.predict(ROWS) == pytest.approx([-28.747889305515088, -29.677190193511667], 1e-12)


def test_a_classifier_of_format_1():
    model = refnet.load(FORMAT_1 / "classifier.npz")
    assert model.network.dtype == np.float32
    assert model.predict(ROWS).tolist() == ["short", "long"]
    assert model.probabilities(ROWS)[0] == pytest.approx([0.00027716, 0.038565, 0.961158], 1e-4)


def test_a_bare_network_of_format_1():
    net = refnet.load(FORMAT_1 / "network.npz")
    assert net.trained == ("theta0", "W1")
    assert net([-0.75, 0.25])[:, 0] == pytest.approx([0.706298828125, -0.4281412760416667], 1e-12)


@pytest.mark.parametrize("name", refnet.activation_names())
def test_every_activation_survives(name, tmp_path):
    net = refnet.mlp([2, 3, 2], name, output=name, seed=0)
    refnet.save(net, tmp_path / "no suffix")
    again = refnet.load(tmp_path / "no suffix")
    assert again.frozen == net.frozen
    assert np.array_equal(again([[0.3, -0.4]]), net([[0.3, -0.4]]))


def test_an_unfolded_network_keeps_the_power_of_each_unit(tmp_path):
    bell = refnet.activation("b-repu", q=np.array([1.5, 2.0, 3.25]))
    net = refnet.unfold(refnet.mlp([2, 3, 1], bell, seed=0))
    refnet.save(net, tmp_path / "m.npz")
    again = refnet.load(tmp_path / "m.npz")
    assert again.activations == net.activations
    assert np.array_equal(again([[0.3, -0.4]]), net([[0.3, -0.4]]))


@pytest.mark.parametrize("labels", [["=a", "ü\n"], [3, 2**62 + 1], [False, True], [0.5, 2.0]])
def test_a_model_survives_with_its_labels(labels, tmp_path):
    x = np.arange(12.0)
    model = refnet.fit(x, labels * 6, task="classification", epochs=2, backend="numpy")
    refnet.save(model, tmp_path / "m.npz")
    again = refnet.load(tmp_path / "m.npz")
    assert repr(again.classes) == repr(tuple(labels))
    assert again.training == model.training
    assert np.array_equal(again.probabilities(x), model.probabilities(x))


def test_an_activation_of_ones_own_must_be_registered(tmp_path, monkeypatch):
    class Sine(Activation):
        value, slope = staticmethod(np.sin), staticmethod(np.cos)

    net, path = refnet.mlp([1, 2, 1], Sine(), seed=0), tmp_path / "m.npz"
    with pytest.raises(ValueError, match=r"cannot save sine.*register"):
        refnet.save(net, path)
    with monkeypatch.context() as patch:
        patch.setitem(registry._classes, "sine", Sine)
        refnet.save(net, path)
        assert np.array_equal(refnet.load(path)([1.0]), net([1.0]))
    with pytest.raises(ValueError, match="'sine', which is not built in"):
        refnet.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(file, **arrays):
        file.write(b"half")
        raise OSError("no space")

    (tmp_path / "m.npz").write_bytes(b"old")
    monkeypatch.setattr(np, "savez", disk_full)
    with pytest.raises(OSError, match="no space"):
        refnet.save(refnet.mlp([1, 1], "relu"), tmp_path / "m.npz")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def edited(folder, header=None, **changes):
    with np.load(FORMAT_1 / "regression.npz") as file:
        arrays = dict(file)
    arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | (header or {}))
    np.savez(folder / "m.npz", **{k: v for k, v in (arrays | changes).items() if v is not None})
    return folder / "m.npz"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"format_version": 4}}, "format 4.*upgrade"),
        ({"header": {"format": "other"}}, "not a refnet model"),
        ({"header": {"table": {}}}, "lacks 'inputs'"),
        ({"W1": None}, "lacks 'W1'"),
        ({"W1": np.full((4, 1), np.nan)}, "NaN"),
        ({"W0": np.zeros((2, 4))}, "do not match"),
        ({"W0": np.array([{}], dtype=object)}, "damaged.*allow_pickle"),
        ({"y_spread": np.array([-1.0])}, "scaling of y"),
        ({"x_mean": np.zeros(2)}, "scaling of x"),
    ],
)
def test_a_newer_or_inconsistent_file_is_refused(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        refnet.load(edited(tmp_path, **changes))


def test_unknown_keys_and_arrays_are_ignored(tmp_path):
    model = refnet.load(edited(tmp_path, {"later": 1}, later=np.zeros(2)))
    assert model.target == "yield"


def test_damage_never_changes_a_prediction(tmp_path):
    sound, path = (FORMAT_1 / "regression.npz").read_bytes(), tmp_path / "m.npz"
    expected = refnet.load(FORMAT_1 / "regression.npz").predict(ROWS)
    for at in range(0, len(sound), 11):
        path.write_bytes(sound[:at])
        with pytest.raises(ValueError, match="damaged"):
            refnet.load(path)
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 0x55]) + sound[at + 1 :])
        try:
            model = refnet.load(path)
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            assert np.array_equal(model.predict(ROWS), expected)


def header_of(path):
    with np.load(path) as file:
        return json.loads(file["header"].item())


def own_class(name, shift=0.0):
    formulas = {"value": lambda _, x: np.logaddexp(0, x) + shift, "slope": lambda _, x: expit(x)}
    return type(name, (refnet.Hinge,), formulas)


def small(x, y=None, **options):
    return refnet.fit(
        x, np.sin(np.arange(40)) if y is None else y, epochs=2, backend="numpy", **options
    )


LINE = np.linspace(0, 1, 40)
MIXED = {"kind": list("abcd") * 10, "t": np.where(LINE < 0.1, np.nan, 9 ** (9 * LINE))}


@pytest.mark.parametrize(
    "make",
    [
        lambda: small(LINE),
        lambda: small(LINE, sample_weight=1 + LINE, groups=LINE > 0.5),
        lambda: refnet.mlp([1, 2, 1], "b-repu", train=["q"]),
        lambda: refnet.mlp([1, 2, 1], "repu", train=["q"]),
        lambda: small(LINE, activation="b-sigmoid", train=["beta"]),
        lambda: refnet.mlp([1, 2, 1], "squareplus"),
        lambda: small(list("ab") * 20),
        lambda: small(np.append(LINE[1:], np.nan)),
        lambda: small(np.append(LINE[1:], 1e6)),
    ],
)
def test_parameters_survive(make, tmp_path):
    thing = make()
    refnet.save(thing, tmp_path / "m.npz")
    again = refnet.load(tmp_path / "m.npz")
    nets = [getattr(each, "network", each) for each in (thing, again)]
    np.testing.assert_equal(nets[0].params, nets[1].params)
    assert nets[0].trained == nets[1].trained


def test_the_encoding_survives(tmp_path):
    model, new = small(MIXED), {"kind": ["a", "z", None], "t": [1e30, None, 2]}
    refnet.save(model, tmp_path / "m.npz")
    again = refnet.load(tmp_path / "m.npz")
    assert np.array_equal(again.predict(new), model.predict(new))
    assert again.summary() == model.summary()


def test_products_of_bells_survive(tmp_path):
    net = ProductNetwork.on_grid([[0, 1], [0, 1, 2]], refnet.activation("b-gelu"), [1, 2])
    net.params["W1"][1, 2] = 3
    refnet.save(net, tmp_path / "m.npz")
    assert refnet.load(tmp_path / "m.npz")([[0.5, 1]]) == net([[0.5, 1]]) != 0


@pytest.mark.parametrize("as_bell", [False, True])
@pytest.mark.parametrize("name", ["Mine", "Squareplus", "Mish"])
def test_a_users_class_is_never_taken_for_another(name, as_bell, tmp_path):
    own, path = own_class(name), tmp_path / "m.npz"
    net = refnet.mlp([1, 2, 1], refnet.bell(own()) if as_bell else own(), seed=0)
    refnet.save(net, path, activation=own)
    assert refnet.load(path, activation=own)([1.0]) == net([1.0])
    with pytest.raises(ValueError, match=f"activation={name}"):
        refnet.load(path)
    if not as_bell:
        with pytest.raises(ValueError, match="other values"):
            refnet.load(path, activation=own_class(name, shift=0.1))


def test_a_built_in_is_never_taken_for_a_users_class(tmp_path, monkeypatch):
    net, path = refnet.mlp([1, 2, 1], "squareplus", seed=0), tmp_path / "m.npz"
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))
    own = refnet.register(own_class("Squareplus"))
    refnet.save(net, path)
    assert refnet.load(path).activations == net.activations
    with pytest.raises(ValueError, match="does not use the given Squareplus"):
        refnet.load(path, activation=own)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda h, t, a: t.update(classes=["hi", "hi", "lo"]), "'hi' 2 times"),
        (lambda h, t, a: t.update(classes=["hi", "mid", "lo"]), "its 2 outputs"),
        (lambda h, t, a: t.update(classes="hl"), "not a list"),
        (lambda h, t, a: t.update(classes=["hi", None]), "labels of one kind"),
        (lambda h, t, a: t.update(inputs=["t", "t"]), "'t' 2 times"),
        (lambda h, t, a: t.update(inputs=["kind", "u"]), "'u' is not among its columns"),
        (lambda h, t, a: h["params"].remove("theta0"), "holds theta0"),
        (lambda h, t, a: h["params"].remove("beta0"), "holds beta0"),
        (lambda h, t, a: h["params"].remove("b1"), "holds b1"),
        (lambda h, t, a: h["activations"].pop(), "'W1'"),
        (lambda h, t, a: h["activations"][0].update(name="sigmoid", settings={}), "'theta0'"),
        (
            lambda h, t, a: h["activations"][1].update(
                name="sigmoid", settings={"beta": [1, 2, 3]}
            ),
            "3 of beta",
        ),
        (lambda h, t, a: h.update(table=None), "holds x_mean"),
        (lambda h, t, a: a.update(y_mean=np.zeros(1)), "holds y_mean"),
        (lambda h, t, a: t.pop("squashed"), "holds x_centre"),
        (lambda h, t, a: t["categories"]["kind"].pop(), "levels of kind"),
        (lambda h, t, a: t.update(flagged=[]), "features"),
        (lambda h, t, a: t.update(flagged=["kind"]), "'kind' twice"),
    ],
)
def test_a_header_that_disagrees_with_its_arrays_is_refused(edit, message, tmp_path):
    path = tmp_path / "m.npz"
    refnet.save(small(MIXED, ["hi", "lo"] * 20, activation="b-sigmoid", train="beta"), path)
    header, arrays = header_of(path), dict(np.load(path))
    edit(header, header["table"], arrays)
    np.savez(path, **arrays | {"header": json.dumps(header)})
    with pytest.raises(ValueError, match=message):
        refnet.load(path)
