import numpy as np
import pytest

import refnet

pytest.importorskip("sklearn")

from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from refnet.sklearn import NetworkClassifier, NetworkRegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [NetworkRegressor, NetworkClassifier])
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator(epochs=40, learning_rates=0.02))
    assert sum(result["status"] == "passed" for result in results) > 45


def test_in_a_pipeline_under_a_grid_search():
    x = np.random.default_rng(0).uniform(-3, 3, (120, 1))
    pipeline = make_pipeline(StandardScaler(), NetworkRegressor(epochs=400, learning_rates=0.05))
    search = GridSearchCV(pipeline, {"networkregressor__activation": ["linear", "tanh"]}, cv=3)
    search.fit(x, np.cos(x[:, 0]))
    assert search.best_params_ == {"networkregressor__activation": "tanh"}
    assert search.best_score_ > 0.95


def test_the_model_inside_can_be_saved(tmp_path):
    iris = load_iris()
    labels = iris.target_names[iris.target]
    classifier = NetworkClassifier(epochs=100).fit(iris.data, labels)
    assert classifier.score(iris.data, labels) > 0.9
    refnet.save(classifier.model_, tmp_path / "m.npz")
    loaded = refnet.load(tmp_path / "m.npz")
    assert np.array_equal(loaded.predict(iris.data), classifier.predict(iris.data))
