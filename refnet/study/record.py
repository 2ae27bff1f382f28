"""Everything that one comparison did and found, and its form in results.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.model.dataset import Dataset
from refnet.model.designs import Design
from refnet.study.folds import FoldResult, Trial
from refnet.study.ranking import ALPHA, Entry


@dataclass(frozen=True)
class Record:
    """`fold_results` has, for each network and baseline by name, one entry for each fold."""

    trial: Trial
    designs: Mapping[str, Design]
    seed: int
    repeats: int
    fold_results: Mapping[str, Sequence[FoldResult]]
    ranking: tuple[Entry, ...]
    winner: str | None
    verdict: str
    notices: tuple[str, ...]

    @property
    def data(self) -> Dataset:
        return self.trial.data

    @property
    def folds(self) -> int:
        return len(self.trial.folds) // self.repeats

    @property
    def metric(self) -> str:
        return "RMSE" if self.data.classes is None else "log loss"

    @property
    def hidden(self) -> tuple[int, ...]:
        return next(iter(self.designs.values())).hidden

    @property
    def init(self) -> str | None:
        """The name of the start that the caller chose, if any."""
        init = next(iter(self.designs.values())).init
        return "a function" if callable(init) else init

    def learning_curve(self, name: str) -> dict[str, Array] | None:
        """The epochs and losses at each check of the chosen run: medians over the folds drawn."""
        runs = [result.checks for result in self.fold_results[name] if result.checks]
        if not runs:
            return None
        epochs, training, holdout = np.median(list(zip(*runs, strict=False)), axis=1).T
        return {
            "epochs": epochs.round().astype(int),
            "training_loss": training,
            "holdout_loss": holdout,
        }

    def unseen_outputs(self, name: str) -> tuple[Array, Array]:
        """The rows to draw, and for each the output of a model that was not trained on it."""
        rows = np.concatenate([fold.shown_rows for fold in self.trial.folds])
        return rows, np.array([output for r in self.fold_results[name] for output in r.shown])

    def results(self, description: str) -> dict[str, Any]:
        """The content of results.json."""
        data = self.data
        return {
            "data": {
                "description": description,
                "rows": len(data),
                "inputs": data.inputs,
                "target": data.target,
                "task": data.task,
                "classes": data.classes,
                "notices": self.notices,
                "categories": [data.inputs[j] for j in data.levels],
                "weighted": data.weights is not None,
                "groups": None if data.groups is None else data.group_count,
            },
            "settings": {
                "seed": self.seed,
                "folds": self.folds,
                "repeats": self.repeats,
                "hidden": self.hidden,
                "init": self.init,
                "alpha": ALPHA,
                **asdict(self.trial.schedule),
            },
            "metric": self.metric,
            "winner": self.winner,
            "verdict": self.verdict,
            "ranking": [asdict(entry) | self._details(entry.name) for entry in self.ranking],
        }

    def _details(self, name: str) -> dict[str, Any]:
        design, fold_results = self.designs.get(name), self.fold_results[name]
        return {
            "activation": name.removesuffix(f"/{design.architecture}") if design else None,
            "architecture": design.architecture if design else None,
            "train": design.train if design else None,
            "folds": {
                "score": [r.score for r in fold_results],
                "accuracy": [r.accuracy for r in fold_results],
                "learning_rate": [r.learning_rate for r in fold_results],
                "weight_decay": [r.weight_decay for r in fold_results],
                "epochs": [r.epochs for r in fold_results],
                "failed": [r.failed for r in fold_results],
            },
            "learning_curve": self.learning_curve(name),
        }
