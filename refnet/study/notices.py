"""What a reader of a comparison should know about the data before trusting it."""

import numpy as np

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


def data_notices(data: Dataset, folds: int) -> list[str]:
    """Constant inputs, rare classes and repeated rows."""
    notices = []
    if constant := [repr(data.inputs[i]) for i in np.flatnonzero(Scaling.of(data.x).spread == 0)]:
        notices.append(f"Inputs that never vary have no effect: {_some(constant)}.")
    if data.classes is not None:
        counts = np.bincount(data.y, minlength=data.outputs)
        if rare := [f"{data.classes[i]!r} ({counts[i]})" for i in np.flatnonzero(counts < folds)]:
            notices.append(
                f"Classes with fewer than {folds} rows can hardly be learned or tested: "
                f"{_some(rare)}."
            )
    repeated = len(data) - len(np.unique(np.column_stack([data.x, data.y]), axis=0))
    if repeated > len(data) / 20:
        notices.append(
            f"{repeated:,} of the {len(data):,} rows repeat another exactly. If they are copies "
            "and not new measurements, remove them: a copy in a test fold rewards memorising."
        )
    return notices


def _some(items: list[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")
