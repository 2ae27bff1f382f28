"""`refnet.fit` as scikit-learn estimators. This is the only module that needs scikit-learn."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from refnet._support.arrays import Array
from refnet._support.labels import label_array, labels_of
from refnet.activations import Activation
from refnet.building import Init
from refnet.model import Model, fit
from refnet.model.frames import TableLike, as_cells, columns_of, one_column
from refnet.model.holdout import HOLDOUT
from refnet.model.storage import from_bytes, to_bytes
from refnet.model.stored_activations import own_activations
from refnet.model.targets import ClassWeight, read_target
from refnet.nn.losses import LossLike

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.metrics import accuracy_score, r2_score
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d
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
        hidden: int | Sequence[int] | None = None,
        train: Sequence[str] = (),
        init: Init = None,
        solver: str | None = None,
        loss: LossLike | None = None,
        learning_rates: float | Sequence[float] | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        holdout: float = HOLDOUT,
        categories: Sequence[str | int] | None = None,
        class_weight: ClassWeight = None,
        dtype: str | None = None,
        backend: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.activation = activation
        self.architecture = architecture
        self.hidden = hidden
        self.train = train
        self.init = init
        self.solver = solver
        self.loss = loss
        self.learning_rates = learning_rates
        self.epochs = epochs
        self.batch_size = batch_size
        self.holdout = holdout
        self.categories = categories
        self.class_weight = class_weight
        self.dtype = dtype
        self.backend = backend
        self.random_state = random_state

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit as `refnet.fit` does. Rows of one of the `groups` are held out together."""
        settings = self.get_params(deep=False)
        seed = settings.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        names_of_y = _names(y)
        x, y = self._table(X), self._target(y)
        task = "classification" if is_classifier(self) else "regression"
        if is_classifier(self) and isinstance(self.class_weight, Mapping):
            settings["class_weight"] = _of_classes_in(y, self.class_weight)
        rows = {"sample_weight": _by_position(sample_weight), "groups": _by_position(groups)}
        self.model_ = fit(x, y, task=task, target=names_of_y, seed=seed, **rows, **settings)
        names, columns = columns_of(x)
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if names and all(isinstance(label, str) for label in labels_of(x) or names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model's file, which every later refnet reads, and not its classes."""
        state = dict(super().__getstate__())
        if "model_" in state:
            own = own_activations(self.model_.network.activations)
            own = [f for f in own if not type(f).__module__.startswith("refnet.")]
            with suppress(ValueError):  # no file can hold a lookup table, so that stays an object
                state["model_file"] = to_bytes(self.model_, own), own
                del state["model_"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the pickle has its default."""
        state = vars(_NetworkEstimator()) | state
        if "model_file" in state:
            state["model_"] = from_bytes(*state.pop("model_file"))
        super().__setstate__(state)

    def _scored(self, x: Any, y: Any, weights: Any) -> tuple[Array, Array, Array | None]:
        """The targets, predictions and weights of the rows with a target."""
        found = self.predict(x)
        if found.ndim == 2:
            targets = np.asarray(y, float)
            present = ~np.isnan(targets).any(axis=1)
            targets = targets[present]
        else:
            column = one_column(y, "y", len(found))
            targets, present, _ = read_target("y", column, column, self.model_.task)
        if weights is not None:
            weights = one_column(weights, "sample_weight", len(found))[present]
        return targets, np.array(found[present].tolist()), weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, x: Any) -> Any:
        """Labels and text are refnet's to check. Plain numbers get scikit-learn's own checks."""
        if issparse(x):
            raise TypeError("sparse input is not supported; pass its .toarray()")
        is_records = isinstance(x, list | tuple) and x and labels_of(x[0]) is not None
        if is_records or labels_of(x) is not None:
            return x
        cells = as_cells(x)
        if (
            cells.ndim == 2
            and cells.dtype.kind in "OUT"
            and any(isinstance(c, str) for c in cells.flat)
        ):
            return cells
        return check_array(cells, ensure_all_finite="allow-nan", estimator=self)

    def _target(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if is_classifier(self):
            values = column_or_1d(as_cells(y), warn=True)
            if values.dtype.kind == "f":
                check_classification_targets(values[np.isfinite(values)])
        return _by_position(y)

    def _rows(self, x: Any) -> Any:
        check_is_fitted(self, "model_")
        x = self._table(x)
        if isinstance(x, np.ndarray) and x.ndim == 2 and x.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {x.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return x


class NetworkRegressor(RegressorMixin, _NetworkEstimator):  # type: ignore[misc]
    """A regressor for arrays and data frames, with their categories and gaps.

    After fitting, `model_` is the `refnet.Model`, which `refnet.save` can write.

    Args:
        activation, architecture, hidden, train, init: the network, as for `refnet.fit`.
        solver, loss, learning_rates, epochs, batch_size, holdout, dtype, backend: its training.
        categories: inputs to take for categories though they hold numbers, by name or place.
        class_weight: must be None, as a regression has no classes.
        random_state: the seed, a `RandomState` to draw it from, or None for a new one.

    >>> NetworkRegressor().fit([["a"], ["b"]] * 20, [1, 3] * 20).predict([["b"]]).round(1)
    array([3.])
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: TableLike) -> Array:
        """A number for each row, or (rows, targets) for several targets."""
        x = self._rows(X)
        return self.model_.predict(x, self.backend)

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² on the rows that have a target."""
        targets, found, weights = self._scored(X, y, sample_weight)
        return float(r2_score(targets, found, sample_weight=weights))


class NetworkClassifier(ClassifierMixin, _NetworkEstimator):  # type: ignore[misc]
    """A classifier for arrays and data frames, with their categories and gaps.

    After fitting, `model_` is the `refnet.Model`, which `refnet.save` can write, and `classes_`
    holds the labels.

    Args:
        activation, architecture, hidden, train, init: the network, as for `refnet.fit`.
        solver, loss, learning_rates, epochs, batch_size, holdout, dtype, backend: its training.
        categories: inputs to take for categories though they hold numbers, by name or place.
        class_weight: a factor on the rows' weights by label, or "balanced" for equal totals.
        random_state: the seed, a `RandomState` to draw it from, or None for a new one.

    >>> NetworkClassifier().fit([[0], [1]] * 20, ["off", "on"] * 20).predict([[1]]).tolist()
    ['on']
    """

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit as `refnet.fit` does. Rows of one of the `groups` are held out together."""
        super().fit(X, y, sample_weight, groups)
        labels = label_array(self.model_.classes or ())
        self.classes_: Array = labels.astype(np.asarray(y).dtype) if hasattr(y, "dtype") else labels
        return self

    def predict_proba(self, X: TableLike) -> Array:
        """(rows, classes): the probability of each of `classes_`."""
        x = self._rows(X)
        return self.model_.probabilities(x, self.backend)

    def predict(self, X: TableLike) -> Array:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[likeliest]
        return labels

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows that have a target."""
        targets, found, weights = self._scored(X, y, sample_weight)
        return float(accuracy_score(targets, found, sample_weight=weights))


def _by_position(values: Any) -> Any:
    """scikit-learn pairs rows by their position, whatever a pandas index says."""
    return np.asarray(values) if hasattr(values, "__array__") and not np.ma.isMA(values) else values


def _names(y: Any) -> str | Sequence[str] | None:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if not all(isinstance(name, str) for name in names):
        return None
    return names if len(names) > 1 else names[0]


def _of_classes_in(y: Any, class_weight: Mapping[Any, float]) -> Mapping[Any, float]:
    """A fold may lack a class. As in scikit-learn, that is no slip if all its own are named."""
    present = {label for label in np.ravel(as_cells(y)).tolist() if label == label} - {None}
    return {c: class_weight[c] for c in present} if present <= set(class_weight) else class_weight
