"""What carries labels is matched by them, or refused."""

import numpy as np
import pytest

import refnet
from refnet.model.dataset import make_dataset

pd = pytest.importorskip("pandas")

X = np.random.default_rng(0).normal(size=(40, 3))
Y = X @ [1, 2, 3]


def quick(x, y=Y):
    return refnet.fit(x, y, epochs=3, hidden=4, backend="numpy")


LABELS = [
    ["x1", "x2", "x3"],
    [0, 1, 2],
    [2, 0, 1],
    [1, 2, 3],
    [0.5, 1.5, 2.5],
    ["a", 7, None],
    [("a", 1), ("a", 2), ("b", 1)],
    list(pd.date_range("2020", periods=3)),
]


@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_columns_go_by_labels_of_any_type(labels, tmp_path):
    frame = pd.DataFrame(X, columns=pd.Index(labels))
    refnet.save(quick(frame), tmp_path / "m.npz")
    model = refnet.load(tmp_path / "m.npz")
    for order in ([0, 1, 2], [2, 0, 1], [1, 2, 0]):
        assert np.array_equal(model.predict(frame.iloc[:, order]), model.predict(X))
    for stranger in ("batch", 99):
        wrong = frame.set_axis(
            pd.Index([labels[0], stranger, labels[2]], tupleize_cols=False), axis=1
        )
        with pytest.raises(ValueError, match="lacks the model's input"):
            model.predict(wrong)


def test_a_frame_without_labels_of_its_own_does_not_pass_for_numbered_ones():
    with pytest.raises(ValueError, match="lacks the model's input '3'"):
        quick(pd.DataFrame(X, columns=[1, 2, 3])).predict(pd.DataFrame(X))


def test_only_a_model_without_names_takes_any_frame_in_order():
    other = pd.DataFrame(X, columns=list("abc"))
    assert np.array_equal(quick(X).predict(other), quick(X).predict(X))
    with pytest.raises(ValueError, match="lacks"):
        quick(pd.DataFrame(X, columns=["x1", "x2", "x3"])).predict(other)
    with pytest.raises(ValueError, match="lacks the model's input 'a'"):
        quick(other["a"]).predict(other["b"])


def test_dicts_records_and_structured_arrays_go_by_name():
    frame = pd.DataFrame(X, columns=list("abc"))
    model, turned = quick(frame), frame[["c", "a", "b"]]
    rows = [row for _, row in turned.iterrows()]
    for x in (
        turned.to_dict("list"),
        turned.to_dict("records"),
        turned.to_records(index=False),
        rows,
    ):
        assert np.array_equal(model.predict(x), model.predict(X))
    assert np.array_equal(make_dataset(turned, Y, inputs=list("abc")).x, X)


@pytest.mark.parametrize("argument", ["y", "sample_weight", "groups"])
def test_rows_go_by_their_index(argument):
    frame = pd.DataFrame(X, index=[f"r{i}" for i in range(40)])
    series = pd.Series(np.arange(40) % 13 + 0.5, frame.index)

    def made(values):
        data = make_dataset(frame, **{"y": Y, argument: values})
        return data.y, data.weights, data.groups

    np.testing.assert_equal(made(series[::-1]), made(series.to_numpy()))
    with pytest.raises(ValueError, match=f"index of {argument}"):
        made(series.rename({"r3": "other"}))


def test_the_types_of_pandas():
    frame = pd.DataFrame(
        {
            "count": pd.array([5, None, 7, 5], "Int64"),
            "flag": pd.array([True, None, False, True], "boolean"),
            "word": pd.array(["b", None, "a", "b"], "string"),
            "code": pd.Categorical([30, None, 10, 30]),
            "day": pd.to_datetime(["1970-01-03", None, "1970-01-01", "1970-01-02"]),
        }
    )
    frame["zoned"] = frame["day"].dt.tz_localize("UTC")
    data = make_dataset(frame, pd.array([0.5, 1.5, 2.5, None], "Float64"))
    assert data.levels == {2: ("", "a", "b"), 3: ("", "10", "30")}
    nan = np.nan
    np.testing.assert_equal(
        data.x, [[5, 1, 2, 2, 2, 2], [nan, nan, 0, 0, nan, nan], [7, 0, 1, 1, 0, 0]]
    )


def test_named_tuples_and_single_rows_go_by_name():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model, turned = quick(frame), frame[["c", "a", "b"]]
    rows = list(turned.itertuples())
    assert np.array_equal(model.predict(rows), model.predict(frame))
    for row in (rows[3], turned.iloc[3], turned.iloc[3].to_dict()):
        assert np.allclose(model.predict(row), model.predict(frame)[3:4])
    assert quick(frame.a).predict(frame.a).shape == (40,)


def test_a_target_that_one_gap_has_made_text_is_still_a_quantity():
    text = pd.Series(Y).map(repr).mask(Y > 4, "?")
    for task in (None, "regression"):
        assert np.array_equal(make_dataset(X, text, task).y, Y[Y <= 4])


def test_an_estimator_is_scored_on_the_rows_with_a_target():
    estimators = pytest.importorskip("refnet.sklearn")
    frame = pd.DataFrame(X, index=[f"r{i}" for i in range(40)])
    y = pd.Series(Y, frame.index).mask(Y > 4)
    model = estimators.NetworkRegressor(epochs=3, hidden=4, backend="numpy").fit(frame, y)
    errors = model.predict(frame) - y
    assert model.score(frame, y) == pytest.approx(1 - (errors**2).mean() / y.var(ddof=0))


def test_a_target_declared_a_category_is_classified():
    codes = pd.Series(np.arange(60) % 15)
    assert make_dataset(np.arange(60), codes).classes is None
    assert make_dataset(np.arange(60), codes.astype("category")).classes == tuple(range(15))


def test_codes_declared_a_category_get_no_warning():
    month = pd.Categorical(np.arange(120) % 12)
    assert make_dataset({"month": month}, np.sqrt(np.arange(120))).notices == ()
