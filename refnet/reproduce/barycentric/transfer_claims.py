"""The tables of the runs on Glass, and what they say of the barycentric paper's observations."""

from collections.abc import Mapping, Sequence

import numpy as np

from refnet._support.arrays import Array
from refnet.data.glass import GLASS_TYPES
from refnet.reporting import Claim, Table
from refnet.reproduce.barycentric.transfer_runs import (
    FUNCTIONS,
    HELD_OUT_SHARE,
    JUMP_EPOCHS,
    JUMPING,
    LOGEXP,
    SEMILINEAR,
    SEMIQUADRATIC,
    SIGMOID,
    SMALL_STEPS,
    STEP_SIZES,
    Run,
    Runs,
    Variant,
)
from refnet.reproduce.formatting import mean_with_error
from refnet.reproduce.part import verdict

# The paper gives no threshold. Here a network "separates" if it gets this share of its rows right.
SEPARATES = 0.8


def score_table(whole: Runs, split: Runs) -> Table:
    """Accuracy and MSE of the four functions, on the training set and held out."""
    rows = []
    for variant in FUNCTIONS:
        trained = [run.training for run in whole[variant]]
        unseen = [run.held_out for run in split[variant] if run.held_out]
        cells = [variant.label]
        for scores in (trained, unseen):
            cells.append(mean_with_error(np.array([score.accuracy for score in scores])))
            cells.append(mean_with_error(np.array([score.mse for score in scores]), 4))
        rows.append(cells)
    return Table(
        "Four transfer functions on Glass",
        ["function", "training accuracy", "training MSE", "held-out accuracy", "held-out MSE"],
        rows,
        note=f"Mean ± standard error of {len(whole[SIGMOID])} seeds. The training columns are for "
        "networks trained on all 214 rows, as in the paper. The held-out columns are for other "
        f"networks, each scored on a random {HELD_OUT_SHARE:.0%} of every class that it never saw.",
        main=True,
    )


def jumping_table(whole: Runs, jumps: Mapping[Variant, Array]) -> Table:
    """The semiquadratic when narrow, when narrow and slow, and when wide."""
    rows = [
        [
            f"Δ = {variant.transfer.params['delta']:g}, rate {variant.rate:g}",
            mean_with_error(_accuracies(whole[variant])),
            mean_with_error(np.array([run.training.mse for run in whole[variant]]), 4),
            mean_with_error(jumps[variant]),
            f"{np.mean([run.training.saturated for run in whole[variant]]):.1%}",
        ]
        for variant in STEP_SIZES
    ]
    return Table(
        "The semiquadratic and the size of its step",
        ["setting", "training accuracy", "training MSE", "jump", "outputs at 0 or 1"],
        rows,
        note=f"The jump is the mean distance that a dot moves in one of the epochs "
        f"{JUMP_EPOCHS // 2 + 1} to {JUMP_EPOCHS}, in a polygon of radius 1. The other columns are "
        "for the end of training. An output at 0 or 1 has slope 0, so its gradient vanishes.",
        main=True,
    )


def claims(whole: Runs, jumps: Mapping[Variant, Array]) -> list[Claim]:
    """Test each of the paper's observations on the runs."""
    accuracy = {variant: _accuracies(runs).mean() for variant, runs in whole.items()}
    jump = {variant: values.mean() for variant, values in jumps.items()}
    bar = f"Separating is taken to mean a training accuracy of {SEPARATES:g} or more."
    return [
        _steady_drop(whole[SIGMOID]),
        Claim(
            "The semilinear and log-exp networks separate the classes well.",
            verdict(accuracy[SEMILINEAR] >= SEPARATES, accuracy[LOGEXP] >= SEPARATES),
            f"They reach {accuracy[SEMILINEAR]:.2f} and {accuracy[LOGEXP]:.2f}, and the sigmoid "
            f"{accuracy[SIGMOID]:.2f}. {bar}",
        ),
        Claim(
            "The semiquadratic network jumps, and fails to separate the classes.",
            verdict(*(accuracy[v] < SEPARATES for v in (JUMPING, SEMIQUADRATIC))),
            f"With Δ = 1 it reaches {accuracy[JUMPING]:.2f}, and a dot moves {jump[JUMPING]:.2f} "
            f"in an early epoch. With Δ = 4 these are {accuracy[SEMIQUADRATIC]:.2f} and "
            f"{jump[SEMIQUADRATIC]:.2f}.",
        ),
        Claim(
            "Our explanation: the step is too large, and a tenth of the rate cures it.",
            verdict(
                accuracy[SMALL_STEPS] >= SEPARATES > accuracy[JUMPING],
                jump[SMALL_STEPS] < jump[JUMPING],
            ),
            f"With Δ = 1 the accuracy goes from {accuracy[JUMPING]:.2f} to "
            f"{accuracy[SMALL_STEPS]:.2f}, and the jump from {jump[JUMPING]:.2f} to "
            f"{jump[SMALL_STEPS]:.2f}.",
        ),
        _hard_class(whole),
    ]


def _steady_drop(runs: Sequence[Run]) -> Claim:
    falls = []
    for run in runs:
        stretches = np.array_split(run.loss, min(5, len(run.loss)))
        falls.append(bool(np.all(np.diff([stretch.mean() for stretch in stretches]) < 0)))
    return Claim(
        "The sigmoid network's error drops steadily.",
        verdict(*falls),
        f"The MSE fell from each fifth of the training to the next for {sum(falls)} of "
        f"{len(falls)} seeds.",
    )


def _hard_class(whole: Runs) -> Claim:
    names, hardest = list(GLASS_TYPES.values()), {}
    for variant in FUNCTIONS:
        by_class = np.mean([run.training.accuracy_by_class for run in whole[variant]], axis=0)
        hardest[variant] = (names[by_class.argmin()], by_class.min())
    return Claim(
        "The class that log-exp finds hardest is hard for the other functions too.",
        verdict(*(hardest[v][0] == hardest[LOGEXP][0] for v in FUNCTIONS if v is not LOGEXP)),
        "The class with the lowest training accuracy is "
        + "; ".join(f"{name} ({share:.2f}) for {v.label}" for v, (name, share) in hardest.items())
        + ".",
    )


def _accuracies(runs: Sequence[Run]) -> Array:
    return np.array([run.training.accuracy for run in runs])
