"""A comparison in words and tables: for the terminal, and as a page beside results.json."""

import math
import os
from collections.abc import Callable

from refnet._support.wording import counted
from refnet.reporting import (
    Block,
    Cell,
    Section,
    Table,
    Text,
    page_html,
    section_text,
    write_report,
)
from refnet.study.ranking import Entry, leader
from refnet.study.record import Record


def as_text(record: Record, notices: bool = True) -> str:
    """The notices, the ranking and the verdict."""
    lines = [Text(notice, main=True) for notice in record.notices if notices]
    blocks: list[Block] = [*lines, _ranking_table(record), *_conclusions(record)]
    return section_text(Section("ranking", "Ranking", blocks))


def write(record: Record, folder: str | os.PathLike[str], description: str, force: bool) -> None:
    """Write the page and results.json."""
    from refnet.study import figures

    data, curves = record.data, figures.curves_figure(record)
    about = description.splitlines() or [f"Inputs: {', '.join(data.inputs)}."]
    ranking: list[Block] = [*_conclusions(record), _ranking_table(record)]
    too_many = "There are too many classes to draw."
    sections = [
        Section("ranking", "Ranking", [*ranking, figures.gaps_figure(record)]),
        Section("fit", "The leader's fit", [figures.fit_figure(record) or Text(too_many)]),
        Section("curves", "Learning curves", [curves or Text("No network trained.")]),
        Section("data", "Data", [Text(line) for line in (*about, *record.notices)]),
        Section("method", "Method", [Text(paragraph) for paragraph in _method(record)]),
    ]
    count = len(data.inputs)
    page = page_html(
        f"Which activation is best for {data.target}?",
        sections,
        f"{data.task.capitalize()} on {len(data):,} rows with {counted(count, 'input')}.",
    )
    write_report(folder, "compare", record.results(description), page, force)


def _conclusions(record: Record) -> list[Text]:
    lines = [record.verdict]
    if any(entry.diverged_runs or entry.failed_folds for entry in record.ranking):
        lines.append(
            "Some training runs diverged, and the search passed over them. If a fold has no "
            "usable network, it is shown as failed and gets the constant baseline's score."
        )
    return [Text(line, main=True) for line in lines]


def _ranking_table(record: Record) -> Table:
    best, entries = leader(record.ranking), record.ranking
    number = _formatter(best.margin or best.score)

    def against_leader(text: Callable[[Entry], str]) -> Callable[[Entry], str]:
        return lambda entry: "" if entry is best else text(entry)

    columns: dict[str, Callable[[Entry], str]] = {
        "standing": lambda e: "winner" if e.name == record.winner else e.standing,
        f"test {record.metric}": lambda e: f"{number(e.score)} ± {number(e.margin)}",
        "accuracy": lambda e: f"{e.accuracy:.1%}",
        "gap to leader": against_leader(lambda e: f"{number(e.gap, '+')} ± {number(e.gap_margin)}"),
        "p": against_leader(lambda e: f"{e.p_value:.3f}" if e.p_value >= 1e-3 else "<0.001"),
        "diverged": _divergences,
    }
    if record.data.classes is None:
        del columns["accuracy"]
    if not any(map(columns["diverged"], entries)):
        del columns["diverged"]
    rows = [
        [Cell(e.name, "plain" if e.name in record.designs else "muted")]
        + [Cell(text(e), "winner" if text(e) == "winner" else "plain") for text in columns.values()]
        for e in entries
    ]
    return Table(
        f"Means over {record.repeats} × {record.folds} test folds; lower is better",
        ["candidate", *columns],
        rows,
        note="± is a 95% interval that allows for overlapping folds. Gaps and p are paired by "
        "fold and corrected for multiple comparisons.",
        labels=2,
        main=True,
    )


def _divergences(entry: Entry) -> str:
    runs = counted(entry.diverged_runs, "run")
    if entry.failed_folds:
        return f"{runs}, {counted(entry.failed_folds, 'fold')} failed"
    return runs if entry.diverged_runs else ""


def _formatter(margin: float) -> Callable[..., str]:
    """Write numbers to the second digit of `margin`, or with an exponent if that would be long."""
    decimals = max(1 - math.floor(math.log10(margin)), 0) if 0 < margin < math.inf else 2

    def number(value: float, sign: str = "") -> str:
        is_short = decimals <= 6 and max(abs(value), margin) < 1e8
        return format(value, f"{sign}.{decimals}f" if is_short else f"{sign}.2e")

    return number


def _layers(hidden: tuple[int, ...]) -> str:
    if len(set(hidden)) == 1:
        return f"{counted(len(hidden), 'hidden layer')} of {counted(hidden[0], 'unit')}"
    return f"hidden layers of {', '.join(map(str, hidden[:-1]))} and {hidden[-1]} units"


def _method(record: Record) -> list[str]:
    schedule = record.trial.schedule
    rates = ", ".join(f"{rate:g}" for rate in schedule.learning_rates)
    start = f"the weights of {record.init}" if record.init else "the default weights for its depth"
    return [
        f"The rows were dealt into {record.folds} folds in {record.repeats} random ways, with "
        f"seed {record.seed}. Every candidate met the same folds and seeds. The treatment "
        "of the columns and all other choices were learnt from the training rows alone.",
        f"Each network has {_layers(record.hidden)}, and starts from {start}. It was trained "
        f"with Adam, at a rate that falls along a cosine from {rates}, for up to "
        f"{schedule.epochs:,} epochs in batches of at most {schedule.batch_size}. Held-out "
        "training rows picked the weight decay and the rate, and that run was then repeated on all "
        "the training rows. "
        "A bell (b-) trains its width θ, unless it is marked fixed-theta. A qbnn has its bells "
        "at fixed nodes. The linear baseline is ridge or logistic regression.",
        "The leader is the network with the lowest mean score. It is the winner only if it is "
        "better than both baselines and every other activation in paired t tests at the 5% level, "
        "with Nadeau and Bengio's correction for overlapping folds and Bonferroni's for every "
        "pair that could have been tested. The result holds for networks of this size, trained "
        "in this way, on rows that are independent of each other.",
    ]
