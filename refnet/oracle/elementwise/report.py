"""What `check` returns: a verdict, and a finding for each quantity that was checked."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.elementwise.probes import Domain
from refnet.oracle.elementwise.tolerance import VERDICTS, WRONG
from refnet.oracle.formats import FORMATS, Format
from refnet.oracle.verdicts import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Probe:
    """One input, with the result, the reference, and their distance in units."""

    x: float
    got: float
    expected: float
    units: float


_NO_PROBES = partial(np.empty, 0)


@dataclass(frozen=True, eq=False)
class Finding:
    """How one quantity fared in the domain. `worst` is None if there was nothing to judge."""

    verdict: str
    bound: float | None = None  # the units that count as accurate
    probes: int = 0
    failures: int = 0  # the probes that earn the verdict, unless that is "accurate"
    intervals: tuple[tuple[float, float], ...] = ()
    worst: Probe | None = None
    cause: str | None = None
    notes: tuple[str, ...] = ()
    x: Array = field(default_factory=_NO_PROBES, repr=False)
    got: Array = field(default_factory=_NO_PROBES, repr=False)
    units: Array = field(default_factory=_NO_PROBES, repr=False)
    grades: Array = field(default_factory=_NO_PROBES, repr=False)  # indices into VERDICTS


@dataclass(frozen=True, repr=False)
class CheckReport(Report):
    """The verdict, "accurate", "imprecise" or "wrong", is that of the worst finding."""

    activation: str
    dtype: str
    domain: Domain
    findings: dict[str, Finding]  # by "value", "grad", "grad2", "grad_theta", ...
    verdict: str = field(init=False)

    def __post_init__(self) -> None:
        worst = max((finding.verdict for finding in self.findings.values()), key=VERDICTS.index)
        object.__setattr__(self, "verdict", worst)

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {self.activation} in {self.dtype}, for {self.domain}"]
        for quantity, finding in self.findings.items():
            first, *rest = _describe(finding, FORMATS[self.dtype])
            lines += [f"  {quantity}: {first}", *(f"    {line}" for line in rest)]
        return "\n".join(lines)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the error in units against x. Without `ax`, on a new figure: `plot().figure`."""
        from refnet.plots.errors import ErrorSeries, plot_errors

        series = [
            ErrorSeries(quantity, finding.x, finding.units, finding.grades == WRONG, finding.bound)
            for quantity, finding in self.findings.items()
            if finding.bound
        ]
        return plot_errors(ax, series, f"{self.activation} in {self.dtype}: {self.verdict}")

    def _content(self) -> dict[str, Any]:
        names = [entry.name for entry in fields(Finding) if entry.repr]
        findings = {
            quantity: {name: getattr(finding, name) for name in names}
            for quantity, finding in self.findings.items()
        }
        settings = {"activation": self.activation, "dtype": self.dtype, "domain": self.domain}
        return {**settings, "findings": findings}


def _describe(finding: Finding, form: Format) -> list[str]:
    notes = [f"note: {note}" for note in finding.notes]
    if (worst := finding.worst) is None:
        return [f"wrong, as {finding.cause}", *notes]
    if finding.verdict == "accurate":
        summary = f"at most {worst.units:.2g} of the {finding.bound:g} units allowed"
        return [f"accurate at {finding.probes:,} probes, {summary}", *notes]
    where = [f"{a:.5g}" if a == b else f"[{a:.5g}, {b:.5g}]" for a, b in finding.intervals]
    distance = f" ({worst.units:.2g} units)" if np.isfinite([worst.units, worst.got]).all() else ""
    return [
        f"{finding.verdict} at {finding.failures:,} of {finding.probes:,} probes",
        f"where: {', '.join(where)}",
        f"worst: x = {form.show(worst.x)}, got {form.show(worst.got)},"
        f" expected {form.show(worst.expected)}{distance}",
        *([f"likely cause: {finding.cause}"] if finding.cause else []),
        *notes,
    ]
