"""The barycentric paper: four transfer functions compared by picture, on the Glass data."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.data.glass import CREDIT
from refnet.plots.barycentric_map import PAPER_TARGETS
from refnet.reporting import Block, Heading, Text
from refnet.reproduce.barycentric import transfer_figures as figures
from refnet.reproduce.barycentric import transfer_lookup as lookup
from refnet.reproduce.barycentric.transfer_claims import claims, jumping_table, score_table
from refnet.reproduce.barycentric.transfer_geometry import figure_1, figure_2
from refnet.reproduce.barycentric.transfer_network import (
    EPOCHS,
    HIDDEN,
    INITIAL_RANGE,
    MOMENTUM,
    RATE,
)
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
    Task,
    Variant,
    jump,
    train_on_glass,
)
from refnet.reproduce.part import PartReport, Settings
from refnet.study.executors import run_tasks

SEEDS = 10


def run(settings: Settings, executor: Executor | None) -> PartReport:
    """Train every network, draw Figures 1 to 10, and measure the lookup tables."""

    def trained(variants: Sequence[Variant], epochs: int, **kind: bool) -> Runs:
        tasks = [
            Task(v, repeat, epochs, settings, **kind) for v in variants for repeat in range(SEEDS)
        ]
        runs = run_tasks(train_on_glass, tasks, executor, progress="transfer", unit="network")
        return {v: [one for one in runs if one.task.variant == v] for v in variants}

    whole = trained((*FUNCTIONS, JUMPING, SMALL_STEPS), EPOCHS)
    split = trained(FUNCTIONS, EPOCHS, hold_out=True)
    # Each short run has the seed of a long one, so it shows that run's first epochs.
    starts = trained(STEP_SIZES, JUMP_EPOCHS, every_epoch=True)
    early = train_on_glass(
        Task(SIGMOID, 0, figures.EARLY_EPOCHS[-1][1], settings, every_epoch=True)
    )
    jumps = {variant: np.array([jump(one) for one in starts[variant]]) for variant in starts}

    rng = np.random.default_rng(settings.seed)
    neurons, (xor, xor_accuracies) = figure_1(rng), figure_2(rng)
    errors = lookup.measure_errors([whole[variant][0] for variant in FUNCTIONS])
    times = lookup.measure_times()
    blocks: list[Block] = [
        Text(_introduction()),
        score_table(whole, split),
        *claims(whole, jumps),
        Heading("What one neuron and two neurons can separate"),
        neurons,
        xor,
        *_function_blocks(whole, early, starts, jumps),
        Heading("Lookup tables"),
        lookup.error_table(errors),
        *lookup.time_blocks(times),
    ]
    results = {
        "data": CREDIT,
        "hidden_units": HIDDEN,
        "epochs": EPOCHS,
        "momentum": MOMENTUM,
        "initial_range": INITIAL_RANGE,
        "targets": PAPER_TARGETS,
        "held_out_share": HELD_OUT_SHARE,
        "models": [_record(one) for runs in (*whole.values(), *split.values()) for one in runs],
        "jumps": [{**_settings(variant), "by_repeat": jumps[variant]} for variant in jumps],
        "two_unit_accuracy": xor_accuracies,
        "lookup_errors": errors,
        "timings": {"lookup_nanoseconds_per_value": times},  # all that the seed does not fix
    }
    return PartReport("Transfer functions", blocks, results)


def _introduction() -> str:
    low, high = PAPER_TARGETS
    return (
        "Piękniewski and Rybicki train a 9-10-6 network with each of four transfer functions and "
        "compare pictures of its outputs. They name neither their data nor their settings, and "
        "print no table, so only their observations can be tested. The data here is "
        f"{CREDIT}: 214 rows, 9 inputs, 6 classes. Inputs are standardised, weights start "
        f"uniform in ±{INITIAL_RANGE}, both layers use the transfer function, and the targets are "
        f"{low} and {high}. Training takes a step per sample on half the squared error, at rate "
        f"{RATE} with momentum {MOMENTUM}, for {EPOCHS:,} epochs."
    )


def _function_blocks(
    whole: Runs, early: Run, starts: Runs, jumps: dict[Variant, Array]
) -> list[Block]:
    first = {variant: runs[0] for variant, runs in whole.items()}
    return [
        Heading("Sigmoid"),
        figures.function_figure(3, SIGMOID, "Here β = 1."),
        Text(
            "In a barycentric plot each class has a corner, and each sample is a dot that lies "
            "nearer a corner the nearer its outputs are to that class's target. A dot has the "
            "colour and shape of its true class; a cross marks a mistake, in the colour of the "
            "network's answer. Each corner counts its samples that are right. Most plots are of "
            "the first seed. To see such a run as an animation, use: refnet watch --out glass.html"
        ),
        figures.early_figure(early, first[SIGMOID]),
        Heading("Semilinear"),
        figures.function_figure(5, SEMILINEAR, "The derivative is a uniform density, with Δ = 2."),
        figures.hull_figure(
            first[SEMILINEAR], "Figure 6. The semilinear network, with the hull of each class."
        ),
        Heading("Semiquadratic"),
        figures.function_figure(7, SEMIQUADRATIC, "The derivative is a triangle, with Δ = 4."),
        figures.jumping_figure(starts, whole),
        jumping_table(whole, jumps),
        Heading("Log-exp"),
        figures.function_figure(9, LOGEXP, "The derivative is a difference of two sigmoids."),
        figures.hull_figure(
            first[LOGEXP], "Figure 10. The log-exp network, with the hull of each class."
        ),
        Heading("Fixed, max and average scaling"),
        figures.scaling_figure(first[LOGEXP]),
    ]


def _record(one: Run) -> dict[str, Any]:
    scores = {"training": one.training, "held_out": one.held_out}
    return {**_settings(one.task.variant), "repeat": one.task.repeat, **scores}


def _settings(variant: Variant) -> dict[str, Any]:
    f = variant.transfer
    return {"function": f.name, "parameters": f.params, "rate": variant.rate}
