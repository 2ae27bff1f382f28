"""`check_op`: judging an operation on tensors, its outputs and its gradients."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from refnet._support.arrays import Seed, choice
from refnet.oracle.calling import Misbehaviour, require_callable
from refnet.oracle.formats import find_format
from refnet.oracle.frameworks import ByHand, Call, Function, frameworks_in_use
from refnet.oracle.fused.arguments import name_of, read_call
from refnet.oracle.fused.cases import GIVEN, KINDS, Cases, size_of
from refnet.oracle.fused.named import Named, readings
from refnet.oracle.fused.reference import Reference
from refnet.oracle.fused.report import OpFinding, OpReport, Outcome
from refnet.oracle.fused.search import Search, failed_call
from refnet.oracle.fused.subject import Runner, Subject
from refnet.oracle.verdicts import Budget, as_budget


def check_op(
    function: Function | tuple[Function, Function],
    reference: Function | str,
    args: Any,
    *,
    kwargs: Mapping[str, Any] | None = None,
    backward: Function | None = None,
    wrt: Collection[str | int] | None = None,
    dtype: Any = None,
    skip: Collection[str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    seed: Seed = 0,
) -> OpReport:
    """Judge an operation's outputs and gradients against a reference, with no tolerance to choose.

    It is tried on copies of `args`, and on tiny, huge and strided versions of them.

    Args:
        function: in PyTorch or JAX, which differentiate it. In NumPy it returns
            `(outputs, backward)`, where `backward(upstream)` gives each argument's gradient.
        reference: the plain formula, in NumPy or a framework, or a name such as "swiglu" or
            "rmsnorm:eps=1e-5".
        args: tensors and constants, for both.
        kwargs: likewise, by keyword.
        backward: a separate `backward(upstream, *args)`, in place of autodiff. A pair
            `(forward, backward)` as `function` says the same.
        wrt: the names or places of the arguments whose gradients are judged. By default those that
            require one, or if none does, all of floats.
        dtype: a type to convert the floats to first.
        skip: kinds of case to leave out: "tiny", "huge", "zeros", "offset" or "views".
        rtol: with `atol`, a budget, as for `check`.
        atol: see `rtol`.
        seed: for the upstream gradients.

    >>> def product(a, b):
    ...     return a * b, lambda dy: (dy * b, dy * b)
    >>> a, b = np.random.default_rng(0).normal(size=(2, 4, 8))
    >>> report = check_op(product, "bilinear", (a, b))
    >>> {name: finding.verdict for name, finding in report.findings.items()}
    {'output': 'accurate', 'grad_a': 'accurate', 'grad_b': 'wrong'}
    """
    if isinstance(function, tuple) and len(function) == 2:
        function, backward = function
    require_callable(function, "function")
    if backward is not None:
        require_callable(backward, "backward")
        function = ByHand(function, backward)
    if not isinstance(reference, str):
        require_callable(reference, "reference")
    if isinstance(args, Mapping):
        args, kwargs = (), {**args, **(kwargs or {})}
    args, kwargs = args if isinstance(args, tuple | list) else (args,), kwargs or {}
    skip = [skip] if isinstance(skip, str) else skip
    skip = [choice(kind, KINDS, "kind of case") for kind in skip]
    form = None if dtype is None else find_format(dtype)
    call = read_call([function, reference], args, kwargs, form)
    arrays = [thing for thing in (*args, *kwargs.values()) if hasattr(thing, "shape")]
    home = next(one for one in frameworks_in_use() if any(map(one.owns, arrays)))
    with np.errstate(all="ignore"):
        subject = Subject(Runner(function, home), call, wrt)
        return _check(subject, reference, skip, as_budget(rtol, atol), np.random.default_rng(seed))


def _check(
    subject: Subject,
    reference: Function | str,
    skip: list[str],
    budget: Budget | None,
    rng: np.random.Generator,
) -> OpReport:
    function = subject.runner.function
    meanings: list[Any] = (
        readings(reference, function, subject.call) if isinstance(reference, str) else [reference]
    )
    outcomes: dict[str, list[Outcome]] = {}
    try:
        subject.try_out()
    except Misbehaviour as fault:
        meaning = meanings[0]
        outcomes["call"] = [failed_call(GIVEN, subject.call, subject.runner, fault)]
    else:
        meaning, ready = _best_fit(subject, meanings)
        cases = Cases(subject.call, subject.outputs, subject.form, rng)
        if cases.fixed:
            subject.notes.append(
                f"not scaled, being a mask, probabilities or a table: {', '.join(cases.fixed)}"
            )
        skip = skip + ["views"] * (not subject.runner.framework.has_views)
        outcomes = Search(subject, ready, cases, budget).run(skip)
    return OpReport(
        name_of(function),
        str(meaning) if isinstance(meaning, Named) else name_of(meaning),
        subject.form.name,
        {name: OpFinding.of(some) for name, some in outcomes.items()},
        budget,
        notes=tuple(subject.notes),
    )


def _best_fit(subject: Subject, meanings: list[Any]) -> tuple[Any, Reference]:
    """Of the things that a name can mean, the one whose outputs are nearest to the function's."""
    usable, errors = [], []
    for meaning in meanings:
        try:
            usable.append((meaning, Reference(meaning, subject)))
        except ValueError as error:
            errors.append(error)
    if not usable:
        raise errors[0]
    meaning, reference = usable[0]
    if len(usable) > 1:
        cases = Cases(subject.call, {}, subject.form, np.random.default_rng(0))
        telling = [cases.ordinary, *(case for case in cases.awkward() if case.kind == "tiny")]
        references = [one for _, one in usable]
        misfits = [_misfits(subject.runner, references, case.call) for case in telling]
        meaning, reference = usable[int(np.argmin(np.sum(misfits, axis=0)))]
    if isinstance(meaning, Named) and meaning is not meanings[0]:
        chosen = ",".join(f"{key}={meaning.options[key]}" for key in meaning.assumed)
        subject.notes.append(
            f"{chosen} was not given, and fits best; to insist, write it as {meaning.name}:{chosen}"
        )
    subject.drop(reference.without_gradient, "the reference")
    return meaning, reference


def _misfits(function: Runner, references: list[Reference], call: Call) -> list[float]:
    try:
        got = function(call)["output"]
        expected = [reference.outputs_at(call)["output"] for reference in references]
    except Misbehaviour:
        return [0.0] * len(references)
    return [size_of(got - one) / ((size_of(got) + size_of(one)) or 1) for one in expected]
