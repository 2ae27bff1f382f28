import numpy as np
import pandas as pd
import pytest

from refnet._support.arrays import as_columns, unmasked
from refnet._support.labels import class_columns, in_class_order

P = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["c", "a", "b"], ["a", "b", "c"]),
        ([2, 0, 1], [0, 1, 2]),
        (["3", "1", "2"], [1, 2, 3]),
        ([3.0, 1.0, 2.0], ["1", "2", "3"]),
        (["p(c)", "p(a)", "p(b)"], ["a", "b", "c"]),
        ([" C", "A", "b "], ["a", "b", "c"]),
        (["2.2", "2.1", "2.10"], ["2.1", "2.10", "2.2"]),
    ],
)
def test_labelled_columns_are_put_in_the_order_of_the_classes(labels, classes):
    frame = pd.DataFrame(P[:, [2, 0, 1]], columns=labels)
    for table in (frame, frame.to_dict("list"), frame.to_dict("records")):
        np.testing.assert_array_equal(in_class_order(table, classes), P)
    np.testing.assert_array_equal(in_class_order(frame.iloc[0], classes), P[0])


@pytest.mark.parametrize("labels", [["a", "b", "x"], ["a", "a", "b"], [0, 2, 1]])
def test_other_labels_are_refused(labels):
    with pytest.raises(ValueError, match="do not match"):
        in_class_order(pd.DataFrame(P, columns=labels), ["a", "b", "c"])


def test_a_plain_array_goes_by_position():
    np.testing.assert_array_equal(in_class_order(P.tolist(), ["b", "a", "c"]), P)
    np.testing.assert_array_equal(in_class_order(pd.DataFrame(P), ["b", "a", "c"]), P)


def test_what_a_mask_hides_is_never_read():
    hidden = np.ma.masked_equal([1, -9999, 3], -9999)
    np.testing.assert_array_equal(unmasked(hidden), [1, np.nan, 3])
    np.testing.assert_array_equal(unmasked([hidden, hidden])[:, 1], [np.nan, np.nan])
    assert unmasked(np.ma.masked_equal(["a", "?"], "?")).tolist() == ["a", None]
    with pytest.raises(ValueError, match="masked value or NaN at row 1"):
        as_columns(hidden, "x")
    with pytest.raises(ValueError, match="masked"):
        class_columns(hidden)
