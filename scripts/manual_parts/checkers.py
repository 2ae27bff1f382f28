"""The scores of `check` and its peers in docs/checkers.md, and the guide's report and figure."""

from pathlib import Path

import numpy as np

import refnet
from refnet.plots.style import save
from scripts.manual_parts._blocks import replace_block, table
from validation.oracle import first_batch, second_batch
from validation.oracle.case import gelu
from validation.oracle.frameworks import jax_rejects, random_inputs, torch_rejects

SPREADS = (1, 10)


def generate(docs: Path) -> None:
    page = docs / "checking-gradients.md"
    replace_block(docs / "checkers.md", "scores", scores())
    report = refnet.check("gelu", value=gelu, grad=first_batch.tanh_gelu_grad, dtype="float32")
    save(report.plot().figure, docs / "figures" / "check-errors.png", dpi=100)
    report = refnet.check("tanh", value=np.tanh, grad=lambda x: 1 - np.tanh(x) ** 2)
    replace_block(page, "report", f"```text\n{report}\n```")


def scores() -> str:
    groups = [first_batch.BUGS + second_batch.BUGS, first_batch.SOUND + second_batch.SOUND]
    cases = [case for group in groups for case in group]
    verdicts = {case.name: case.check().verdict for case in cases}
    rejected = {"`refnet.check`": {name for name in verdicts if verdicts[name] == "wrong"}}
    checkers = {"torch.autograd.gradcheck": torch_rejects, "jax.test_util.check_grads": jax_rejects}
    for name, rejects in checkers.items():
        for spread in SPREADS:
            failed = {case.name for case in cases if rejects(case, random_inputs(case, spread))}
            rejected[f"`{name}`, sd {spread}"] = failed

    def score(names, group):
        doubles = [case for case in group if case.dtype == "float64"]
        return "{} ({})".format(*(sum(c.name in names for c in part) for part in (group, doubles)))

    rows = [["cases (those in float64)", *(score(verdicts, group) for group in groups)]]
    rows += [
        [label, *(score(names, group) for group in groups)] for label, names in rejected.items()
    ]
    header = ["", "bugs found", "sound functions rejected"]
    missed = [case.name for case in groups[0] if verdicts[case.name] != "wrong"]
    listed = "; ".join(f"{name} (`{verdicts[name]}`)" for name in missed) or "none"
    return f"{table(header, rows)}\n\nThe bugs that refnet does not call `wrong`: {listed}."
