"""The twins in PyTorch, in float64. NumPy arrays go in and come out."""

import math
from types import SimpleNamespace

import torch

from validation.twins import networks

LIB = SimpleNamespace(
    exp=torch.exp,
    log=torch.log,
    tanh=torch.tanh,
    sin=torch.sin,
    normal_cdf=torch.special.ndtr,
    where=torch.where,
    number=float,
    stack=torch.stack,
    floor=lambda q: math.floor(q.item()),
    ceil=lambda q: math.ceil(q.item()),
    mse=torch.nn.functional.mse_loss,
    cross_entropy=torch.nn.functional.cross_entropy,
)


def loss_and_grads(kind, params, layers, x, y):
    leaves = _leaves(params)
    value = networks.loss(LIB, kind, leaves, layers, torch.tensor(x), torch.tensor(y))
    value.backward()
    return value.item(), {name: leaf.grad.numpy() for name, leaf in leaves.items()}


def jet_and_grads(params, layers, x, factors):
    """The derivatives in the inputs that `factors` lists, and the gradient of Σ factor · each."""
    leaves, x = _leaves(params), torch.tensor(x, requires_grad=True)

    def gradient(number, inputs):
        return torch.autograd.grad(number, inputs, create_graph=True, materialize_grads=True)

    def derivative(index):
        if not index:
            return networks.outputs(LIB, leaves, layers, x)
        columns = [gradient(column.sum(), x)[0][:, index[0]] for column in derivative(index[1:]).T]
        return torch.stack(columns, dim=1)

    jet = {index: derivative(index) for index in factors}
    total = sum(torch.sum(torch.tensor(factors[index]) * jet[index]) for index in jet)
    grads = dict(zip(leaves, gradient(total, list(leaves.values())), strict=True))
    return [{key: t.detach().numpy() for key, t in found.items()} for found in (jet, grads)]


def adam(params, learning_rate, beta1, beta2, eps):
    """A function that takes one step's gradients and returns the parameters after that step."""
    return _stepper(torch.optim.Adam, params, lr=learning_rate, betas=(beta1, beta2), eps=eps)


def momentum(params, learning_rate, momentum):
    return _stepper(torch.optim.SGD, params, lr=learning_rate, momentum=momentum)


def _leaves(params):
    return {name: torch.tensor(value, requires_grad=True) for name, value in params.items()}


def _stepper(optimizer_class, params, **settings):
    leaves = _leaves(params)
    optimizer = optimizer_class(leaves.values(), **settings)

    def step(grads):
        for name, leaf in leaves.items():
            leaf.grad = torch.tensor(grads[name])
        optimizer.step()
        return {name: leaf.detach().numpy().copy() for name, leaf in leaves.items()}

    return step
