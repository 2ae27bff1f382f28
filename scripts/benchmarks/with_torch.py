"""The work in PyTorch: all models in one tensor, and fused Adam."""

import numpy as np
import torch
from torch.nn import functional

from refnet._support.threads import available_cores
from refnet.activations.parameter import FLOOR as THETA_FLOOR
from scripts.benchmarks.formulas import bell_with_q, fixed_bell

_ACTIVATIONS = {
    name: getattr(functional, name) for name in ("relu", "elu", "gelu", "silu", "mish", "tanh")
}

torch.set_num_threads(available_cores())


def _descend(loss, start, learning_rate, batches):
    params = {name: torch.tensor(value, requires_grad=True) for name, value in start.items()}
    optimizer, losses = torch.optim.Adam(params.values(), learning_rate, fused=True), []
    for batch in batches:
        optimizer.zero_grad()
        value = loss(params, batch)
        value.backward()
        optimizer.step()
        losses.append(value.item())
        with torch.no_grad():
            for name in params.keys() & {"theta0", "theta1"}:
                params[name].clamp_(min=THETA_FLOOR)
            if "q0" in params:
                params["q0"].clamp_(1, 8)
    return params, losses


def _fit(models, test_data, epochs):
    net, (trained, frozen) = models.nets[0], models.stacked()
    frozen = {name: torch.from_numpy(value) for name, value in frozen.items()}
    name = net.activations[0].name
    if "q0" in trained:
        bell = bell_with_q(
            name, torch, lambda table, m: m.new_tensor(table)[m.nan_to_num(1).long()]
        )
    else:
        g = fixed_bell(name, torch, _ACTIVATIONS)
        bell = lambda u, q: g(u)  # noqa: E731

    def mse(params, x, y):
        p = {name: value[:, :, None] for name, value in (params | frozen).items()}
        u = torch.addcmul(
            p["b0"] / p["theta0"], p["W0"] / p["theta0"], torch.from_numpy(x)[:, None]
        )
        outputs = torch.baddbmm(p["b1"], (p["W1"] / p["theta0"]).mT, bell(u, p.get("q0")))
        return ((outputs[:, 0] - torch.from_numpy(y)) ** 2).mean(dim=1)

    errors = None

    def loss(params, _):
        nonlocal errors
        errors = mse(params, models.x, models.y)
        return errors.sum()

    params, _ = _descend(loss, trained, models.learning_rate, range(epochs))
    if models.problems:
        with torch.no_grad():
            mse(params, *test_data)
            loss(params, None)
    return errors.detach().numpy()


def prepare_models(groups, variant):
    tasks = [(models, models.test_data(), models.epochs) for models in groups]
    _fit(*tasks[0][:2], epochs=1)  # the first step imports a good part of PyTorch
    return lambda: np.concatenate([_fit(*task) for task in tasks])


def prepare_epochs(work, variant):
    name, depth = work.nets[0].activations[0].name, len(work.nets[0].activations)
    f = _ACTIVATIONS.get(name) or fixed_bell(name, torch, _ACTIVATIONS)
    x, y = torch.from_numpy(work.x), torch.from_numpy(work.y)
    orders = torch.from_numpy(work.orders())
    criterion = functional.mse_loss if work.loss == "mse" else functional.cross_entropy

    def loss(p, batch):
        h = x[batch]
        for i in range(depth):
            h = torch.addmm(p[f"b{i}"], h, p[f"W{i}"])
            if f"theta{i}" in p:
                h = f(h / p[f"theta{i}"]) / p[f"theta{i}"]
            elif i < depth - 1:
                h = f(h)
        return criterion(h, y[batch])

    def last_loss(net, batches):
        losses = _descend(loss, net.params, work.learning_rate, batches)[1]
        return np.mean(losses[-len(batches) // work.epochs :])

    last_loss(work.nets[0], orders[0, :2])
    return lambda: [*map(last_loss, work.nets, orders)]
