"""The tables and figures of results.md. MNIST's is redone only if REFNET_TEST_DATA has the data."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import gmean

from refnet.activations import PAPER_BELLS
from refnet.data.targets import FAMILIES
from refnet.reporting import Cell, Claim, Figure, Table
from refnet.reproduce.formatting import number, quoted
from refnet.reproduce.nai import mnist, published, qbnn, quadrature, regression
from refnet.reproduce.nai.regression_claims import PUBLISHED, claims, typical_error
from refnet.reproduce.nai.sweep import run_sweep
from refnet.reproduce.part import Settings
from refnet.reproduce.protocols import PROTOCOLS

from ._blocks import replace_block, table

SEEDS = range(5)


def generate(docs: Path) -> None:
    page = docs / "results.md"
    series, networks = (part.run(Settings(), None).blocks for part in (quadrature, qbnn))
    replace_block(page, "series", main_tables(series))
    replace_block(page, "qbnn", main_tables(networks))
    (by_size,) = (b for b in networks if getattr(b, "name", "") == "qbnn-error-against-nodes")
    save_small(by_size, docs / "figures" / "results-qbnn.png")

    sweeps = {name: [run_sweep(p, seed=seed) for seed in SEEDS] for name, p in PROTOCOLS.items()}
    means = {
        name: gmean([s.train_mse.mean(axis=-1) for s in by_seed])
        for name, by_seed in sweeps.items()
    }
    replace_block(page, "regression", regression_table(means))
    replace_block(page, "claims", claims_table(sweeps))
    first = {name: by_seed[0] for name, by_seed in sweeps.items()}
    save_small(regression.overview(first), docs / "figures" / "results-regression.png")

    if data := os.environ.get("REFNET_TEST_DATA"):
        report = mnist.run(Settings(mnist=Path(data, "mnist")), None)
        replace_block(page, "mnist", mnist_table(report.results["models"]))
    else:
        print("REFNET_TEST_DATA is not set, so the MNIST table stays as it is")


def regression_table(means) -> str:
    rows = []
    for a, f in np.ndindex(PUBLISHED.shape[:2]):
        theirs = [*PUBLISHED[a, f], typical_error(PUBLISHED[a, f])]
        case = f"{regression.TITLES[a]}, {FAMILIES[f]}"
        rows.append([case, "paper", *(quoted(value, 3) for value in theirs)])
        for name, errors in means.items():
            ours = [*errors[a, f], typical_error(errors[a, f])]
            rows.append(["", name, *(number(value, 3) for value in ours)])
    return markdown(["case", "", *PAPER_BELLS, "all but ELU"], rows)


def claims_table(sweeps) -> str:
    def tally(found: tuple[Claim, ...]) -> str:
        verdicts = [claim.verdict for claim in found]
        order = ("held", "partly held", "not shown", "did not hold")
        return ", ".join(f"{v} ({verdicts.count(v)})" for v in order if v in verdicts)

    by_claim = [
        list(zip(*(claims(scores, name) for scores in by_seed), strict=True))
        for name, by_seed in sweeps.items()
    ]
    rows = [
        [found[0][0].statement.rpartition(" (")[0], *map(tally, found)]
        for found in zip(*by_claim, strict=True)
    ]
    return markdown(["the paper's claim", *sweeps], rows)


def mnist_table(models) -> str:
    rows = [["paper", *map(quoted, published.MNIST_ACCURACY)]]
    for name in PROTOCOLS:
        rows.append([name, *(number(m["accuracy"]) for m in models if m["protocol"] == name)])
    return markdown(["accuracy", *PAPER_BELLS], rows)


def main_tables(blocks) -> str:
    return "\n\n".join(
        f"{block.caption}:\n\n{markdown(block.header, block.rows)}"
        for block in blocks
        if isinstance(block, Table) and block.main
    )


def markdown(header, rows) -> str:
    """A table with the paper's figures in italics."""

    def text(cell: str | Cell) -> str:
        if isinstance(cell, str):
            return cell
        return f"*{cell.text}*" if cell.style == "muted" and cell.text else cell.text

    return table(header, [map(text, row) for row in rows])


def save_small(figure: Figure, path: Path) -> None:
    Image.open(io.BytesIO(figure.image)).convert("RGB").quantize(128).save(path, optimize=True)
