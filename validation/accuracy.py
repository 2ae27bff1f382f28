"""Measuring refnet's activations against mpmath. As a script, a dense sweep of them all:

python -m validation.accuracy [--points N] [--seed S] [NAME ...]
"""

import argparse

import numpy as np

import refnet
from validation.twins.in_mpmath import exact, units_of_error

# Where exp(x), exp(2x) or exp(−x²/2) leaves the normal numbers of float32 and of float64.
UNDERFLOWS = (13.3, 44.0, 90.0, 37.7, 356.0, 715.0)
# These fall so slowly that they have not underflowed where bells stop following their input.
POWER_TAILS, POWER_TAILS_REACH = ("b-softsign", "b-squareplus"), 1e60


def quantities(f):
    return ["value", "grad", "grad2", *f.params]


def compute(f, quantity, x):
    calls = {"value": f, "grad": f.grad, "grad2": f.grad2}
    return calls[quantity](x) if quantity in calls else f.grad(x, wrt=quantity)


def bound(f, quantity):
    return 8 if quantity in ("value", "grad") and not f.name.startswith("b-") else 32


def has_own_bound(f, quantity):
    return f.name == "b-repu" and (quantity == "q" or f.params["q"] % 1 != 0)


def errors(f, quantity, x):
    """Units of error at each x; 0 where no bound applies."""
    units = units_of_error(f.name, quantity, x, compute(f, quantity, x), **f.params)
    x = x.astype(np.float64)
    for kink in f.kinks():
        # x/θ may round onto a kink. At θ = 1 the kink itself is exact, and is judged.
        near = np.abs(x - kink) <= 2 * np.spacing(abs(kink))
        units[near & ((x != kink) | (f.params.get("theta", 1) != 1))] = 0
    if f.name in POWER_TAILS:
        units[np.abs(x) > POWER_TAILS_REACH * f.theta] = 0
    return np.where(np.isnan(units), 0, units)


def repu_bell_errors(q, quantity, u):
    """The error of `b-repu` as a share of 1e-9 relative, or 1e-10 absolute within 2 of a knot."""
    f = refnet.activation("b-repu", q=q)
    true = np.array([float(exact("b-repu", quantity, point, q=q)) for point in u])
    allowed = np.maximum(1e-9 * np.abs(true), np.finfo(float).smallest_normal)
    near_knots = np.abs(u) <= f.kinks()[-1] + 2
    allowed[near_knots] = np.maximum(allowed[near_knots], 1e-10)
    return np.abs(compute(f, quantity, u) - true) / allowed


def probes(f, dtype, count, rng):
    """Mostly the middle; then tails, kinks and all magnitudes."""
    few, info = max(count // 16, 1), np.finfo(dtype)
    theta = f.params.get("theta", 1)
    u = [
        rng.uniform(0, 6.5, max(count - 5 * few, 1)),
        rng.uniform(0, 45, few),
        2 ** rng.uniform(-12, 12, few),
        rng.choice(UNDERFLOWS, few) * rng.uniform(0.97, 1.03, few),
    ]
    with np.errstate(over="ignore"):
        beside_kinks = rng.choice(f.kinks() or [0.0], few) * (1 + _signed(2, -50, 0, few, rng))
        x = np.concatenate(u) * theta
        x = [x * rng.choice([-1, 1], len(x)), beside_kinks]
        x.append(_signed(2, info.minexp - info.nmant, info.maxexp, few, rng))
        x = np.concatenate(x).astype(dtype)
    return x[np.isfinite(x)]


def turning_points(f, quantity, dtype, count, rng):
    """Points where the quantity is level. There a unit is smallest: one ulp and nothing more."""
    x = np.linspace(-9, 9, 3601) * f.params.get("theta", 1)
    direction = np.sign(np.diff(compute(f, quantity, x)))
    turns = x[1:-1][direction[1:] * direction[:-1] < 0]
    if not turns.size:
        return np.empty(0, dtype)
    return (rng.choice(turns, count) + (x[1] - x[0]) * rng.uniform(-1, 1, count)).astype(dtype)


def _signed(base, low, high, count, rng):
    return rng.choice([-1, 1], count) * base ** rng.uniform(low, high, count)


def variants(name, dtype, rng):
    """The activation at its defaults, and at other θ and q."""
    f = refnet.activation(name)
    decades = 12 if dtype == np.float32 else 100
    widths = [1, 0.1, 10 ** rng.uniform(-3, 3), *10 ** rng.uniform(-decades, decades, 2)]
    powers = [*range(1, 9), *([] if name == "b-repu" else rng.uniform(1, 8, 7))]
    found = [f]
    if "q" in f.params:
        found = [f.with_params(q=q) for q in powers]
    if "theta" in f.params:
        found = [g.with_params(theta=theta) for g in found for theta in widths]
    return found


def sweep(name, dtype, points, rng):
    """For each quantity, the worst error in about `points` points, and where it was."""
    worst, all_variants = {}, variants(name, dtype, rng)
    for f in all_variants:
        for quantity in quantities(f):
            if not has_own_bound(f, quantity):
                count = max(points // len(all_variants) // 2, 1)
                x = probes(f, dtype, count, rng)
                x = np.append(x, turning_points(f, quantity, dtype, count, rng))
                units = errors(f, quantity, x)
                if units.max() >= worst.get(quantity, (0,))[0]:
                    worst[quantity] = units.max(), float(x[units.argmax()]), f
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=refnet.activation_names(), metavar="NAME")
    parser.add_argument("--points", type=int, default=2000, help="for each quantity, in float64")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, failed = np.random.default_rng(args.seed), False
    for name in args.names:
        # float32 is float64 rounded once, so it has less to hide.
        for dtype, points in ((np.float64, args.points), (np.float32, args.points // 8)):
            for quantity, (units, x, f) in sweep(name, dtype, points, rng).items():
                over = units > bound(f, quantity)
                failed |= over
                line = f"{name:16}{quantity:15}{dtype.__name__} {units:6.2f} at {x!r} {f.params}"
                print(line, "OVER THE BOUND" if over else "", flush=True)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
