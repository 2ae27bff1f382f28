"""`solve`: its arguments are checked here, and its result is judged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from refnet import activations as registry
from refnet._support.arrays import Array, Seed, as_columns, positive_number, whole_number
from refnet.activations import Activation
from refnet.equations.arguments import ByName
from refnet.equations.assessment import FEWEST_MEASUREMENTS, Assessment, assess, rms
from refnet.equations.conditioning import Conditioning
from refnet.equations.domain import Domain
from refnet.equations.networks import Builder, check_activation, in_user_units
from refnet.equations.problem import Problem
from refnet.equations.progress import Progress
from refnet.equations.search import MOST_PARAMETERS, Search
from refnet.equations.solution import SURFACE_POINTS, Solution
from refnet.equations.starts import POINTS, first_estimate
from refnet.nn.constraints import check_trainable

# Without a tolerance: the residual that it aims at, and the largest that counts as converged.
IN_ONE_VARIABLE, IN_SEVERAL = (1e-9, 1e-6), (1e-6, 1e-4)
GOOD = 1e-6  # and after the wide layer has reached this, no deep network is tried
MOST_ERROR = 1e-3  # the largest κ · residual that counts as converged
DEEP = (12, 12, 12)


def solve(
    equation: Callable[..., Any],
    domain: Mapping[str, tuple[float, float]],
    conditions: Iterable[tuple[Mapping[str, Any] | str, Callable[..., Any]]] = (),
    *,
    unknowns: Iterable[str] = ("u",),
    constants: Mapping[str, float] | None = None,
    inside: Callable[..., Any] | None = None,
    periodic: Iterable[str] = (),
    guess: Callable[..., Any] | None = None,
    activation: str | Activation = "tanh",
    hidden: int | Sequence[int] | None = None,
    tolerance: float | None = None,
    seconds: float | None = 60,
    max_steps: int | None = None,
    seed: Seed = 0,
    progress: bool | None = None,
) -> Solution:
    """Solve a differential equation of up to second order, or a system of them, with a network.

    The equation and the conditions are NumPy functions that return a *residual*, which is 0 where
    they hold. Each takes, by name, whichever it lists of the unknowns, the variables and the
    constants. An unknown `u` is an array with derivatives, `u.d("x")` and `u.d("x", "t")`.
    Ctrl-C ends the search, and returns the best solution so far.

    Args:
        equation: its residual, or a tuple of them for a system.
        domain: the interval of each of one to four variables.
        conditions: pairs (where, residual). `where` gives some variables a number or an array,
            and the others are sampled. Arrays are given points, which reach the residual whole and
            in order. "boundary" stands for the whole boundary.
        unknowns: the names of the functions to find.
        constants: numbers to find as well, each with a starting guess.
        inside: takes variables, and says which points of the box belong to the domain.
        periodic: the variables whose interval is one period.
        guess: takes variables, and returns rough values of the unknowns to start from.
        activation: any that is smooth enough for the equation.
        hidden: the units of each layer, all of which are then trained. By default it chooses.
        tolerance: the relative residual at which it stops, and has converged. By default it aims
            at 1e-9 and accepts 1e-6 in one variable, and aims at 1e-6 and accepts 1e-4 in more.
        seconds, max_steps: it stops when either runs out. None is no limit, and with
            `seconds=None` the result does not depend on the speed of the machine.
        seed: for the weights and the points.
        progress: whether to show a bar; by default only on a terminal.

    >>> solution = solve(
    ...     lambda u: u.d("x", "x") + u,
    ...     {"x": (0, 2)},
    ...     [({"x": 0}, lambda u: u), ({"x": 0}, lambda u: u.d("x") - 1)],
    ... )
    >>> solution.converged, round(float(solution(x=1.0)), 8), round(float(np.sin(1)), 8)
    (True, 0.84147098, 0.84147098)
    """
    seconds = None if seconds is None else positive_number(seconds, "seconds")
    max_steps = None if max_steps is None else whole_number(max_steps, "max_steps")
    region = Domain(domain, inside, periodic)
    problem = Problem(equation, region, conditions, unknowns, constants or {})
    if tolerance is None:
        goal, acceptable = IN_ONE_VARIABLE if len(region.names) == 1 else IN_SEVERAL
    else:
        goal = acceptable = positive_number(tolerance, "tolerance")
    most_error = max(MOST_ERROR, 10 * acceptable)
    f = registry.activation(activation)
    check_activation(f, problem.order)
    rng = np.random.default_rng(seed)
    builder = Builder(f, region, len(problem.names.unknowns), rng)
    layers = DEEP if hidden is None else _checked_layers(hidden, problem)
    check_trainable(builder.deep(layers))

    run = Progress(problem, goal, most_error, seconds, max_steps, rng, progress)
    try:
        start = first_estimate(problem, builder, None if guess is None else _guess(guess, problem))
        first = assess(problem, start, POINTS, rng)
        _check_finite(first)
        enough = GOOD if tolerance is None else 0
        stopped = Search(problem, builder, run).run(first, layers, hidden is None, enough)
        run.checked()  # so that a first Ctrl-C during the check loses nothing
    except KeyboardInterrupt:
        if run.best is None:
            raise
        stopped = "it was interrupted"
    finally:
        run.bar.close()

    found, condition = run.checked()
    flaw = _flaw(found, condition, acceptable, most_error)
    return Solution(
        network=in_user_units(found.estimate),
        domain={name: (float(low), float(high)) for name, (low, high) in domain.items()},
        unknowns=problem.names.unknowns,
        constants=dict(
            zip(problem.names.constants, found.estimate.constants.tolist(), strict=True)
        ),
        residual=found.residual,
        residuals={sample.term.residual.name: sample.size for sample in found.samples},
        condition_number=condition.number,
        converged=flaw is None,
        message=_message(found, flaw, stopped),
        steps=run.steps,
        seconds=run.elapsed,
        outline=_outline(region),
    )


def _checked_layers(hidden: int | Sequence[int], problem: Problem) -> list[int]:
    layers = [whole_number(units, "each of hidden") for units in np.ravel(np.array(hidden, object))]
    if not layers:
        raise ValueError("hidden must give at least one layer")
    sizes = [len(problem.names.variables), *layers, len(problem.names.unknowns)]
    count = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
    if count > MOST_PARAMETERS:
        raise ValueError(
            f"hidden={hidden!r} makes {count:,} weights, and the limit is {MOST_PARAMETERS:,}, "
            "as the cost of a step grows with their cube. Three layers of 20 are usually plenty"
        )
    return layers


def _guess(guess: Callable[..., Any], problem: Problem) -> Callable[[Array], Array]:
    function, names = ByName(guess, "guess", problem.names.variables), problem.names

    def values(points: Array) -> Array:
        returned = function(dict(zip(names.variables, points.T.copy(), strict=True)))
        parts = returned if isinstance(returned, tuple | list) else [returned]
        shapes = {np.shape(part) for part in parts}
        if len(parts) != len(names.unknowns) or not shapes <= {(), (len(points),)}:
            raise ValueError(
                f"guess must return values at each point for {', '.join(names.unknowns)}"
            )
        columns = [np.broadcast_to(part, len(points)) for part in parts]
        return as_columns(np.transpose(columns), "guess")

    return values


def _check_finite(start: Assessment) -> None:
    for sample in start.samples:
        at, names = sample.at, sample.term.residual.names
        if not np.isfinite(at.r).all():
            i = np.argwhere(~np.isfinite(at.r))[0, 1]
            values = start.estimate.values(at.jet, [(k, ()) for k in range(len(names.unknowns))])
            numbers = [*at.points[i], *(value[i] for value in values.values())]
            pairs = zip([*names.variables, *names.unknowns], numbers, strict=True)
            raise ValueError(
                f"{at.residual.name} is NaN or infinite at the start, where "
                f"{', '.join(f'{name} = {number:.4g}' for name, number in pairs)}. Remove any gaps "
                "from its data, or pass a guess= at which it is defined"
            )


def _flaw(
    found: Assessment, condition: Conditioning, acceptable: float, most_error: float
) -> str | None:
    """Why it has not converged, if it has not."""
    if not found.residual <= acceptable:
        exact = [sample for i, sample in enumerate(found.samples) if i not in found.noisy]
        worst = max(exact, key=lambda sample: sample.size).term
        is_few = 1 < (worst.place.group or 0) < FEWEST_MEASUREMENTS and not worst.place.is_sampled
        hint = (
            f". To be taken for noisy data, it needs {FEWEST_MEASUREMENTS} points" if is_few else ""
        )
        return (
            f"the residual is {found.residual:.1e}, which is above {acceptable:g}, and is largest "
            f"in {worst.residual.name}. The conditions may contradict each other or the equation, "
            f"or the solution may need more time or be too sharp to resolve{hint}"
        )
    if condition.ambiguity:
        return f"the conditions do not determine one solution, as {condition.ambiguity}"
    if not condition.number * found.residual <= most_error:
        return (
            f"the residual is only {found.residual:.1e}, but the problem can magnify it "
            f"{condition.number:.1e} times"
        )
    return None


def _message(found: Assessment, flaw: str | None, stopped: str) -> str:
    verdict = (
        f"Not converged: {flaw}."
        if flaw
        else f"Converged, with a residual of {found.residual:.1e}."
    )
    noise = [
        f"{sample.term.residual.name.capitalize()} was taken for measurements with a scatter of "
        f"{rms(sample.at.r):.2g}, and is left out of the residual."
        for i, sample in enumerate(found.samples)
        if i in found.noisy
    ]
    return " ".join([verdict, *noise, f"It stopped because {stopped}."])


def _outline(domain: Domain) -> Array | None:
    if domain.inside is None or len(domain.names) > 2:
        return None
    axes = [
        np.linspace(*ends, SURFACE_POINTS) for ends in zip(domain.low, domain.high, strict=True)
    ]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return domain.touches(grid.reshape(-1, len(axes))).reshape(grid.shape[:-1])
