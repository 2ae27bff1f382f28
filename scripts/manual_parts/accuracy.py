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
    rows = []
    for name in NAMES:
        for dtype in DTYPES:
            reports = [check_builtin(framework, name, dtype) for framework in ("PyTorch", "JAX")]
            theirs = [cell(report.findings[q]) for report in reports for q in ("value", "grad")]
            ours = "–" if dtype == "bfloat16" else own_error(name, dtype, ["value", "grad"])
            rows.append([f"`{name}`" * (dtype == DTYPES[0]), dtype, *theirs, ours])
    header = ["", "dtype", "PyTorch value", "PyTorch slope", "JAX value", "JAX slope", "refnet"]
    versions = f"PyTorch {version('torch')} and JAX {version('jax')}, on an x86-64 CPU."
    return f"{table(header, rows)}\n\n{versions}"


def cell(finding) -> str:
    units = rounded(finding.worst.units) if np.isfinite(finding.worst.got) else "NaN"
    return {"accurate": units, "imprecise": f"*{units}*", "wrong": f"**{units} wrong**"}[
        finding.verdict
    ]


def rounded(units: float) -> str:
    return f"{units:.1f}" if units < 99 else f"{units:.0e}".replace("e+0", "e").replace("e+", "e")


def own_errors() -> str:
    rows = []
    for name in activation_names():
        rest = quantities_of(refnet.activation(name))[2:]
        if name == "b-repu":  # held to a looser bound, which the page gives
            rest.remove("grad_q")
        groups = (["value", "grad"], rest)
        cells = [own_error(name, dtype, group) for dtype in DTYPES[:2] for group in groups]
        rows.append([f"`{name}`", *cells])
    header = [f"{dtype} {what}" for dtype in DTYPES[:2] for what in ("value, slope", "the rest")]
    return table(["", *header], rows)


@cache
def sample(name: str, dtype: str) -> np.ndarray:
    """Random probes of the domain, but none so near a kink that either side would be right."""
    f, form, domain = refnet.activation(name), FORMATS[dtype], Domain(-1e4, 1e4)
    x = probes(f, form, domain)
    x = x[domain.covers(x) & (np.abs(x) > 2.0**-30)]
    x = x[(np.abs(x[:, None] - f.kinks()) > 4 * form.ulp(x)[:, None]).all(axis=1)]
    return np.random.default_rng(0).choice(x, SAMPLE, replace=False).astype(dtype)


def own_error(name: str, dtype: str, quantities: list[str]) -> str:
    f, x = refnet.activation(name), sample(name, dtype)
    errors = [
        units_of_error(name, quantity.removeprefix("grad_"), x, reference(f, quantity, x))
        for quantity in quantities
    ]
    return rounded(np.nan_to_num(errors, posinf=np.inf).max())
