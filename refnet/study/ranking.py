"""From scores on shared folds to a ranking, and to a winner if the evidence allows one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from refnet.study.baselines import BASELINES
from refnet.study.folds import FoldResult
from refnet.study.statistics import margin_of_error, paired_p_value

ALPHA = 0.05


@dataclass(frozen=True)
class Entry:
    """One row of a ranking. The *leader* is the network with the lowest score.

    Attributes:
        score, margin: the mean test RMSE or log loss, and half its 95% interval.
        accuracy: the mean test accuracy, or None for a regression.
        gap, gap_margin: the score less the leader's, and half an interval for that which is
            widened for multiple comparisons.
        p_value: of the test that the gap is 0, adjusted alike. It is below 0.05 just when the
            interval leaves out 0.
        standing: "leader", or against the leader "tied", "worse" or (a baseline) "better".
        diverged_runs: training runs that diverged, those of the search included.
        failed_folds: folds with no usable network, which got the constant baseline's score.
    """

    name: str
    score: float
    margin: float
    accuracy: float | None
    gap: float
    gap_margin: float
    p_value: float
    standing: str
    diverged_runs: int
    failed_folds: int


def rank(
    fold_results: Mapping[str, Sequence[FoldResult]], test_share: float, units: float = math.inf
) -> tuple[Entry, ...]:
    """The networks and the baselines, best first. The data have `units` independent parts.

    The leader is picked after seeing the scores, so Bonferroni's correction must count every test
    that could have been made: each pair of the K networks, and each of the K against a baseline.
    """
    scores = {name: np.array([r.score for r in folds]) for name, folds in fold_results.items()}
    order = sorted(scores, key=lambda name: scores[name].mean())
    networks = [name for name in order if name not in BASELINES]
    leading = scores[networks[0]]
    margin = partial(margin_of_error, test_share=test_share, units=units)
    entries = []
    for name in order:
        tests = len(networks) if name in BASELINES else max(math.comb(len(networks), 2), 1)
        gaps, folds = scores[name] - leading, fold_results[name]
        p_value = paired_p_value(scores[name], leading, test_share=test_share, units=units)
        p_value = min(tests * p_value, 1.0)
        standing = "tied" if p_value >= ALPHA else "worse" if gaps.mean() > 0 else "better"
        accuracies = [r.accuracy for r in folds if r.accuracy is not None]
        entries.append(
            Entry(
                name,
                score=float(scores[name].mean()),
                margin=margin(scores[name], alpha=ALPHA),
                accuracy=float(np.mean(accuracies)) if accuracies else None,
                gap=float(gaps.mean()),
                gap_margin=margin(gaps, alpha=ALPHA / tests),
                p_value=p_value,
                standing="leader" if name == networks[0] else standing,
                diverged_runs=sum(r.diverged_runs for r in folds),
                failed_folds=sum(r.failed for r in folds),
            )
        )
    return tuple(entries)


def leader(ranking: Sequence[Entry]) -> Entry:
    """The network with the lowest score."""
    return next(entry for entry in ranking if entry.standing == "leader")


def any_of(networks: Sequence[str]) -> str:
    """Their names as "a, b or c", or their number if they are many."""
    if len(networks) > 4:
        return f"{len(networks)} other networks"
    *others, last = networks
    return f"{', '.join(others)} or {last}" if others else last


def judge(ranking: Sequence[Entry], activations: Mapping[str, str]) -> tuple[str | None, str]:
    """The winner's name or None, and why. `activations` names each network's activation.

    The leader wins if it trained on every fold, and both baselines and all its rivals are worse.
    As all of these tests must pass, no further correction is needed for making them together.
    Its rivals are the networks of other activations, or its other architectures if there are none.
    """
    best = leader(ranking)
    others = [entry for entry in ranking if entry.name in activations and entry is not best]
    rivals = [entry for entry in others if activations[entry.name] != activations[best.name]]
    beaten = "every other activation" if rivals else "its other architectures"
    tied = [entry.name for entry in rivals or others if entry.standing == "tied"]
    unbeaten = [entry for entry in ranking if entry.name in BASELINES and entry.standing != "worse"]
    if best.failed_folds:
        reason = f"even the leading network, {best.name}, diverged. Try lower learning rates."
    elif unbeaten and unbeaten[0].standing == "better":
        reason = f"the {unbeaten[0].name} is better than the leading network, {best.name}."
    elif unbeaten:
        names = " or the ".join(entry.name for entry in unbeaten)
        reason = f"the leading network, {best.name}, is not clearly better than the {names}."
    elif tied:
        reason = (
            f"{best.name} leads and beats both baselines, but cannot be told from {any_of(tied)}."
        )
    else:
        also = f" and {beaten}" if others else "; no other network was entered"
        return best.name, f"The winner is {best.name}: it beats both baselines{also}."
    return None, f"There is no clear winner: {reason}"
