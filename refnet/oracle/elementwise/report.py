"""What `check` returns: a verdict, and a finding for each quantity that was checked."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.elementwise.probes import Domain
from refnet.oracle.formats import FORMATS, Format
from refnet.oracle.verdicts import WRONG, Budget, FindingsReport, margin_text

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
    form: Format = field(default=FORMATS["float64"], repr=False)

    def describe(self) -> list[str]:
        notes, show = [f"note: {note}" for note in self.notes], self.form.show
        if (worst := self.worst) is None or self.verdict == "inconclusive":
            return [f"{self.verdict}, as {self.cause}", *notes]
        if self.verdict == "accurate":
            summary = margin_text(worst.units, self.bound or 0)
            return [f"accurate at {self.probes:,} probes, {summary}", *notes]
        where = [f"{a:.5g}" if a == b else f"[{a:.5g}, {b:.5g}]" for a, b in self.intervals]
        is_finite = np.isfinite([worst.units, worst.got]).all()
        return [
            f"{self.verdict} at {self.failures:,} of {self.probes:,} probes",
            f"where: {', '.join(where)}",
            f"worst: x = {show(worst.x)}, got {show(worst.got)}, expected {show(worst.expected)}"
            + (f" ({worst.units:.2g} units)" if is_finite else ""),
            *([f"likely cause: {self.cause}"] if self.cause else []),
            *notes,
        ]


@dataclass(frozen=True, repr=False)
class CheckReport(FindingsReport):
    """The verdict, "accurate", "imprecise", "inconclusive" or "wrong", is the worst finding's."""

    activation: str
    dtype: str
    domain: Domain
    findings: dict[str, Finding]  # by "value", "grad", "grad2", "grad_theta", ...
    budget: Budget | None = None

    @property
    def subject(self) -> str:
        return f"{self.activation} in {self.dtype}, for {self.domain}"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the error in units against x. Without `ax`, on a new figure: `plot().figure`."""
        from refnet.plots.errors import ErrorSeries, plot_errors

        series = [
            ErrorSeries(quantity, finding.x, finding.units, finding.grades == WRONG, finding.bound)
            for quantity, finding in self.findings.items()
            if finding.bound
        ]
        return plot_errors(ax, series, f"{self.activation} in {self.dtype}: {self.verdict}")
