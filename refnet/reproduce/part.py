"""What a part of `refnet reproduce` is given, and what it hands back.

The part NAME is the module `NAME` in the folder of its paper, with one function:

    def run(settings: Settings, executor: Executor | None) -> PartReport

It writes no file and prints nothing but progress. Its numbers depend on the settings alone,
never on the executor.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refnet.reporting import Block, Verdict
from refnet.reproduce.protocols import PROTOCOLS

# Each part's folder, in the order of the page.
PARTS = {
    "bells": "nai",
    "quadrature": "nai",
    "qbnn": "nai",
    "regression": "nai",
    "widths": "nai",
    "mnist": "nai",
    "transfer": "barycentric",
}

# A part that shares models with an earlier one. If that has just run, `run` also gets its results.
BUILDS_ON = {"widths": "regression"}


@dataclass(frozen=True)
class Settings:
    """The user's choices. Without a `dtype`, each experiment uses the one that suits it."""

    seed: int = 0
    protocols: tuple[str, ...] = tuple(PROTOCOLS)
    targets: int = 50
    dtype: str | None = None
    backend: str = "auto"
    mnist: Path | None = None


@dataclass(frozen=True)
class PartReport:
    """A part's section of the page, and its numbers for results.json.

    `results` holds the part's own constants and a record for each model. Arrays and dataclasses
    may stand in it.
    """

    title: str
    blocks: Sequence[Block]
    results: Mapping[str, Any]


def verdict(*checks: bool) -> Verdict:
    """Whether a claim held in all, some or none of the cases that it covers."""
    return "held" if all(checks) else "partly held" if any(checks) else "did not hold"
