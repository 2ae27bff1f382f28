"""The tables of docs/accuracy.md: the errors of PyTorch, JAX and refnet."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import refnet
from refnet.activations import activation_names
from refnet.oracle.elementwise.probes import Domain, probes
from refnet.oracle.elementwise.quantities import quantities_of, reference
from refnet.oracle.formats import FORMATS
from refnet.oracle.verdicts import VERDICTS
from scripts.manual_parts._blocks import replace_block, table
from validation.oracle.framework_functions import (
    DTYPES,
    KNOWN_FAULTS,
    NAMES,
    at_probe,
    check_builtin,
)
from validation.twins.in_mpmath import exact, units_of_error

SAMPLE = 300


def generate(docs: Path) -> None:
    page = docs / "accuracy.md"
    replace_block(page, "known-faults", known_faults())
    replace_block(page, "frameworks", frameworks())
    replace_block(page, "refnet", own_errors())


def known_faults() -> str:
    rows = []
    for framework, name, quantity, x in KNOWN_FAULTS:
        got, verdict = at_probe(framework, name, quantity, x)
        call = f"{name}{'′' * (quantity == 'grad')}({x})"
        ours = reference(refnet.activation(name), quantity, np.array(float(x)))
        numbers = [f"{float(y) + 0.0:.15g}" for y in (got, ours, exact(name, quantity, x))]
        rows.append([call, framework, numbers[0], verdict, *numbers[1:]])
    return table(["in float64", "framework", "gives", "verdict", "refnet", "mpmath"], rows)


def frameworks() -> str:
    columns = [(framework, dtype) for framework in ("PyTorch", "JAX") for dtype in DTYPES]
    rows = [
        [
            f"`{name}`",
            *(cell(check_builtin(framework, name, dtype)) for framework, dtype in columns),
        ]
        for name in NAMES
    ]
    header = ["", *(f"{who} {dtype}" if dtype == DTYPES[0] else dtype for who, dtype in columns)]
    versions = f"PyTorch {version('torch')} and JAX {version('jax')}, on an x86-64 CPU."
    return f"{table(header, rows)}\n\n{versions}"


def cell(report) -> str:
    """The worse of the value and the slope."""
    findings = [report.findings[quantity] for quantity in ("value", "grad")]
    finding = max(findings, key=lambda one: (VERDICTS.index(one.verdict), one.worst.units))
    units = rounded(finding.worst.units) if np.isfinite(finding.worst.got) else "NaN"
    return {"accurate": units, "imprecise": f"*{units}*", "wrong": f"**{units} wrong**"}[
        finding.verdict
    ]


def rounded(units: float) -> str:
    return f"{units:.1f}" if units < 99 else f"{units:.0e}".replace("e+0", "e").replace("e+", "e")


def own_errors() -> str:
    bells = [name for name in activation_names() if name.startswith("b-")]
    plain = [name for name in activation_names() if name not in bells]
    rows = []
    for kind, names in (("activations", plain), ("bells", bells)):
        for what, chosen in (("value, slope", slice(2)), ("the rest", slice(2, None))):
            worst = [max((own_error(n, dtype, chosen), n) for n in names) for dtype in DTYPES[:2]]
            cells = [f"{rounded(worst[0][0])} (`{worst[0][1]}`)", rounded(worst[1][0])]
            rows.append([f"{len(names)} {kind}: {what}", *cells])
    return table(["", *DTYPES[:2]], rows)


@cache
def sample(name: str, dtype: str) -> np.ndarray:
    """Random probes of the domain, but none so near a kink that either side would be right."""
    f, form, domain = refnet.activation(name), FORMATS[dtype], Domain(-1e4, 1e4)
    x = probes(f, form, domain)
    x = x[domain.covers(x) & (np.abs(x) > 2.0**-30)]
    x = x[(np.abs(x[:, None] - f.kinks()) > 4 * form.ulp(x)[:, None]).all(axis=1)]
    return np.random.default_rng(0).choice(x, SAMPLE, replace=False).astype(dtype)


def own_error(name: str, dtype: str, chosen: slice) -> float:
    f, x = refnet.activation(name), sample(name, dtype)
    errors = [
        units_of_error(name, quantity.removeprefix("grad_"), x, reference(f, quantity, x))
        for quantity in quantities_of(f)[chosen]
        if (name, quantity) != ("b-repu", "grad_q")  # held to a looser bound, which the page gives
    ]
    return np.nan_to_num(errors, posinf=np.inf).max()
