"""The network of a solution: how it starts, how it grows, and how its scalings are folded in."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, activation
from refnet.activations.periodic import Sine
from refnet.equations.collocation import Estimate, Scaling
from refnet.equations.domain import Domain
from refnet.nn.network import Network, assemble

# A unit's *steepness* is the standard deviation of its z over the domain.
FIRST_STEEPNESS, LATER_STEEPNESS, ADDED_STEEPNESS = 1.0, 0.7, 2.0
WIDE_STEEPNESS = 0.06  # the most in a wide layer, over its number of units along one axis
TANH_BANDWIDTH = 9.0


class Builder:
    """Makes networks from the domain's variables, scaled to [−1, 1], to `outputs` unknowns."""

    def __init__(self, f: Activation, domain: Domain, outputs: int, rng: np.random.Generator):
        self.f, self.domain, self.outputs, self.rng = f, domain, outputs, rng
        self.variables = Scaling(domain.middle, domain.half_width)

    def wide(self, units: int) -> Network:
        """One frozen layer, whose units bend all over the domain, on all scales down to a gap."""
        centres, variables = self.domain.sample(units, self.rng, {}), len(self.domain.names)
        along_axis = np.full(units, units ** (1 / variables))
        if variables == 1:  # the centres crowd towards the ends, and the units there are steeper
            centres = np.sort(centres, axis=0)
            ranks = np.clip(np.arange(units) + np.array([[-2], [2]]), 0, units - 1)
            gaps = np.diff(centres[ranks, 0], axis=0)[0] / np.diff(ranks, axis=0)[0]
            along_axis = 2 * self.domain.half_width[0] / gaps
        steepness = WIDE_STEEPNESS * along_axis * self.rng.random(units) ** (1 / variables)
        net = self._build([units], centres, steepness * TANH_BANDWIDTH / bandwidth(self.f))
        net.frozen = frozenset(net.params) - set(net.layer_keys(len(net.activations) - 1))
        return net

    def deep(self, hidden: Sequence[int]) -> Network:
        """Layers that all train."""
        return self._build(hidden, self.domain.sample(max(hidden), self.rng, {}), FIRST_STEEPNESS)

    def grown(self, net: Network, hidden: Sequence[int], centres: Array) -> Network:
        """The same function, with units added that bend at `centres`."""
        return self._build(hidden, centres, ADDED_STEEPNESS, net)

    def scaled(self, points: Array) -> Array:
        return (points - self.variables.centre) / self.variables.spread

    def _build(
        self,
        hidden: Sequence[int],
        centres: Array,
        steepness: Array | float,
        old: Network | None = None,
    ) -> Network:
        """A network that computes what `old` does, or else 0. Unit j has z = 0 at centres[j]."""
        layers: list[Activation] = []
        weights, biases, frozen = [], [], []
        h, at_centres = self.scaled(self.domain.sample(256, self.rng, {})), self.scaled(centres)
        if self.domain.periodic.any():
            weight, bias = _periodic_layer(self.domain.periodic)
            weights, biases, layers, frozen = [weight], [bias], [Sine()], ["W0", "b0"]
            h, at_centres = np.sin(h @ weight + bias), np.sin(at_centres @ weight + bias)
        for i, units in enumerate(hidden):
            if i > 0:
                h, at_centres = (self.f(v @ weights[-1] + biases[-1]) for v in (h, at_centres))
            weight = self.rng.normal(size=(h.shape[1], units))
            weight /= np.linalg.norm(weight, axis=0)
            weight *= (LATER_STEEPNESS if i else steepness) / np.maximum(
                (h @ weight).std(axis=0), 0.02
            )
            bias = -np.sum(at_centres[:units] * weight.T, axis=1)
            _keep(old, len(layers), weight, bias)
            weights, biases, layers = [*weights, weight], [*biases, bias], [*layers, self.f]
        weight, bias = np.zeros((hidden[-1], self.outputs)), np.zeros(self.outputs)
        _keep(old, len(layers), weight, bias)
        layers.append(activation("linear"))
        net = assemble([*weights, weight], [*biases, bias], layers, [], frozen, "float64")
        if old is not None:
            for i in range(len(layers)):
                for key in net.unit_keys(i).values():
                    net.params[key][..., : old.params[key].shape[-1]] = old.params[key]
        return net


def check_activation(f: Activation, order: int) -> None:
    """Refuse one whose derivatives at points do not tell the whole story up to this order."""
    advice = "Use a smooth activation, such as tanh or b-tanh"
    if order == 2 and not f.grad2(np.sinh(np.linspace(-5, 5, 1000) + 1e-3 * np.pi)).any():
        raise ValueError(
            f"{f.name} cannot solve an equation of second order: its second derivative is 0 "
            f"wherever it exists, and so is that of any network of it. {advice}"
        )
    derivatives: list[tuple[str, Callable[[Array], Array]]] = [("value", f), ("slope", f.grad)]
    for kink in f.kinks():
        sides = kink + np.array([-1e-12, 1e-12]) * max(abs(kink), 1)
        for what, derivative in derivatives[:order]:
            if np.ptp(derivative(sides)) > 1e-5:
                raise ValueError(
                    f"{f.name} cannot solve an equation of order {order}: its {what} jumps at "
                    f"{kink:g}, and no residual at points would see that. {advice}"
                )


def bandwidth(f: Activation) -> float:
    """The highest frequency at which the spectrum of σ″ has a ten-thousandth of its peak."""
    z, step = np.linspace(-40, 40, 1024, retstep=True)
    spectrum = np.abs(np.fft.rfft(np.diff(f(z), 2) * np.hanning(len(z) - 2) ** 2))
    frequencies = 2 * np.pi * np.fft.rfftfreq(len(z) - 2, float(step))
    return float(np.clip(frequencies[spectrum >= 1e-4 * spectrum.max()].max(), 1.5, 20))


def _keep(old: Network | None, i: int, weight: Array, bias: Array) -> None:
    """Put the old units of layer i first. They take nothing from the new units before them."""
    if old is not None:
        inputs, units = old.params[f"W{i}"].shape
        weight[:, :units] = 0
        weight[:inputs, :units], bias[:units] = old.params[f"W{i}"], old.params[f"b{i}"]


def _periodic_layer(periodic: Array) -> tuple[Array, Array]:
    """Sines that turn a periodic x into sin πx and cos πx, so that all after them is periodic.

    Any other variable becomes sin x, which on [−1, 1] is one-to-one and nearly straight.
    """
    sines = np.diag(np.where(periodic, np.pi, 1.0))
    phases = np.repeat([0, np.pi / 2], [len(periodic), periodic.sum()])
    return np.hstack([sines, sines[:, periodic]]), phases


def rescaled(estimate: Estimate, unknowns: Scaling) -> Estimate:
    """The same function, with the unknowns scaled anew."""
    net, last, old = estimate.net.copy(), len(estimate.net.activations) - 1, estimate.unknowns
    net.params[f"W{last}"] *= old.spread / unknowns.spread
    bias = net.params[f"b{last}"]
    bias[:] = (old.centre - unknowns.centre + old.spread * bias) / unknowns.spread
    return replace(estimate, net=net, unknowns=unknowns)


def uncentred(estimate: Estimate) -> Estimate:
    """The same function, with the centres folded into the biases. That can cost digits."""
    variables, unknowns = estimate.variables, estimate.unknowns
    net = rescaled(estimate, Scaling(0 * unknowns.centre, unknowns.spread)).net
    net.params["b0"] -= variables.centre / variables.spread @ net.params["W0"]
    return replace(
        estimate,
        net=net,
        variables=Scaling(0 * variables.centre, variables.spread),
        unknowns=Scaling(0 * unknowns.centre, unknowns.spread),
    )


def in_user_units(estimate: Estimate) -> Network:
    """The same function, as an ordinary network from the variables to the unknowns."""
    estimate, ones = uncentred(estimate), np.ones_like(estimate.unknowns.spread)
    net = rescaled(estimate, Scaling(0 * ones, ones)).net
    net.params["W0"] /= estimate.variables.spread[:, None]
    return net
