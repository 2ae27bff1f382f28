"""`check_op`: judging an operation on tensors or a module, its outputs and its gradients."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refnet._support.arrays import Seed, choice
from refnet.oracle.calling import Misbehaviour, Refusal, require_callable
from refnet.oracle.formats import PRECISIONS, Format, coarsest, find_format
from refnet.oracle.frameworks import ByHand, Call, Function, NumPy, Stateful
from refnet.oracle.frameworks.modules import module_of
from refnet.oracle.frameworks.randomness import seeded
from refnet.oracle.fused.arguments import framework_of, initialised, name_of, read_call
from refnet.oracle.fused.cases import KINDS, Cases
from refnet.oracle.fused.evidence import doubt_the_reference, doubt_weak_passes
from refnet.oracle.fused.matching import matched_reference, share_out
from refnet.oracle.fused.named import Named
from refnet.oracle.fused.pairing import lending
from refnet.oracle.fused.report import CaseResult, OpFinding, OpReport
from refnet.oracle.fused.search import OTHER_DRAWS, Search
from refnet.oracle.fused.shapes import Shapes
from refnet.oracle.fused.subject import Names, Runner, Subject
from refnet.oracle.fused.submodules import first_wrong_submodule
from refnet.oracle.verdicts import Budget, as_budget


def check_op(
    function: Function | tuple[Function, Function],
    reference: Function | str,
    args: Any,
    *,
    kwargs: Mapping[str, Any] | None = None,
    backward: Function | None = None,
    wrt: Names | None = None,
    dtype: Any = None,
    precision: Any = None,
    order: int = 1,
    sizes: Iterable[int] | None = None,
    inplace: Names = (),
    surrogate: bool = False,
    skip: Collection[str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    seed: Seed = 0,
) -> OpReport:
    """Judge an operation's outputs and gradients against a reference, with no tolerance to choose.

    It is tried on copies of `args`, and on many awkward versions of them. A module's parameters
    and buffers are judged too. Modules, tensors and random generators are left as they were.

    Args:
        function: a function or a module in PyTorch or JAX, which differentiate it. In NumPy it
            returns `(outputs, backward)`, where `backward(upstream)` gives the gradients.
        reference: the plain formula, in NumPy or a framework; a module, which gets the values of
            the other's parameters; or a name such as "swiglu" or "rmsnorm:eps=1e-5".
        args: tensors, constants and trees of them, for both. Or a function that makes them for a
            size `n`, so that many shapes are tried.
        kwargs: likewise, by keyword.
        backward: a separate `backward(upstream, *args)`, in place of autodiff. A pair
            `(forward, backward)` as `function` says the same.
        wrt: the names or places of the tensors whose gradients are judged. By default the arguments
            that require one, or if none does all of floats; and the parameters that require one.
        dtype: a type to convert the floats to first.
        precision: a narrower type that the function computes in: "float32", "tf32", "float16" or
            "bfloat16". PyTorch's autocast is seen without it.
        order: 2 to judge the gradient of the gradient and forward mode as well.
        sizes: the values of `n` to try. The first gets every kind of case.
        inplace: arguments that the function may overwrite without telling autodiff.
        surrogate: whether the reference's gradient is meant to differ from its derivative.
        skip: kinds of case to leave out: "tiny", "huge", "zeros", "offset", "masks", "confident",
            "ties", "views", "order", "frozen", "parameters", "shapes", "double-backward" or
            "forward-mode".
        rtol: with `atol`, a budget, as for `check`.
        atol: see `rtol`.
        seed: for the upstream gradients, and for random numbers that the two sides draw.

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
    if order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, not {order!r}")
    if sizes is not None and not callable(args):
        raise ValueError("sizes needs args to be a function of the size n")
    kinds = [skip] if isinstance(skip, str) else skip
    options = _Options(
        wrt=wrt,
        dtype=None if dtype is None else find_format(dtype),
        precision=None if precision is None else find_format(precision, PRECISIONS, "precision"),
        order=order,
        inplace=inplace,
        surrogate=surrogate,
        skip=[choice(one, KINDS, "kind of case") for one in kinds],
        budget=as_budget(rtol, atol),
        seed=int(np.random.default_rng(seed).integers(2**31)),
    )
    shapes = Shapes(args, sizes, options.seed) if callable(args) else None
    with np.errstate(all="ignore"), seeded(options.seed):
        first = shapes.first() if shapes else args
        return _check(function, reference, first, kwargs or {}, options, shapes)


@dataclass(frozen=True)
class _Options:
    wrt: Names | None
    dtype: Format | None
    precision: Format | None
    order: int
    inplace: Names
    surrogate: bool
    skip: list[str]
    budget: Budget | None
    seed: int
    is_part: bool = False  # whether the function is a submodule of the one that the user gave


def _check(
    function: Any,
    reference: Any,
    args: Any,
    kwargs: Mapping[str, Any],
    options: _Options,
    shapes: Shapes | None = None,
) -> OpReport:
    function = initialised(function, args, kwargs, options.seed)
    reference = initialised(reference, args, kwargs, options.seed)

    def read(args: Any) -> Call:
        call = read_call([function, reference], args, kwargs, options.dtype)
        return replace(call, seed=options.seed)

    call = read(args)
    runner = Runner(lending(function, call), framework_of(function, args, kwargs))
    subject = Subject(runner, call, options.wrt, options.inplace)
    subject.find_framework()
    framework = subject.runner.framework
    if options.order == 2 and (isinstance(framework, NumPy) or isinstance(function, ByHand)):
        raise ValueError("order=2 needs a function that PyTorch or JAX differentiates")
    title, results = reference if isinstance(reference, str) else name_of(reference), {}
    form = subject.form
    with ExitStack() as stack:
        survey = stack.enter_context(framework.prepared(runner.function, subject.call))
        if not isinstance(reference, str):  # its closure may hold modules too
            bare = replace(subject.call, state={}).widened()
            stack.enter_context(framework.prepared(lending(reference, bare), bare))
        if survey.captures_parameters and options.wrt is None:
            subject.doubts["parameters"] = (
                "it uses trainable tensors that it is not handed, so their gradients are unjudged;"
                " pass their module as the function, or name the gradients to judge in wrt"
            )
        if narrow := options.precision or PRECISIONS.get(survey.precision or ""):
            form = coarsest([form, narrow])
        try:
            subject.try_out()
        except Refusal as fault:
            subject.doubts["call"] = (
                f"the function {fault}; check it on inputs and in a type that it takes"
            )
        except Misbehaviour as fault:
            results = {"call": [subject.failure(None, str(fault))]}
        else:
            search = _search(subject, function, reference, form, options)
            if search and shapes and "shapes" not in options.skip:
                for n, sized in shapes.others(read, subject.call, search.not_tried):
                    search.try_shape(n, sized)
            if search:
                results = _concluded(search, options)
                theirs = search.reference.function
                title = str(theirs) if isinstance(theirs, Named) else title
    for name, reason in subject.doubts.items():
        doubt = replace(subject.failure(None, reason), verdict="inconclusive")
        results.setdefault(name, []).append(doubt)
    report = OpReport(
        name_of(function),
        title,
        subject.form.name,
        {name: OpFinding.of(some) for name, some in results.items()},
        options.budget,
        precision=None if form == subject.form else form.name,
        notes=tuple(dict.fromkeys(subject.notes)),
        callable=subject.runner.function,
    )
    are_modules = module_of(function) is not None and module_of(reference) is not None
    if report.verdict == "wrong" and are_modules and not options.is_part:
        report = replace(report, submodule=_locate(report, reference, options, form))
    return report


def _search(
    subject: Subject, function: Any, given: Any, form: Format, options: _Options
) -> Search | None:
    """Try every case. None if the reference gives nothing to compare with."""
    reference = matched_reference(subject, function, given)
    if not reference.is_repeatable:
        subject.doubts["output"] = (
            "the reference gives another result at each call, even from the same random state;"
            " pass its generator or its mask as an argument"
        )
        return None
    if reference.is_random and not reference.draws_like(subject.runner, subject.call):
        subject.doubts["output"] = (
            f"{OTHER_DRAWS}; pass the mask or the noise to both as an argument, or switch it off"
        )
        return None
    outputs = share_out(subject, reference)
    cases = Cases(subject.call, outputs, form, np.random.default_rng(options.seed))
    search = Search(subject, reference, cases, options.budget, options.skip)
    if options.order == 2 and reference.is_differenced:
        raise ValueError("order=2 needs a reference that has a backward pass")
    search.run(options.order)
    return search


def _concluded(search: Search, options: _Options) -> dict[str, list[CaseResult]]:
    if not (options.surrogate or isinstance(search.reference.function, Named)):
        doubt_the_reference(search)
    doubt_weak_passes(search)
    subject = search.subject
    subject.notes += [
        f"not tried, as {why}: {'; '.join(names)}" for why, names in search.not_tried.items()
    ]
    if subject.lacks_gradient:
        search.results["call"].insert(0, subject.failure(None, subject.lacks_gradient))
    return dict(search.results)


def _locate(report: OpReport, reference: Function, options: _Options, form: Format) -> str | None:
    worst = report.worst
    inner = replace(
        options,
        wrt=() if options.wrt is not None and not options.wrt else None,
        precision=form,
        inplace=(),
        skip=[kind for kind in KINDS if kind != worst.kind],
        is_part=True,
    )

    def is_wrong(ours: Any, theirs: Any, args: Any, kwargs: Any) -> bool:
        return _check(ours, theirs, args, kwargs, inner).verdict == "wrong"

    assert isinstance(report.callable, Stateful) and worst.call
    return first_wrong_submodule(report.callable, Stateful(reference, {}), worst.call, is_wrong)
