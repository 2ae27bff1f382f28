import json

import numpy as np
import pytest

import refnet
from refnet.activations import Hinge, activation_names
from refnet.oracle.elementwise.probes import Domain, probes
from refnet.oracle.formats import FORMATS

TANH, MISH = refnet.activation("tanh"), refnet.activation("mish")
UNUSUAL = {"theta": 0.07, "q": 3.4, "beta": 7.3, "a": -1.3, "delta": 0.4, "b": 0.2, "c": 2.1}
UNUSUAL |= {"negative_slope": -0.3, "alpha": 2.7, "lambd": 0.8, "omega": 1.7}


def check_itself(f, **options):
    param_grads = {name: lambda x, name=name: f.grad(x, name) for name in f.params}
    return refnet.check(f, value=f, grad=f.grad, grad2=f.grad2, param_grads=param_grads, **options)


@pytest.mark.parametrize("name", activation_names())
def test_refnet_itself_is_accurate(name):
    f = refnet.activation(name)
    check_itself(f, dtype="float32").assert_accurate()
    f = f.with_params(**{key: UNUSUAL[key] for key in f.params})
    check_itself(f, dtype="float64").assert_accurate()
    refnet.check(f, value=f, dtype="float16").assert_accurate()


@pytest.mark.parametrize("name", ["tanh", "b-gelu"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_thousand_roundings_at_one_probe_are_wrong(name, dtype):
    f = refnet.activation(name)
    error = 1000 * np.finfo(dtype).eps
    report = refnet.check(f, value=lambda x: f(x) + error * (x == 0.75), dtype=dtype)
    assert report.verdict == "wrong"
    assert report.findings["value"].intervals == ((0.75, 0.75),)


def test_the_report_says_where_and_how():
    report = refnet.check("mish", value=MISH, grad=lambda x: MISH.grad(x) + 0.5 * (abs(x - 3) <= 1))
    assert (report.verdict, report.findings["value"].verdict) == ("wrong", "accurate")
    finding = report.findings["grad"]
    assert finding.intervals == ((2, 4),)
    assert finding.worst.got == finding.worst.expected + 0.5 == MISH.grad(finding.worst.x) + 0.5
    assert "where: [2, 4]" in str(report)
    assert "offset of 0.5" in str(report)
    document = json.loads(report.to_json())
    assert document["findings"]["grad"]["intervals"] == [[2, 4]]
    assert (document["verdict"], document["domain"]) == ("wrong", [-1e4, 1e4])
    lines = {line.get_label(): line for line in report.plot().get_lines()}
    assert (lines["wrong"].get_xdata().min(), lines["wrong"].get_xdata().max()) == (2, 4)


def test_assertions_and_truth():
    imprecise = refnet.check("tanh", grad=lambda x: 1 - np.tanh(x) ** 2)
    imprecise.assert_not_wrong()
    with pytest.raises(AssertionError, match="flushed tail"):
        imprecise.assert_accurate()
    with pytest.raises(AssertionError, match="this is value, not grad"):
        refnet.check("tanh", grad=np.tanh).assert_not_wrong()
    assert refnet.check("tanh", value=np.tanh)
    assert not imprecise


def test_the_domain_decides_what_counts():
    def softplus(x):
        return np.log1p(np.exp(x))

    assert refnet.check("softplus", value=softplus).verdict == "wrong"
    for domain in (700, (-np.inf, 700)):
        report = refnet.check("softplus", value=softplus, domain=domain)
        assert report.verdict == "accurate"
        assert "beyond the domain it is wrong, first at x = 709.78" in str(report)


def test_infinity_and_nan_are_notes():
    report = refnet.check("silu", value=lambda x: x * refnet.activation("sigmoid")(x), domain=700)
    assert report.verdict == "accurate"
    assert "at x = -inf it gives nan, not 0" in str(report)
    assert "at x = nan it gives 0, not nan" in str(refnet.check("relu", grad=lambda x: x > 0))
    picky = refnet.check("tanh", value=lambda x: np.tanh(np.asarray_chkfinite(x)))
    assert picky.verdict == "accurate"
    assert "raised ValueError" in str(picky)


@pytest.mark.parametrize(
    ("slope", "note"), [(0, "left side"), (0.5, "mean"), (1, "right side"), (0.3, "0.3, between")]
)
def test_any_slope_between_the_sides_passes_at_a_kink(slope, note):
    report = refnet.check("relu", grad=lambda x: np.heaviside(x, slope), dtype="float32")
    assert report.verdict == "accurate"
    assert note in report.findings["grad"].notes[0]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
        (lambda x: np.tanh(x)[:-1], "returned shape"),
        (lambda x: np.tanh(x)[:, None], "returned shape"),
        (lambda x: 0.5, "returned shape ()"),
        (lambda x: None, "returned NoneType"),
        (lambda x: np.tanh(x) + 0j, "returned complex128"),
        (lambda x: np.tanh(x, out=x), "changed its input in place"),
        (lambda x: x * np.nan, "hardly any result is finite"),
    ],
)
def test_a_misbehaving_function_is_wrong(function, message):
    report = refnet.check("tanh", value=function, grad=TANH.grad)
    assert report.verdict == "wrong"
    assert message in str(report)
    assert message in json.loads(report.to_json())["findings"]["value"]["cause"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to check"),
        ({"param_grads": {}}, "nothing to check"),
        ({"value": np.ones(3)}, "value must be a function"),
        ({"param_grads": {"theta": np.tanh}}, "no parameter 'theta'"),
        ({"value": np.tanh, "dtype": "int32"}, "unknown dtype"),
        ({"value": np.tanh, "dtype": "bfloat16"}, "check_torch"),
        ({"value": np.tanh, "domain": 0}, "domain must be"),
        ({"value": np.tanh, "domain": (1, np.nan)}, "domain must be"),
        ({"value": np.tanh, "domain": (1e5, 1e6), "dtype": "float16"}, "no float16 number"),
    ],
)
def test_a_call_that_cannot_be_judged_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        refnet.check("tanh", **options)


def test_a_parameter_must_be_one_number():
    with pytest.raises(ValueError, match="theta is an array"):
        refnet.check(refnet.activation("b-tanh", theta=[1, 2]), value=np.tanh)


class Leaky(Hinge):
    def value(self, x):
        return np.where(x > 0, x, x / 10)

    def slope(self, x):
        return np.where(x > 0, 1, 0.1)

    def kinks(self):
        return (0.0,)


def test_a_users_activation_is_a_reference_too():
    assert refnet.check(Leaky(), value=lambda x: np.maximum(x, 0.1 * x), dtype="float32")
    assert refnet.check(Leaky(), value=lambda x: np.maximum(x, 0.01 * x)).verdict == "wrong"
    assert refnet.check(Leaky(), grad2=np.zeros_like)


@pytest.mark.parametrize(
    "options", [{"domain": (-200, -150), "dtype": "float32"}, {"domain": 5, "atol": 2}]
)
def test_a_check_that_zeros_would_pass_is_inconclusive(options):
    report = refnet.check("sigmoid", value=np.zeros_like, **options)
    assert (report.verdict, bool(report)) == ("inconclusive", False)
    assert "zeros would have passed" in str(report)


class Mixture(refnet.Activation):
    name = "mixture"
    a = refnet.Parameter([1.0, 0.25], trained=True, shared=True)

    def value(self, x):
        return self.a[0] * np.sin(x) + self.a[1] * np.cos(x)

    def slope(self, x):
        return self.a[0] * np.cos(x) - self.a[1] * np.sin(x)

    def d_a(self, x):
        return [np.sin(x), np.cos(x)]


def test_a_vector_parameter_is_checked_entry_by_entry():
    assert refnet.check(Mixture(), param_grads={"a[1]": np.cos})
    report = refnet.check(Mixture(), param_grads={"a": lambda x: [np.sin(x), -np.cos(x)]})
    verdicts = {name: finding.verdict for name, finding in report.findings.items()}
    assert verdicts == {"grad_a[0]": "accurate", "grad_a[1]": "wrong"}


def test_a_refused_type_is_inconclusive():
    def fussy(x):
        raise NotImplementedError("float16")

    assert refnet.check("tanh", value=fussy, dtype="float16").verdict == "inconclusive"
    assert refnet.gradcheck(fussy, fussy, [1.0]).verdict == "inconclusive"


def test_the_probes_cover_binades_kinks_and_zeros():
    domain = Domain(-1e4, 1e4)
    x = probes(refnet.activation("b-relu", theta=0.1), FORMATS["float32"], domain)
    for sign in (-1, 1):
        assert np.isin(sign * 2.0 ** np.arange(-149, 128), x).all()
    kink = np.float32(0.1)
    assert np.isin([np.nextafter(kink, 0), kink, np.nextafter(kink, 1)], x).all()
    assert np.signbit(x[x == 0]).tolist() == [True, False]
    x = probes(MISH, FORMATS["float64"], domain)
    assert np.abs(MISH.grad(x[(x > -2) & (x < -1)])).min() < 1e-15
    assert len(probes(MISH, FORMATS["float16"], domain)) == 2**16 - 2046 + 1  # one NaN for all
    assert len(probes(MISH, FORMATS["bfloat16"], domain)) == 2**16 - 254 + 1


@pytest.mark.parametrize("name", ["float16", "float32"])
def test_rounding_agrees_with_numpy(name):
    rng = np.random.default_rng(0)
    x = np.ldexp(rng.integers(-(2**26), 2**26, 20000).astype(float), rng.integers(-180, 110, 20000))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(FORMATS[name].round(x), x.astype(name))
