"""The page of `refnet fit --report`: how a model did on held-out rows, and what it has learnt."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.model.fitted import Model
from refnet.model.fitting import Fitted
from refnet.model.rows import Dataset
from refnet.nn.losses import softmax
from refnet.plots import fits
from refnet.plots.style import new_figure, plain_text
from refnet.reporting import Block, Figure, Section, Text, page_html

MOST_DOTS, MOST_TARGETS, MOST_CLASSES, MOST_LEVELS = 5000, 8, 6, 10
MOST_VARIED, MOST_DRAWN = 200, 12  # inputs
EFFECT_ROWS, EFFECT_POINTS = 100, 40


class Effect(NamedTuple):
    """The mean prediction, as (values, outputs), when one input takes each value in every row."""

    name: str
    values: Array | Sequence[str]
    means: Array


def page(fitted: Fitted, data: Dataset, backend: str) -> str:
    """The HTML for a model that was fitted to `data`."""
    model, lines = fitted.model, fitted.model.summary().splitlines()
    lead = len(model.estimate.lines(model.targets)) if model.estimate else 1
    sections = [
        Section("effects", "Each input's effect", list(_effect_blocks(model, data, backend))),
        Section("fit", "How it was fitted", [Text(line) for line in lines[lead:]]),
    ]
    if len(fitted.held):
        blocks = _class_blocks(fitted) if model.classes else _residual_blocks(fitted)
        sections.insert(0, Section("held-out", "On held-out rows", list(blocks)))
    summary = [Text(line, main=True) for line in lines[:lead]]
    return page_html(f"A model of {model.target}", sections, summary=summary)


def results(model: Model) -> dict[str, Any]:
    """What results.json holds."""
    estimate = asdict(replace(model.estimate, intervals=())) if model.estimate else None
    if estimate:
        del estimate["intervals"]
    about = {"inputs": model.inputs, "targets": model.targets, "classes": model.classes}
    return about | {"estimate": estimate, "training": dict(model.training)}


def effects(model: Model, data: Dataset, backend: str) -> Iterator[Effect]:
    """Each input's partial dependence (Friedman, 2001), over the middle 98% of its values."""
    sample = data.take(np.random.default_rng(0).permutation(len(data))[:EFFECT_ROWS])
    for j, name in enumerate(data.inputs[:MOST_VARIED]):
        values, counts = np.unique(data.x[~np.isnan(data.x[:, j]), j], return_counts=True)
        if j in data.levels:
            values = np.sort(values[np.argsort(-counts)[:MOST_LEVELS]])
        elif len(values) > MOST_LEVELS:
            low, high = np.nanquantile(data.x[:, j], [0.01, 0.99])
            values = np.linspace(low, high, EFFECT_POINTS)
        if len(values) > 1:
            varied = sample.take(np.tile(np.arange(len(sample)), len(values)))
            varied.x[:, j] = np.repeat(values, len(sample))
            outputs = model.outputs(varied, backend)
            outputs = softmax(outputs) if model.classes else outputs
            means = outputs.reshape(len(values), len(sample), -1).mean(axis=1)
            shown = [data.levels[j][int(k)] for k in values] if j in data.levels else values
            yield Effect(name, shown, means)


def _residual_blocks(fitted: Fitted) -> Iterator[Block]:
    model, held, outputs = fitted
    yield Text(
        "Each row was predicted by networks that were not fitted to it. A residual is the observed "
        "value minus the predicted one. If the residuals follow a curve, the model has missed "
        "something. If they fan out, the noise grows with the prediction."
    )
    rows = slice(None, None, math.ceil(len(held) / MOST_DOTS))
    for k, target in enumerate(model.targets[:MOST_TARGETS]):
        observed, predicted = held.y.reshape(outputs.shape)[rows, k], outputs[rows, k]
        figure, (left, right) = new_figure(1, 2, size=(9, 3.8))
        names = f"observed {target}", f"predicted {target}"
        fits.plot_against(left, observed, predicted, names, slope=1)
        fits.plot_against(right, predicted, observed - predicted, (names[1], "residual"), slope=0)
        if (
            observed.min() > 0
            and predicted.min() > 0
            and observed.max() > 100 * np.median(observed)
        ):
            left.set(xscale="log", yscale="log")
            right.set_xscale("log")
        caption = f"{target}: predicted against observed, and the residuals."
        yield Figure.of(f"residuals-{k}", caption, figure)


def _class_blocks(fitted: Fitted) -> Iterator[Block]:
    model, held, outputs = fitted
    yield Text(
        "Each row was predicted by networks that were not fitted to it. If the probabilities can "
        "be believed, the dots on the right lie near the line."
    )
    predicted, counts = outputs.argmax(axis=1), np.zeros((held.outputs, held.outputs), int)
    np.add.at(counts, (held.y, predicted), 1)
    figure, (left, right) = new_figure(1, 2, size=(9, 3.8))
    fits.plot_confusion(left, counts, model.classes or ())
    fits.plot_calibration(right, softmax(outputs).max(axis=1), predicted == held.y)
    yield Figure.of("classes", "Predicted against observed classes, and the calibration.", figure)


def _effect_blocks(model: Model, data: Dataset, backend: str) -> Iterator[Block]:
    found = list(effects(model, data, backend))
    if not found:
        yield Text("No input varies.")
        return
    yield Text(
        "One input is set to each value in turn, the others stay as they are in a sample of rows, "
        "and the predictions are averaged. This shows what the model does, and not what causes "
        "what. Where inputs are correlated, some of these rows could never occur."
    )
    if model.classes:
        commonest = np.sort(np.argsort(-np.bincount(data.y))[:MOST_CLASSES])
        drawings = [("probability", commonest, [model.classes[k] for k in commonest])]
    else:
        drawings = [(t, np.array([k]), [t]) for k, t in enumerate(model.targets[:MOST_TARGETS])]
    for i, (what, outputs, labels) in enumerate(drawings):
        drawn = sorted(found, key=lambda e: -np.ptp(e.means[:, outputs], axis=0).max())[:MOST_DRAWN]
        columns = min(len(drawn), 4 if len(drawn) in (4, 7, 8) or len(drawn) > 9 else 3)
        rows = math.ceil(len(drawn) / columns)
        figure, axes = new_figure(rows, columns, size=(9, 2.3 * rows + 0.6), sharey=True)
        for ax, effect in zip(axes, drawn, strict=False):
            fits.plot_effect(ax, effect.name, effect.values, effect.means[:, outputs], labels)
        for ax in axes[len(drawn) :]:
            ax.set_visible(False)
        figure.supylabel(plain_text(what[:44]), fontsize=10)
        if model.classes:
            entries = axes[0].get_legend_handles_labels()
            figure.legend(*entries, loc="outside upper center", ncols=MOST_CLASSES, frameon=False)
        caption = (
            f"The {len(drawn)} of {len(data.inputs):,} inputs with the largest effects, in order."
        )
        if len(drawn) == len(data.inputs):
            caption = "The largest effect comes first."
        yield Figure.of(f"effects-{i}", caption, figure)
