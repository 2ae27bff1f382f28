"""The top of the report: which claims held, and our numbers beside the papers'.

All of it comes from results.json, so it also covers the parts that an earlier run left.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from refnet._support.notices import notice
from refnet.reporting import Block, Card, Cards, Claim, Heading, Text, Verdict
from refnet.reproduce.headlines import HEADLINES
from refnet.reproduce.part import PARTS
from refnet.reproduce.protocols import PROTOCOLS

_UNDER_A_PROTOCOL = re.compile(rf" \(({'|'.join(PROTOCOLS)})\)\.$")


def summary(records: Mapping[str, Any], titles: Mapping[str, str]) -> list[Block]:
    """A tally, and a card for each part of the page. `titles` are those of its sections."""
    cards, counts = [], Counter[Verdict]()
    for name in (name for name in PARTS if name in titles):
        try:
            claims = _each_once(records[name]["claims"])
            figures = list(HEADLINES[name](records[name]["results"])) if name in HEADLINES else []
        except (LookupError, TypeError, ValueError):
            notice(f"results.json lacks the numbers of the part {name}; run that part again")
            claims, figures = [], []
        rows = [(what, _text(paper), _text(ours)) for what, paper, ours in figures]
        theirs = [claim for claim in claims if not claim.statement.startswith("Our ")]
        counts.update(claim.verdict for claim in theirs)
        cards.append(Card(name, titles[name], rows, theirs or claims))  # a part may be all our own
    tally = ", ".join(f"{counts[v]} {v}" for v in get_args(Verdict) if counts[v])
    absent = [name for name in PARTS if name not in titles]
    lines = []
    if counts:
        lines.append(f"Of {counts.total()} claims of the papers: {tally}.")
    if absent:
        lines.append(f"Not run: {', '.join(absent)}.")
    return [Heading("Summary"), Text(" ".join(lines), main=True), Cards(cards)]


def _each_once(claims: Sequence[Mapping[str, Any]]) -> list[Claim]:
    """Each claim once, however many protocols it was tested under."""
    verdicts: dict[str, dict[str, Verdict]] = defaultdict(dict)
    for claim in claims:
        protocol = _UNDER_A_PROTOCOL.search(claim["statement"])
        statement = _UNDER_A_PROTOCOL.sub(".", claim["statement"])
        verdicts[statement][protocol[1] if protocol else ""] = claim["verdict"]
    return [_over_protocols(statement, found) for statement, found in verdicts.items()]


def _over_protocols(statement: str, found: Mapping[str, Verdict]) -> Claim:
    verdicts = set(found.values())
    if len(verdicts) == 1:
        return Claim(statement, verdicts.pop(), "")
    overall: Verdict = "partly held" if verdicts & {"held", "partly held"} else "not shown"
    return Claim(statement, overall, "; ".join(f"{name}: {v}" for name, v in found.items()))


def _text(values: Sequence[float | None]) -> str:
    """One number, or the range of several. A run that diverged has None."""
    finished = sorted(v for v in values if v is not None and math.isfinite(v))
    ends = dict.fromkeys(f"{v:#.3g}" for v in finished[:1] + finished[-1:])
    text = " to ".join(ends)
    if diverged := len(values) - len(finished):
        text += f" ({diverged} diverged)"
    return text or "–"
