"""Each part's headline numbers, the paper's and ours, from its entry in results.json."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from refnet.activations import PAPER_BELLS
from refnet.reproduce.formatting import finished_mean
from refnet.reproduce.nai import published
from refnet.reproduce.nai.regression_claims import typical_error

Results = Mapping[str, Any]
Headline = tuple[str, Sequence[float], Sequence[float | None]]  # what, the paper's, and ours


def bells(results: Results) -> Iterator[Headline]:
    yield (
        "Mass of the bells as printed",
        [1],
        [b["printed_mass"] for b in results["bells"].values()],
    )


def quadrature(results: Results) -> Iterator[Headline]:
    for nodes, errors in published.SERIES_MSE.items():
        yield f"MSE, {nodes} nodes", errors, list(results["mse"][str(nodes)].values())


def qbnn(results: Results) -> Iterator[Headline]:
    def errors(**recipe: Any) -> list[float | None]:
        return _scores(results, "train_mse", nodes=10, theta_update="direct", **recipe)

    paper, adam = published.QBNN_MSE, {"method": "adam", "train_q": False}
    yield "MSE, trained weights", [paper["weights"]], errors(**adam, train_theta=False)
    yield "MSE, with θ too", [paper["weights, θ"]], errors(**adam, train_theta=True)
    yield "MSE, with θ and q", [paper["weights, θ, q"]], errors(bell="b-repu", train_q=True)
    yield "MSE, solved and not trained", [], errors(method="solver", train_theta=True)


def regression(results: Results) -> Iterator[Headline]:
    """The geometric mean over the families, and over the bells but the paper's outlier."""
    names = {"fixed-theta": "fixed θ", "trained-theta": "trained θ", "qbnn": "QBNN"}
    for protocol, (architecture, table) in product(
        _protocols(results), published.REGRESSION_MSE.items()
    ):
        kind = {"protocol": protocol, "architecture": architecture}
        errors = [
            _scores(results, "train_mse", family=family, bell=bell, **kind)
            for family, bell in product(table, PAPER_BELLS)
        ]
        means = [finished_mean(np.array(by_target, float)) for by_target in errors]
        paper, ours = (
            float(np.exp(np.log(typical_error(np.reshape(m, (len(table), -1)))).mean()))
            for m in (list(table.values()), means)
        )
        yield f"Typical MSE, {names[architecture]}, {protocol}", [paper], [ours]


def mnist(results: Results) -> Iterator[Headline]:
    for protocol in _protocols(results):
        ours = _scores(results, "accuracy", protocol=protocol)
        yield f"Accuracy of the bells, {protocol}", published.MNIST_ACCURACY, ours


def transfer(results: Results) -> Iterator[Headline]:
    """The paper prints no number. Each function's first setting is the usual one."""
    whole = [model for model in results["models"] if model["held_out"] is None]
    for function in dict.fromkeys(model["function"] for model in whole):
        runs = [model for model in whole if model["function"] == function]
        usual = [m for m in runs if all(m[key] == runs[0][key] for key in ("parameters", "rate"))]
        accuracy = np.mean([model["training"]["accuracy"] for model in usual])
        yield f"Training accuracy, {function}", [], [float(accuracy)]


def _protocols(results: Results) -> list[str]:
    return list(dict.fromkeys(model["protocol"] for model in results["models"]))


def _scores(results: Results, score: str, **which: Any) -> list[float | None]:
    return [model[score] for model in results["models"] if which.items() <= model.items()]


HEADLINES: dict[str, Callable[[Results], Iterator[Headline]]] = {
    part.__name__: part for part in (bells, quadrature, qbnn, regression, mnist, transfer)
}
