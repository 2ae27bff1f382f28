"""`refnet.fit` as scikit-learn estimators. This is the only module that needs scikit-learn."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.model import Model, fit
from refnet.model.designs import HIDDEN
from refnet.model.tuning import BATCH_SIZE, HOLDOUT, LEARNING_RATES

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "refnet.sklearn needs scikit-learn 1.6 or later: install refnet with its `sklearn` extra"
    ) from error

__all__ = ["NetworkClassifier", "NetworkRegressor"]


class _NetworkEstimator(BaseEstimator):  # type: ignore[misc]
    model_: Model

    def __init__(
        self,
        activation: str | Activation | None = None,
        *,
        architecture: str | None = None,
        hidden: int | Sequence[int] = HIDDEN,
        solver: str = "adam",
        learning_rates: float | Sequence[float] = LEARNING_RATES,
        epochs: int | None = None,
        batch_size: int = BATCH_SIZE,
        holdout: float = HOLDOUT,
        dtype: str = "float64",
        backend: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.activation = activation
        self.architecture = architecture
        self.hidden = hidden
        self.solver = solver
        self.learning_rates = learning_rates
        self.epochs = epochs
        self.batch_size = batch_size
        self.holdout = holdout
        self.dtype = dtype
        self.backend = backend
        self.random_state = random_state

    def _fit(self, x: Array, y: Array, task: str) -> Self:
        settings = self.get_params(deep=False)
        seed = settings.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        names = getattr(self, "feature_names_in_", None)
        self.model_ = fit(x, y, task=task, inputs=names, seed=seed, **settings)
        return self

    def _checked(self, x: ArrayLike) -> Any:
        check_is_fitted(self, "model_")
        return validate_data(self, x, reset=False)


class NetworkRegressor(RegressorMixin, _NetworkEstimator):  # type: ignore[misc]
    """A regressor that scales its own inputs and target.

    The parameters are those of `refnet.fit`, with `random_state` for `seed`. After fitting,
    `model_` is the `refnet.Model`, which `refnet.save` can write.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, values = validate_data(self, X, y, y_numeric=True)
        return self._fit(x, values, "regression")

    def predict(self, X: ArrayLike) -> Array:
        x = self._checked(X)
        return self.model_.predict(x, self.backend)


class NetworkClassifier(ClassifierMixin, _NetworkEstimator):  # type: ignore[misc]
    """A classifier that scales its own inputs.

    The parameters are those of `refnet.fit`, with `random_state` for `seed`. After fitting,
    `model_` is the `refnet.Model`, which `refnet.save` can write, and `classes_` the labels.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_: Array = np.unique(labels)
        return self._fit(x, labels, "classification")

    def predict_proba(self, X: ArrayLike) -> Array:
        x = self._checked(X)
        return self.model_.probabilities(x, self.backend)

    def predict(self, X: ArrayLike) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[likeliest]
        return labels
