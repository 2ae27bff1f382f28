"""Whether a pass means anything: was the reference sound, and could it have shown an error?"""

from contextlib import suppress

import numpy as np

from refnet.oracle.calling import Misbehaviour
from refnet.oracle.fused.cases import nudged, size_of
from refnet.oracle.fused.report import CaseResult
from refnet.oracle.fused.search import Search
from refnet.oracle.fused.slopes import contradicted
from refnet.oracle.fused.subject import is_derivative

UNUSED = (
    "these arguments make no use of this parameter, so zeros would have passed too; give some that"
    " do, or name the other gradients in wrt"
)


def doubt_the_reference(search: Search) -> None:
    """Set aside the gradients that are not the derivatives of the reference's own outputs."""
    reference, subject = search.reference, search.subject
    call = search.cases.ordinary.call.widened()
    found: dict[str, bool] = {}
    if call.upstream and not reference.is_differenced:
        with suppress(Misbehaviour):
            call = nudged(call, call.floats("input", "parameter"), 2.0**-6, 0)  # off ties
            found = contradicted(
                reference.forward_near(call), call, reference.run(call), reference.form
            )
    for name, is_flat in found.items():
        if is_flat and not reference.is_copy:
            subject.notes.append(f"the outputs are flat in {name}, so its gradient is a surrogate")
            continue
        search.results.pop(f"grad2_{name}", None)
        search.results.pop(f"grad_{name}", None)
        subject.doubts[f"grad_{name}"] = (
            "the reference's own gradient disagrees with differences of its outputs; use a plain"
            " formula as the reference, or if that is meant, pass surrogate=True"
        )


def doubt_weak_passes(search: Search) -> None:
    """Doubt each result for which zeros would have passed too."""
    results = {name: some for name, some in search.results.items() if name != "call"}
    shown = results.keys() - search.unproven()
    for name, some in results.items():
        if name in shown and not _is_swamped(search, name, some):
            continue
        # Zeros are right for a bias before a norm. All that must not pass is nothing but zeros.
        has_company = any(is_derivative(one) == is_derivative(name) for one in shown)
        if name not in shown and _is_unused(search, name):
            search.subject.doubts.setdefault(name, UNUSED)
            continue
        if name not in shown and has_company and _is_zero(search, name):
            if not name.startswith("buffer_"):
                search.subject.notes.append(f"{name} is 0 in every case, as it should be")
            continue
        if search.criteria.budget:
            remedy = "give a tighter budget"
        else:
            remedy = "use a wider type, or inputs for which the result is larger and steadier"
        search.subject.doubts.setdefault(name, f"zeros would have passed too; {remedy}")


def _is_swamped(search: Search, name: str, results: list[CaseResult]) -> bool:
    """Whether on everyday inputs the result is plain to see, but the allowance is larger still."""
    everyday = (search.cases.given.name, search.cases.ordinary.name)
    if any(one.rejects_zeros for one in results if one.case in everyday):
        return False
    if not (ordinary := search.ordinary) or name not in ordinary.got:
        return False
    rounding = ordinary.rounding
    return bool(
        np.any(np.abs(rounding.expected[name]) > rounding.bound * rounding.least_unit(name))
    )


def _is_unused(search: Search, name: str) -> bool:
    """Whether it is a parameter's gradient, and exactly 0. Terms that cancel leave some noise."""
    call = search.cases.ordinary.call.widened()
    if name.removeprefix("grad_") not in call.state or search.reference.is_differenced:
        return False
    with suppress(Misbehaviour):
        nearby = (nudged(call, call.floats("input", "parameter"), 2.0**-12, i) for i in range(8))
        return not any(search.reference.run(one)[name].any() for one in nearby)
    return False


def _is_zero(search: Search, name: str) -> bool:
    """Whether the reference gives 0, or only its own rounding errors, in the ordinary case."""
    case = search.cases.ordinary
    if name.startswith(("grad2", "jvp")):
        kind = "forward-mode" if name.startswith("jvp") else "double-backward"
        case = next(search.cases.second_order(kind, with_huge=False))
    call = case.call.widened()
    with suppress(Misbehaviour):
        truth = search.reference.near(call, {})
        here = truth(call)
        values = here.expected[name]
        if np.isnan(values).all():
            return False
        if not np.any(np.abs(values) > here.doubt.get(name, 0.0)):
            return True
        moved = truth(nudged(call, call.floats("input", "parameter"), 2.0**-12, 0)).expected[name]
        noise = 1e4 * search.reference.form.eps * search.criteria.usual.get(name, 0)
        return size_of(values) < noise and size_of(moved - values) > size_of(values) / 10
    return False
