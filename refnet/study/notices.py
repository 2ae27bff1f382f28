"""What a reader of a comparison should know about the data before trusting it."""

import numpy as np

from refnet._support.wording import listed
from refnet.model.dataset import Dataset
from refnet.model.scaling import Scaling


def task_notice(data: Dataset, inferred: bool) -> str:
    """What is being predicted, and how to overrule a guess."""
    if data.classes is None:
        return f"Regression on {data.target!r}."
    notice = f"Classification of {data.target!r} into {len(data.classes)} classes"
    if inferred and len(data.classes) > 2 and not isinstance(data.classes[0], str):
        return (
            f"{notice}, as it holds only a few whole numbers. If they are quantities, "
            "set the task to regression (--task regression)."
        )
    return f"{notice}."


def constant_inputs(data: Dataset) -> list[str]:
    """The inputs that have one value in every row. A gap counts as a value."""
    gaps = np.isnan(data.x)
    varies = (Scaling.of(np.where(gaps, 0, data.x)).spread > 0) | (gaps.any(0) & ~gaps.all(0))
    return [data.inputs[j] for j in np.flatnonzero(~varies)]


def data_notices(data: Dataset, folds: int) -> list[str]:
    """Weights and groups; constant inputs, rare classes and repeated rows."""
    notices = []
    if data.weights is not None:
        notices.append("The rows count by their weights, in training and in the scores.")
    if data.groups is not None:
        count = len(np.unique(data.groups))
        caution = " With so few, the intervals may be too narrow." * (count < 4 * folds)
        notices.append(f"Each of the {count:,} groups stays within one fold.{caution}")
    if constant := [repr(name) for name in constant_inputs(data)]:
        notices.append(f"Inputs that never vary have no effect: {listed(constant, most=8)}.")
    if data.classes is not None:
        counts = np.bincount(data.y, minlength=data.outputs)
        if rare := [f"{data.classes[i]!r} ({counts[i]})" for i in np.flatnonzero(counts < folds)]:
            notices.append(
                f"Classes with fewer than {folds} rows can hardly be learned or tested: "
                f"{listed(rare, most=8)}."
            )
    repeated = len(data) - len({hash(row.tobytes()) for row in np.column_stack([data.x, data.y])})
    if repeated > len(data) / 20 and data.groups is None:
        notices.append(
            f"{repeated:,} of the {len(data):,} rows repeat another exactly. If they are copies "
            "and not new measurements, remove them: a copy in a test fold rewards memorising."
        )
    return notices
