"""`check_op` on functions in NumPy, so that these tests need no framework."""

import json
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

import refnet
from refnet.nn import norms
from refnet.nn.softmax import cross_entropy
from refnet.oracle.fused.cases import KINDS

A, B = np.random.default_rng(0).normal(size=(2, 4, 10))
LABELS = np.array([3, 0, 9, 3])


def verdicts(report):
    return {name: finding.verdict for name, finding in report.findings.items()}


def swiglu(a, b):
    return a * expit(a) * b


def swiglu_backward(dy, a, b):
    return dy * b * expit(a) * (1 + a * expit(-a)), dy * a * expit(a)


def product(a, b):
    return a * b, lambda dy: (dy * b, dy * a)


def last_column_lost(a, b):
    return a * b, lambda dy: (dy * b * (np.arange(10) < 9), dy * a)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@pytest.mark.parametrize("reference", ["swiglu", "SwiGLU", swiglu])
def test_each_result_is_judged_apart(reference, dtype):
    def faulty(dy, a, b):
        return dy * b * expit(a), swiglu_backward(dy, a, b)[1]

    report = refnet.check_op(swiglu, reference, (A, B), backward=faulty, dtype=dtype)
    assert verdicts(report) == {"output": "accurate", "grad_a": "wrong", "grad_b": "accurate"}
    assert report.dtype == dtype
    refnet.check_op((swiglu, swiglu_backward), reference, (A, B), dtype=dtype).assert_accurate()


@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-11), ("float32", 1e-4)])
def test_the_tolerance_follows_the_type(dtype, error):
    def off(a, b):
        return a * b, lambda dy: (dy * b * (1 + error), dy * a)

    report = refnet.check_op(off, "bilinear", (A, B), dtype=dtype)
    assert report.verdict == "wrong"
    assert "a constant factor of 1 +" in report.worst.cause


def test_labels_and_constants_are_passed_as_they_are():
    def loss(logits, labels, scale, *, mean):
        assert (labels.tolist(), scale, mean) == (LABELS.tolist(), 2.5, True)
        hot = np.eye(10)[labels]
        value = scale * np.mean(logsumexp(logits, 1) - logits[range(4), labels])
        return value, lambda dy: dy * scale * (softmax(logits, 1) - hot) / 4

    def formula(logits, labels, scale, mean):
        return scale * cross_entropy(logits, labels)[0]

    report = refnet.check_op(loss, formula, (A, LABELS, 2.5), kwargs={"mean": True})
    assert verdicts(report) == {"output": "accurate", "grad_logits": "accurate"}


def test_several_outputs():
    def both(a, b):
        return (a + b, a * b * 1.01), lambda dy: (dy[0] + dy[1] * b, dy[0])

    report = refnet.check_op(both, lambda a, b: (a + b, a * b), (A, B))
    assert [name for name, verdict in verdicts(report).items() if verdict == "wrong"] == [
        "output[1]",
        "grad_b",
    ]


def test_wrt_picks_gradients():
    report = refnet.check_op(last_column_lost, "bilinear", (A, B), wrt=["b"])
    assert verdicts(report) == {"output": "accurate", "grad_b": "accurate"}


def test_a_function_with_no_backward_pass_is_told_so():
    report = refnet.check_op(swiglu, "swiglu", (A, B))
    assert list(report.findings) == ["output"]
    assert "no gradient is judged" in report.notes[0]
    assert refnet.check_op(swiglu, "swiglu", (A, B), wrt=["a"]).verdict == "inconclusive"


def test_the_report_says_where_and_gives_inputs_that_repeat_it():
    report = refnet.check_op(last_column_lost, "bilinear", (A, B))
    assert "grad_a: wrong" in str(report)
    assert "with the inputs as given: 4 of 40 entries, within [0:4, 9:10]" in str(report)
    worst = report.worst
    args, kwargs, upstream = worst.inputs
    assert last_column_lost(*args, **kwargs)[1](upstream)[0][worst.index] == worst.got == 0
    assert product(*args)[1](upstream)[0][worst.index] == worst.expected
    assert worst.units > 1e10
    assert json.loads(report.to_json())["findings"]["grad_a"]["worst"]["index"][1] == 9


def test_a_fault_that_only_huge_inputs_show():
    def naive(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    report = refnet.check_op(naive, "softmax", A)
    assert (report.verdict, report.worst.cause[:8]) == ("wrong", "overflow")
    assert np.abs(report.worst.inputs.args[0]).max() > 700
    assert refnet.check_op(naive, "softmax", A, skip=["huge", "offset"])


def test_a_fault_that_only_tiny_inputs_show():
    def rmsnorm(x, eps):
        return x / np.sqrt(np.mean(x**2, -1, keepdims=True) + eps * 1.1)

    report = refnet.check_op(rmsnorm, "rmsnorm", (np.float32(A), 1e-8))
    assert report.verdict == "wrong"
    assert np.abs(report.worst.inputs.args[0]).max() < 0.1


def test_a_fault_that_only_views_show():
    def in_memory_order(a, b):
        return a.ravel("K").reshape(a.shape) * b

    report = refnet.check_op(in_memory_order, "bilinear", (A, B))
    assert (report.verdict, report.worst.case) == ("wrong", "inputs transposed")
    assert not report.worst.inputs.args[0].flags.c_contiguous


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, b: np.multiply(a, b, out=b), "changed its input b in place"),
        (lambda a, b: (a * b, lambda dy: (dy * b, np.multiply(dy, a, out=a))), "its input a"),
        (lambda a, b: (a * b, lambda dy: (dy * b, np.multiply(dy, a, out=dy))), "the upstream"),
        (lambda a, b: (a * b, lambda dy: (dy * b, (dy * a)[0])), "shape (10,), not (4, 10)"),
        (lambda a, b: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_misbehaviour_is_wrong_and_spares_the_users_arrays(function, message):
    a, b = A.copy(), B.copy()
    report = refnet.check_op(function, "bilinear", (a, b))
    assert report.verdict == "wrong"
    assert message in str(report)
    np.testing.assert_array_equal([a, b], [A, B])


def test_raising_on_one_case_is_reported_for_that_case():
    def fussy(a, b):
        if np.abs(a).max() > 5000:
            raise OverflowError("too large")
        return product(a, b)

    report = refnet.check_op(fussy, "bilinear", (A, B))
    assert [one.case for one in report.findings["call"].cases] == ["a of size 65536"]
    assert "OverflowError: too large" in str(report)
    assert (report.verdict, report.findings["grad_a"].verdict) == ("wrong", "accurate")


def test_a_budget_leaves_nothing_imprecise():
    def single(a, b):
        return np.float64(np.float32(a * b))

    check = partial(refnet.check_op, single, "bilinear", (A, B))
    assert (check().verdict, check().worst.cause) == ("imprecise", "a step is computed in float32")
    assert [check(rtol=rtol).verdict for rtol in (1e-6, 1e-9)] == ["accurate", "wrong"]


def test_options_come_from_the_name_or_from_the_function():
    def mine(x, axis=0):
        return softmax(x, axis)

    assert refnet.check_op(mine, "softmax", A)
    assert refnet.check_op(partial(mine, axis=1), "softmax", A)
    assert refnet.check_op(lambda x: mine(x), "softmax:dim=0", A)
    assert refnet.check_op(lambda x: mine(x), "softmax", A).verdict == "wrong"
    rows = partial(cross_entropy, reduction="none")
    assert refnet.check_op(lambda x, y: rows(x, y), "cross-entropy:reduction=none", (A, LABELS))


def test_an_option_that_was_guessed_is_named():
    def rmsnorm(x):
        return norms.rmsnorm(x, eps=1e-5)

    report = refnet.check_op(rmsnorm, "rmsnorm", A)
    assert report
    assert "eps=1e-05 was not given" in report.notes[0]
    assert refnet.check_op(rmsnorm, "rmsnorm:eps=1e-6", A).verdict == "wrong"


def test_numpy_alone_has_no_bfloat16(monkeypatch):
    monkeypatch.delitem(np.sctypeDict, "bfloat16", raising=False)
    with pytest.raises(ValueError, match="NumPy has no bfloat16"):
        refnet.check_op(product, "bilinear", (A, B), dtype="bfloat16")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reference": lambda a, b: (a * b).sum(0)}, r"shape \(4, 10\), but .* shape \(10,\)"),
        ({"reference": lambda a, b: (a, b)}, "1 outputs, but the reference 2"),
        ({"reference": lambda a, b: 1 / 0}, "reference cannot be run.*ZeroDivisionError"),
        ({"reference": "swigloo"}, "unknown operation 'swigloo'; choose from swiglu"),
        ({"reference": "swiglu:eps=1"}, "no option 'eps'"),
        ({"reference": "softmax"}, "no place for the argument b"),
        ({"function": "product"}, "function must be a function"),
        ({"args": (LABELS, LABELS)}, "at least one array of floats"),
        ({"args": (A, B + 1j)}, "b holds complex128"),
        ({"args": (A, [B])}, "pass each as an argument"),
        ({"args": (A[:0], B)}, "a is empty"),
        ({"wrt": ["c"]}, "c is no tensor"),
        ({"skip": ["large"]}, "kind of case"),
        ({"rtol": -1}, "rtol"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        refnet.check_op(**{"function": product, "reference": "bilinear", "args": (A, B), **change})


def test_trees_and_generators(tmp_path):
    def noisy(pair, rng, factor=1.0):
        (a,), b, mask = pair["a"], pair["b"], rng.random(A.shape) > 0.5
        gradients = lambda dy: {"a": [dy["y"] * b * mask], "b": factor * dy["y"] * a * mask}  # noqa: E731
        return {"y": a * b * mask, "mask": mask}, gradients

    rng = np.random.default_rng(0)
    report = refnet.check_op(partial(noisy, factor=2), noisy, ({"a": [A], "b": B}, rng), skip=KINDS)
    assert [verdicts(report)[f"grad_pair{key}"] for key in ("[a][0]", "[b]")] == [
        "accurate",
        "wrong",
    ]
    assert rng.random() == np.random.default_rng(0).random()
    assert_script_repeats(report, tmp_path)


def chaotic(x):
    return np.sin(1e8 * x), lambda dy: dy * 1e8 * np.cos(1e8 * x)


@pytest.mark.parametrize(
    ("function", "reference", "options"),
    [
        (lambda x: (0 * x, np.zeros_like), chaotic, {"dtype": "float32"}),
        (lambda x: (x, lambda dy: -dy), "linear", {"rtol": 3}),
        (lambda x: (np.sign(x), np.zeros_like), np.sign, {}),
        (lambda x: (x, lambda dy: dy), lambda x: (x, lambda dy: dy + 0 * np.sqrt(x)), {}),
    ],
)
def test_what_could_not_have_failed_is_inconclusive(function, reference, options):
    report = refnet.check_op(function, reference, A, skip=KINDS, **options)
    assert (report.findings["grad_x"].verdict, bool(report)) == ("inconclusive", False)
    with pytest.raises(AssertionError, match="inconclusive"):
        report.assert_accurate()


def test_a_refusal_is_not_tried_but_a_crash_is_wrong():
    def asserting(a, b):
        assert a.shape[-1] % 2 == 0
        return product(a, b)

    def crashing(a, b):
        return product(a.reshape(-1, 2).reshape(a.shape), b)

    def arguments(n):
        return A[:1, :n], B[:1, :n]

    check = partial(refnet.check_op, reference="bilinear", args=arguments, sizes=[10, 7])
    report = check(asserting)
    assert report and report.notes[-1].startswith("not tried") and "n = 7" in report.notes[-1]
    assert check(asserting, sizes=[7]).verdict == "inconclusive"
    assert (check(crashing).verdict, check(crashing).worst.case) == ("wrong", "n = 7")


def test_a_report_is_pickled_and_writes_a_script(tmp_path):
    def in_memory_order(a, b):
        return a * b, lambda dy: (dy * b, dy * a.ravel("K").reshape(a.shape))

    report = refnet.check_op(in_memory_order, "bilinear", (A, B))
    copy = pickle.loads(pickle.dumps(report))
    assert (str(copy), copy.worst.inputs.args[0].strides) == (str(report), (8, 32))
    assert_script_repeats(report, tmp_path)


def assert_script_repeats(report, folder):
    pytest.importorskip("cloudpickle")
    report.write_script(folder / "repeat.py")
    done = subprocess.run([sys.executable, folder / "repeat.py"], capture_output=True, text=True)
    assert done.returncode == 1 and f"is {report.worst.got} and should be" in done.stdout
