"""What paired errors support: a winner among the bells, or a claim that one group is better.

An error is lower for the better model, and NaN for one that diverged.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import PAPER_BELLS
from refnet.reporting import Verdict
from refnet.study.statistics import holm, paired_p_value

LEVEL = 0.05


def pairwise_p_values(errors: Array) -> Array:
    """The p-value of each pair of rows of (bell, case) errors, by Holm's rule over all pairs.

    All pairs count, not only those with the leader, because the leader is picked after the fact.
    """
    pairs = list(combinations(range(len(errors)), 2))
    adjusted = holm([paired_p_value(errors[i], errors[j]) for i, j in pairs])
    p_values = np.ones((len(errors), len(errors)))
    for (i, j), p in zip(pairs, adjusted, strict=True):
        p_values[i, j] = p_values[j, i] = p
    return p_values


def separated_pairs(errors: Array) -> int:
    """How many pairs of bells differ significantly."""
    return int(np.sum(pairwise_p_values(errors) < LEVEL)) // 2


def winner(errors: Array) -> int | None:
    """The bell whose mean error is significantly below every other's, if there is one."""
    if not np.isfinite(errors).all():
        return None
    leader = int(errors.mean(axis=1).argmin())
    against_others = np.delete(pairwise_p_values(errors)[leader], leader)
    return leader if np.all(against_others < LEVEL) else None


def group_error(errors: Array, bells: Sequence[str]) -> Array:
    """The mean over some of the paper's bells, which lie along the last axis but one."""
    rows = [PAPER_BELLS.index(bell) for bell in bells]
    return np.asarray(errors[..., rows, :].mean(axis=-2))


def other_bells(bells: Sequence[str]) -> list[str]:
    """The paper's bells that are not among these."""
    return [bell for bell in PAPER_BELLS if bell not in bells]


def assess_claim(claimed_better: Array, claimed_worse: Array) -> tuple[Verdict, str]:
    """Test a claim in each of its comparisons, and say in words what came out.

    The last axis holds the paired cases, and the axes before it the comparisons.
    """
    better, worse = (e.reshape(-1, e.shape[-1]) for e in (claimed_better, claimed_worse))
    significant = holm([paired_p_value(a, b) for a, b in zip(better, worse, strict=True)]) < LEVEL
    ours, theirs = better.mean(axis=1), worse.mean(axis=1)
    supporting = int(np.sum(significant & (ours < theirs)))
    opposing = int(np.sum(significant & (ours > theirs)))

    verdict: Verdict = "not shown"
    if supporting:
        verdict = "held" if supporting == len(better) else "partly held"
    elif opposing:
        verdict = "did not hold"

    words = (
        f"Of {len(better)} paired comparisons, {np.sum(ours < theirs)} went that way "
        f"({supporting} significantly) and {np.sum(ours > theirs)} the other way "
        f"({opposing} significantly)."
    )
    if untested := int(np.sum(np.isnan(ours + theirs))):
        words += f" {untested} could not be tested, because a model diverged."
    return verdict, words
