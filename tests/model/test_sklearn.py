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


def test_a_frame_with_categories_gaps_weights_and_groups():
    pandas = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    frame = pandas.DataFrame({"site": ["n", "s", None] * 80, "a": rng.normal(size=240)})
    frame.loc[::7, "a"] = np.nan
    y = pandas.Series(np.where((frame["site"] == "s") & (np.arange(240) % 4 == 0), "hit", "miss"))
    classifier = NetworkClassifier("sigmoid", train=["beta"], epochs=200)
    classifier.fit(frame, y, sample_weight=1 + 2 * (y == "hit"), groups=np.arange(240) // 6)
    assert classifier.feature_names_in_.tolist() == ["site", "a"]
    assert "beta0" in classifier.model_.network.trained
    hits = classifier.predict_proba(frame[["a", "site"]])[:, 0]
    assert hits[1::3].mean() == pytest.approx(0.5, abs=0.12)
    assert hits[::3].mean() < 0.15
    with pytest.raises(ValueError, match="lacks"):
        classifier.predict(frame.rename(columns={"a": "b"}))
