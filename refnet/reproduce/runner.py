"""Running the parts in turn, and saving each as soon as it is done."""

import importlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from refnet._support.arrays import choice
from refnet.reporting import Claim, Section, Text, package_versions
from refnet.reproduce.folder import ReportFolder
from refnet.reproduce.part import BUILDS_ON, PARTS, PartReport, Settings
from refnet.study.executors import open_executor


def select_parts(names: Sequence[str], mnist_at_hand: bool) -> list[str]:
    """The parts to run, with the slow MNIST last. No name means all that need no download."""
    for name in names:
        choice(name, (*PARTS, "all"), "part")
    if "all" in names or (mnist_at_hand and not names):
        names = list(PARTS)
    chosen = [part for part in PARTS if (part in names if names else part != "mnist")]
    return sorted(chosen, key=lambda part: part == "mnist")


def run_parts(
    parts: Sequence[str],
    settings: Settings,
    folder: ReportFolder,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Section]:
    """Yield the section of each part once it is in the folder."""
    results: dict[str, Any] = {}
    with open_executor(workers, scheduler) as executor:
        for name in parts:
            start = time.perf_counter()
            module = importlib.import_module(f"refnet.reproduce.{PARTS[name]}.{name}")
            earlier = {part: results[part] for part in results if part == BUILDS_ON.get(name)}
            report: PartReport = module.run(settings, executor, **earlier)
            results[name] = report.results
            record = {
                "settings": {**asdict(settings), "workers": workers, "scheduler": scheduler},
                "versions": package_versions(),
                "seconds": round(time.perf_counter() - start, 1),
                "claims": [block for block in report.blocks if isinstance(block, Claim)],
                "results": report.results,
            }
            repeat = Text(f"To repeat this part: {_command(name, settings)}")
            section = Section(name, report.title, [*report.blocks, repeat])
            folder.add(section, record)
            yield section


def _command(part: str, settings: Settings) -> str:
    """Parts of one page may come from different runs, so each names its own settings."""
    default, words = Settings(), ["refnet reproduce", part, f"--seed {settings.seed}"]
    if settings.protocols != default.protocols:
        words.append(f"--protocol {settings.protocols[0]}")
    for flag in ("targets", "dtype", "backend"):
        if getattr(settings, flag) != getattr(default, flag):
            words.append(f"--{flag} {getattr(settings, flag)}")
    if settings.mnist and part == "mnist":
        words.append("--mnist DIR")
    return " ".join(words)
