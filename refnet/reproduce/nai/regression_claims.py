"""What the nAI paper concludes from Tables 5.1 to 5.3, each tested on a sweep."""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import PAPER_BELLS
from refnet.data.targets import FAMILIES
from refnet.reporting import Claim
from refnet.reproduce.nai import published
from refnet.reproduce.nai.evidence import assess_claim, group_error, other_bells
from refnet.reproduce.nai.sweep import ARCHITECTURES, Sweep
from refnet.reproduce.part import verdict

# The paper's means over (architecture, family, bell).
PUBLISHED = np.array([[published.REGRESSION_MSE[a][f] for f in FAMILIES] for a in ARCHITECTURES])


def typical_error(means: Array) -> Array:
    """The geometric mean over the last axis, the bells, without the paper's outlier b-elu."""
    others = np.delete(means, PAPER_BELLS.index("b-elu"), axis=-1)
    return np.asarray(np.exp(np.log(others).mean(axis=-1)))


def claims(scores: Sweep, protocol: str) -> list[Claim]:
    """Each claim is a paired comparison in every family and architecture that it covers."""
    errors = scores.train_mse
    fixed, trained, quadrature_based = errors
    hinges = ["b-relu", "b-repu", "b-gelu", "b-mish"]
    smooth = ["b-gelu", "b-silu"]
    comparisons = {
        "In the MLPs, the hinges ReLU, RePU, GELU and Mish beat Tanh": (
            group_error(errors[:2], hinges),
            group_error(errors[:2], ["b-tanh"]),
        ),
        "With fixed θ, those four beat the other three": (
            group_error(fixed, hinges),
            group_error(fixed, other_bells(hinges)),
        ),
        "Training θ lowers the error": (trained.mean(axis=1), fixed.mean(axis=1)),
        "In the QBNN, GELU and SiLU beat the other five": (
            group_error(quadrature_based, smooth),
            group_error(quadrature_based, other_bells(smooth)),
        ),
        "The other bells beat ELU": (
            group_error(errors, other_bells(["b-elu"])),
            group_error(errors, ["b-elu"]),
        ),
    }
    tested = [
        Claim(f"{statement} ({protocol}).", *assess_claim(*groups))
        for statement, groups in comparisons.items()
    ]
    return [*tested, _similar_efficacy(quadrature_based, trained, protocol)]


def _similar_efficacy(quadrature_based: Array, trained: Array, protocol: str) -> Claim:
    statement = f"The QBNN does about as well as the MLP with trained θ ({protocol})."
    ratios = quadrature_based.mean(axis=(1, 2)) / trained.mean(axis=(1, 2))
    if not np.isfinite(ratios).all():
        return Claim(statement, "not shown", "Some of the models diverged.")
    evidence = (
        f"Its mean error is {ratios.min():.2f} to {ratios.max():.2f} times the MLP's, by family; "
        "within a factor of 2 counts as about as well."
    )
    return Claim(statement, verdict(*((ratios > 0.5) & (ratios < 2))), evidence)
