"""Cutting a long formula into stages, each of which gets a loop of its own (loop fission).

A polynomial is a chain of operations that each wait for the last. A processor fills the wait with
work on later rows, but it looks only some hundred instructions ahead. In a long formula that is
not far enough, and its arithmetic stands idle. In a short one it is.
"""

import math
from collections import Counter
from typing import NamedTuple

from refnet.kernels.formulas.simplifying import cut
from refnet.tracing.operations import COMPARISONS, LOGIC
from refnet.tracing.tracer import Program

_LEAVES = ("symbol", "constant")
_LATENCIES = {"add": 4, "subtract": 4, "multiply": 3, "divide": 12, "sqrt": 16}  # others take 1
_LONGEST = 40  # cycles that a stage may take for one row
_WORTH_CUTTING = 70


class Stage(NamedTuple):
    program: Program
    results: tuple[str, ...]  # the symbols by which later stages know its results


def in_stages(program: Program) -> tuple[list[Stage], Program]:
    """The stages that come first, and the program that gives the results from theirs."""
    stages: list[Stage] = []
    if any(step[0] == "only_if" for step in program.steps):  # a stage would skip nothing
        return stages, program
    longest = max(_cycles_left(program))
    count = math.ceil(longest / _LONGEST) if longest > _WORTH_CUTTING else 1
    for later in reversed(range(1, count)):
        handed_on = _handed_on(program, longest * later / count)
        names = {step: f"stage {len(stages)}, {n}" for n, step in enumerate(handed_on)}
        before, program = cut(program, names)
        stages.append(Stage(before, tuple(names.values())))
    return stages, program


def _cycles_left(program: Program) -> list[int]:
    """For each step, the longest chain from its start to a result."""
    left = [0] * len(program.steps)
    uses = Counter(i for step in program.steps if step[0] not in _LEAVES for i in step[1:])
    is_fused = [False] * len(left)  # a product that is part of a multiply-add
    for i, (operation, *arguments) in reversed(list(enumerate(program.steps))):
        if operation in _LEAVES:
            continue
        if not (operation == "multiply" and is_fused[i]):
            left[i] += _LATENCIES.get(operation, 1)
        for j in arguments:
            left[j] = max(left[j], left[i])
            is_fused[j] = operation in ("add", "subtract") and uses[j] == 1
    return left


def _handed_on(program: Program, cycles: float) -> list[int]:
    """What the steps of the last so many cycles need of earlier ones.

    A truth value cannot be stored as a number can, so it is found again.
    """
    left, needed, handed_on = _cycles_left(program), set(program.results), []
    for i, (operation, *arguments) in reversed(list(enumerate(program.steps))):
        if i not in needed or operation in _LEAVES:
            continue
        if left[i] > cycles and operation not in COMPARISONS | LOGIC:
            handed_on.append(i)
        else:
            needed.update(arguments)
    return handed_on
