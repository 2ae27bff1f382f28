"""`rank_across`: one ranking from the comparisons on many tables, and its report."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from refnet.reporting import (
    Block,
    Cell,
    Figure,
    Section,
    Table,
    Text,
    page_html,
    section_text,
    write_report,
)
from refnet.study.comparison import Comparison
from refnet.study.mean_ranks import MeanRank, mean_ranks, mean_scores, overall_verdict
from refnet.study.ranking import ALPHA, leader

COMMAND = "compare across tables"  # names the format of its results.json
_METHOD = (
    "Each table had its own comparison, and its networks were ranked by their mean test score. "
    "The critical difference is the least gap between two mean ranks that is significant at the "
    "5% level, by the exact distribution of such gaps, with Bonferroni's correction for every "
    "pair. The leader is the winner only if every other activation is that far behind, and if it "
    "beats each baseline on more tables than chance explains. The tables must be independent, and "
    "chosen before their results were seen."
)


@dataclass(frozen=True, eq=False, repr=False)
class OverallRanking:
    """What `refnet.rank_across` returns. Printing it shows the ranking and the verdict.

    Attributes:
        comparisons: each table's own, by name.
        ranking: the networks that took part on every table, best first.
        critical_difference: the least gap between two mean ranks that is significant; ∞ if
            there are too few tables for any to be.
        winner, verdict: a name or None, and why.
        notices: anything that bears on the result.

    >>> import numpy as np, refnet
    >>> x, quick = np.linspace(-1, 1, 40), {"epochs": 50, "folds": 2, "repeats": 1}
    >>> targets = {"vee": np.abs(x), "bowl": x * x}
    >>> each = {k: refnet.compare(x, y, ["linear", "relu"], **quick) for k, y in targets.items()}
    >>> overall = rank_across(each)
    >>> overall.ranking[0].name, overall.critical_difference, overall.winner
    ('relu', inf, None)
    """

    comparisons: Mapping[str, Comparison]
    ranking: tuple[MeanRank, ...]
    critical_difference: float
    winner: str | None
    verdict: str
    notices: tuple[str, ...]

    def summary(self) -> str:
        """The notices, the ranking and the verdict."""
        return section_text(Section("ranking", "Ranking across tables", self._ranking_blocks()))

    def write(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write results.json, and index.html with the critical-difference plot.

        Files of those names that are not from such a ranking are replaced only with `force`.
        """
        sections = [
            Section("ranking", "Ranking", [*self._ranking_blocks(), self._figure()]),
            Section("tables", "Tables", [self._leaders_table(), self._scores_table()]),
            Section("method", "Method", [Text(_METHOD)]),
        ]
        title = f"Which activation is best across {len(self.comparisons)} tables?"
        tables = [
            {
                "name": name,
                "metric": each.metric,
                "winner": each.winner,
                "verdict": each.verdict,
                "scores": {entry.name: entry.score for entry in each.ranking},
            }
            for name, each in self.comparisons.items()
        ]
        results = {
            "alpha": ALPHA,
            "critical_difference": self.critical_difference,
            "winner": self.winner,
            "verdict": self.verdict,
            "notices": self.notices,
            "ranking": self.ranking,
            "tables": tables,
        }
        write_report(folder, COMMAND, results, page_html(title, sections), force)

    def __repr__(self) -> str:
        return self.summary()

    def _ranking_blocks(self) -> list[Block]:
        rows: list[list[str | Cell]] = []
        for entry in self.ranking:
            standing = Cell("winner", "winner") if entry.name == self.winner else entry.standing
            p_value = f"{entry.p_value:.3f}" if entry.p_value >= 1e-3 else "<0.001"
            numbers = [f"{entry.mean_rank:.2f}", str(entry.ranks.count(1)), p_value if rows else ""]
            rows.append([entry.name, standing, *numbers])
        note = "p is against the leader, and corrected for multiple comparisons."
        if self.critical_difference < math.inf:
            note = f"The critical difference is {self.critical_difference:.2f}. {note}"
        caption = f"Mean ranks over {len(self.comparisons)} tables; lower is better"
        header = ["candidate", "standing", "mean rank", "times first", "p"]
        table = Table(caption, header, rows, note=note, labels=2, main=True)
        notices = [Text(notice, main=True) for notice in self.notices]
        return [*notices, table, Text(self.verdict, main=True)]

    def _leaders_table(self) -> Table:
        rows = [
            [name, leader(each.ranking).name, each.winner or "none", each.metric]
            for name, each in self.comparisons.items()
        ]
        return Table(
            "Each table's own result", ["table", "leader", "winner", "score"], rows, labels=4
        )

    def _scores_table(self) -> Table:
        scores = [mean_scores(self.comparisons, entry.name) for entry in self.ranking]
        rows = [
            [name]
            + [
                Cell(
                    f"{own[i]:.4g} ({entry.ranks[i]:g})",
                    "winner" if entry.ranks[i] == 1 else "plain",
                )
                for entry, own in zip(self.ranking, scores, strict=True)
            ]
            for i, name in enumerate(self.comparisons)
        ]
        header = ["table", *(entry.name for entry in self.ranking)]
        return Table("Mean test scores, and their ranks", header, rows)

    def _figure(self) -> Figure:
        from refnet.plots.comparison import plot_critical_difference
        from refnet.plots.style import new_figure

        figure, (ax,) = new_figure(size=(7.2, 1.4 + 0.3 * len(self.ranking)))
        means = {entry.name: entry.mean_rank for entry in self.ranking}
        plot_critical_difference(ax, means, self.critical_difference)
        caption = (
            "Each network's mean rank. Networks that a thick bar joins are closer than the "
            "critical difference, so these tables cannot tell them apart."
        )
        return Figure.of("critical-difference", caption, figure)


def rank_across(comparisons: Mapping[str, Comparison]) -> OverallRanking:
    """Rank the networks of several comparisons, each made on a table of its own.

    Args:
        comparisons: what `refnet.compare` returned for each table, by the table's name. The
            tables must be independent, and chosen before their results were seen.

    >>> rank_across({})
    Traceback (most recent call last):
    ValueError: a ranking across tables needs at least two, not 0
    """
    networks, notices = _common_networks(comparisons)
    ranking, critical = mean_ranks({name: mean_scores(comparisons, name) for name in networks})
    winner, verdict = overall_verdict(ranking, critical, comparisons)
    return OverallRanking(dict(comparisons), ranking, critical, winner, verdict, tuple(notices))


def _common_networks(comparisons: Mapping[str, Comparison]) -> tuple[list[str], list[str]]:
    """The networks that every comparison has, and a notice of any others."""
    if not isinstance(comparisons, Mapping) or not all(
        isinstance(each, Comparison) for each in comparisons.values()
    ):
        raise ValueError("comparisons must be a dict of what refnet.compare returns, by name")
    if len(comparisons) < 2:
        raise ValueError(f"a ranking across tables needs at least two, not {len(comparisons)}")
    for (a, first), (b, second) in combinations(comparisons.items(), 2):
        if first.scores == second.scores:
            raise ValueError(f"{a} and {b} are the same table, which must not count twice")
    entered = dict.fromkeys(name for each in comparisons.values() for name in each.activations)
    common = [n for n in entered if all(n in each.activations for each in comparisons.values())]
    if len(common) < 2:
        raise ValueError("a ranking needs at least two networks that take part on every table")
    if others := [name for name in entered if name not in common]:
        return common, [
            f"Not ranked, as they did not take part on every table: {', '.join(others)}."
        ]
    return common, []
