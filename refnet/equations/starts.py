"""First estimates: from the conditions, from the user's guess, or from an earlier estimate."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from refnet._support.arrays import Array
from refnet.approximation.coordinates import Coordinates
from refnet.approximation.least_squares import levenberg_marquardt
from refnet.approximation.levenberg_marquardt import linear_step
from refnet.equations.assessment import LEAST_SPREAD, assess
from refnet.equations.collocation import Collocation, Estimate, Scaling
from refnet.equations.domain import Domain
from refnet.equations.networks import Builder, rescaled
from refnet.equations.problem import Problem
from refnet.nn.network import Network

UNITS, POINTS = 64, 256  # of the first estimate
IMITATION_STEPS = 20


def first_estimate(
    problem: Problem, builder: Builder, guess: Callable[[Array], Array] | None
) -> Estimate:
    """The guess, or else a smooth function that roughly meets the conditions."""
    ones, constants = np.ones(len(problem.names.unknowns)), problem.guesses
    units = np.where(constants == 0, 1, np.abs(constants))
    zero = Estimate(
        builder.wide(UNITS), builder.variables, Scaling(0 * ones, ones), constants, units
    )
    if guess is not None:
        return fitted_to(guess, zero, builder)

    for estimate in _candidates(problem, zero, builder):
        samples = assess(problem, estimate, POINTS, builder.rng).samples
        if all(sample.size < np.inf and not sample.is_flat for sample in samples):
            return estimate
    return zero


def _candidates(problem: Problem, zero: Estimate, builder: Builder) -> Iterator[Estimate]:
    ones = zero.unknowns.spread
    # At u = 0 a slope may be lost in the rounding of a huge term, unless its step is large too.
    for size in 10.0 ** np.arange(0, 40, 6):
        level = replace(zero, net=zero.net.copy(), unknowns=Scaling(0 * ones, size * ones))
        level.net.frozen |= {f"W{len(level.net.activations) - 1}"}
        level = _meeting_conditions(problem, level, builder)
        level.net.frozen = zero.net.frozen
        yield _meeting_definitions(problem, _meeting_conditions(problem, level, builder), builder)
        yield level  # the curve may dip to where √u is not defined
        if size == 1:  # u² − 1 has no slope at 0, and 1/u no value
            yield fitted_to(partial(_bump, builder), zero, builder)


def _bump(builder: Builder, points: Array) -> Array:
    heights = 0.01 + np.cos(np.pi / 2 * builder.scaled(points)).prod(axis=1)
    return np.tile(heights[:, None], builder.outputs)


def _meeting_conditions(problem: Problem, estimate: Estimate, builder: Builder) -> Estimate:
    for _ in range(2 if problem.terms[1:] else 0):  # the second time with the scales of the first
        found = assess(problem, estimate, POINTS, builder.rng)
        batches = [sample.batch() for sample in found.samples[1:]]
        fit = Collocation(rescaled(estimate, found.unknowns), batches, Coordinates(estimate.net))
        for damping in (1e-3, 1e-5):
            fit = linear_step(fit, damping)[0]
        estimate = fit.estimate
    return estimate


def _meeting_definitions(problem: Problem, estimate: Estimate, builder: Builder) -> Estimate:
    """An unknown that the conditions leave at 0 follows from a linear equation, such as u′ = v.

    A search from u = 0 would sooner bend v to fit u, and can end in a local minimum.
    """
    linear = problem.terms[0].residual.linear
    if linear.all() or not linear.any() or problem.initial_point is not None:
        return estimate
    found = assess(problem, estimate, POINTS, builder.rng)
    equation, *conditions = (sample.batch() for sample in found.samples)
    equation = replace(equation, weights=equation.weights * linear[:, None])
    estimate = rescaled(estimate, found.unknowns)
    outputs = estimate.tape(equation.points, []).output[()]
    # With a large scale, an unknown moves far at little cost.
    spread = found.unknowns.spread * np.where(outputs.std(axis=0) < 0.01, 1e3, 1)
    estimate = rescaled(estimate, replace(found.unknowns, spread=spread))
    fit = Collocation(estimate, [equation, *conditions], Coordinates(estimate.net))
    return linear_step(fit, 1e-6)[0].estimate


def imitation(
    source: Estimate, net: Network, builder: Builder, known: Domain | None = None
) -> Estimate:
    """Fit `net` to the values of another estimate, which are held constant outside `known`."""
    box = known or builder.domain

    def values(points: Array) -> Array:
        outputs = source.tape(np.clip(points, box.low, box.high), []).output[()]
        return source.unknowns.centre + source.unknowns.spread * outputs

    return fitted_to(values, replace(source, net=net), builder)


def fitted_to(function: Callable[[Array], Array], estimate: Estimate, builder: Builder) -> Estimate:
    """Ridge regression for the output layer, and then some steps on any other layers that train."""
    net, last = estimate.net.copy(), len(estimate.net.activations) - 1
    count = max(3 * Coordinates(net).size // net.sizes[-1], POINTS)
    points = builder.domain.sample(count, builder.rng, {})
    x, y = builder.scaled(points), function(points)
    mean = y.mean(axis=0)
    spread = np.maximum(y.std(axis=0), LEAST_SPREAD * np.abs(mean))
    unknowns = Scaling(mean, np.where(spread > 0, spread, estimate.unknowns.spread))
    y = (y - mean) / unknowns.spread

    h = net.layer_outputs(x)[-2]
    centred, is_wide = h - h.mean(axis=0), estimate.is_wide
    normal = centred.T @ centred
    # A steep unit is held back more, as the least error in its weight spoils the derivatives.
    steepness = np.linalg.norm(net.params[f"W{last - 1}"], axis=0)
    ridge = (1e-10 if is_wide else 1e-4) * np.maximum(steepness / np.median(steepness), 1) ** 4
    normal += normal.diagonal().max() * np.diag(ridge)
    net.params[f"W{last}"] = np.linalg.solve(normal, centred.T @ y)
    net.params[f"b{last}"] = -h.mean(axis=0) @ net.params[f"W{last}"]
    if not is_wide and y.any():
        levenberg_marquardt(net, x, y, ridge=1e-8, max_steps=IMITATION_STEPS)
    return replace(estimate, net=net, unknowns=unknowns)
