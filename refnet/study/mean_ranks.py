"""From scores on many tables to mean ranks, and to a winner if the evidence allows one.

Scores on different tables have different units, so only their order counts (Demšar, 2006): each
table ranks the networks, and a network's ranks are averaged.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import counted
from refnet.study.baselines import BASELINES
from refnet.study.comparison import Comparison
from refnet.study.ranking import ALPHA, any_of
from refnet.study.statistics import rank_gap_tail


@dataclass(frozen=True)
class MeanRank:
    """One row of an overall ranking. The *leader* is the network with the lowest mean rank.

    Attributes:
        mean_rank, ranks: 1 is the best on a table. Equal scores share their ranks.
        p_value: of the test that it ranks as well as the leader, corrected for every pair.
        standing: "leader", or against the leader "tied" or "worse".
    """

    name: str
    mean_rank: float
    ranks: tuple[float, ...]
    p_value: float
    standing: str


def mean_scores(comparisons: Mapping[str, Comparison], name: str) -> Array:
    """A candidate's mean test score on each table."""
    return np.array([np.mean(each.scores[name]) for each in comparisons.values()])


def mean_ranks(scores: Mapping[str, Array]) -> tuple[tuple[MeanRank, ...], float]:
    """The ranking by each network's scores on the tables, and the critical difference."""
    from scipy.stats import rankdata

    names, ranks = list(scores), rankdata(list(scores.values()), axis=0)
    count, tables = ranks.shape
    # The leader is picked after looking, so every pair counts as a test (Bonferroni).
    p_values = np.minimum(math.comb(count, 2) * rank_gap_tail(count, tables), 1)
    if count == 2:  # only a tie can change the gap's parity, and a tie is no evidence
        with_tie = np.arange(1 + tables % 2, tables, 2)
        p_values[with_tie] = p_values[with_tie - 1]
    significant = np.flatnonzero(p_values < ALPHA)
    sums, ranking = ranks.sum(axis=1), list[MeanRank]()
    for i in np.argsort(sums, kind="stable"):
        p_value = float(p_values[int(sums[i] - sums.min())])  # a half, from a tie, is dropped
        standing = "tied" if p_value >= ALPHA else "worse"
        mean, each = float(ranks[i].mean()), tuple(ranks[i].tolist())
        ranking.append(MeanRank(names[i], mean, each, p_value, standing if ranking else "leader"))
    return tuple(ranking), int(significant[0]) / tables if len(significant) else math.inf


def overall_verdict(
    ranking: Sequence[MeanRank],
    critical: float,
    comparisons: Mapping[str, Comparison],
) -> tuple[str | None, str]:
    """As on one table, a winner must train, and beat both baselines and all other activations."""
    best, tables = ranking[0].name, len(comparisons)
    activations = next(iter(comparisons.values())).activations
    rivals = [entry for entry in ranking if activations[entry.name] != activations[best]]
    tied = [entry.name for entry in rivals or ranking[1:] if entry.standing == "tied"]
    wins = {
        name: int(np.sum(mean_scores(comparisons, best) < mean_scores(comparisons, name)))
        for name in BASELINES
    }
    hardest = min(wins, key=wins.__getitem__)
    from scipy.special import bdtr

    # The sign test: the chance of so many wins in fair tosses, for any of the networks.
    p_value = len(ranking) * bdtr(tables - wins[hardest], tables, 0.5)
    failed = [
        table
        for table, each in comparisons.items()
        if any(entry.name == best and entry.failed_folds for entry in each.ranking)
    ]
    if critical == math.inf:
        reason = (
            f"{best} leads, but {tables} tables are too few to tell any two of "
            f"{counted(len(ranking), 'network')} apart."
        )
    elif failed:
        reason = f"the leading network, {best}, diverged on {failed[0]}."
    elif tied:
        reason = f"{best} leads, but cannot be told from {any_of(tied)}."
    elif p_value >= ALPHA:
        reason = (
            f"{best} leads, but beating the {hardest} on {wins[hardest]} of {tables} tables "
            "could be chance."
        )
    else:
        beaten = "every other activation" if rivals else "its other architectures"
        return (
            best,
            f"The winner across {tables} tables is {best}: it beats both baselines and {beaten}.",
        )
    return None, f"There is no clear winner: {reason}"
