"""Everything that one comparison did and found, and its form in results.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.model.dataset import Dataset
from refnet.model.designs import Design
from refnet.model.tuning import Schedule
from refnet.study.candidates import activation_label
from refnet.study.folds import Fold, Outcome
from refnet.study.ranking import ALPHA, Entry


@dataclass(frozen=True)
class Record:
    """`outcomes` has, for each network and baseline by name, one entry for each of `splits`."""

    data: Dataset
    designs: Mapping[str, Design]
    schedule: Schedule
    seed: int
    repeats: int
    splits: Sequence[Fold]
    outcomes: Mapping[str, Sequence[Outcome]]
    ranking: tuple[Entry, ...]
    winner: str | None
    verdict: str
    notices: tuple[str, ...]

    @property
    def folds(self) -> int:
        return len(self.splits) // self.repeats

    @property
    def metric(self) -> str:
        return "RMSE" if self.data.classes is None else "log loss"

    @property
    def hidden(self) -> tuple[int, ...]:
        return next(iter(self.designs.values())).hidden

    def learning_curve(self, name: str) -> dict[str, Array] | None:
        """The losses at each check and the chosen rate: medians over the folds that trained."""
        curves = [outcome.search.curve for outcome in self.outcomes[name] if outcome.search]
        if not curves:
            return None
        return {
            "epochs": np.array([check.epochs for check in curves[0]]),
            "training_loss": np.median([[c.training_loss for c in run] for run in curves], axis=0),
            "holdout_loss": np.median([[c.holdout_loss for c in run] for run in curves], axis=0),
        }

    def unseen_outputs(self, name: str) -> Array:
        """For each row, the output of the first repeat's model that was not trained on it."""
        outputs = np.empty((len(self.data), self.data.outputs))
        for fold, outcome in zip(self.splits[: self.folds], self.outcomes[name], strict=False):
            outputs[fold.test_rows] = outcome.model.outputs(self.data.x[fold.test_rows])
        return outputs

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
            },
            "settings": {
                "seed": self.seed,
                "folds": self.folds,
                "repeats": self.repeats,
                "hidden": self.hidden,
                "alpha": ALPHA,
                **asdict(self.schedule),
            },
            "metric": self.metric,
            "winner": self.winner,
            "verdict": self.verdict,
            "ranking": [asdict(entry) | self._details(entry.name) for entry in self.ranking],
        }

    def _details(self, name: str) -> dict[str, Any]:
        design, outcomes = self.designs.get(name), self.outcomes[name]
        return {
            "activation": activation_label(design.activation) if design else None,
            "architecture": design.architecture if design else None,
            "folds": {
                "score": [o.score for o in outcomes],
                "accuracy": [o.accuracy for o in outcomes],
                "learning_rate": [o.search and o.search.chosen.rate for o in outcomes],
                "epochs": [o.search and o.search.chosen.epochs for o in outcomes],
                "failed": [o.failed for o in outcomes],
            },
            "learning_curve": self.learning_curve(name),
        }
