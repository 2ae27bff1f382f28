"""`refnet fit` and `refnet predict` as one would write them with pandas and scikit-learn.

Usage: fit TABLE MODEL, or predict MODEL TABLE OUT. The target is the table's last column.
"""

import pickle
import sys
from pathlib import Path

import pandas as pd


def fit(table, model):
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    frame = pd.read_csv(table)
    pipeline = make_pipeline(StandardScaler(), MLPRegressor(random_state=0))
    regressor = TransformedTargetRegressor(pipeline, transformer=StandardScaler())
    Path(model).write_bytes(pickle.dumps(regressor.fit(frame.iloc[:, :-1], frame.iloc[:, -1])))


def predict(model, table, out):
    regressor, frame = pickle.loads(Path(model).read_bytes()), pd.read_csv(table)
    pd.DataFrame({"predicted": regressor.predict(frame.iloc[:, :-1])}).to_csv(out)


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](*sys.argv[2:])
