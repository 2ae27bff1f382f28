"""Judge an implementation of an activation and its derivatives against refnet's own."""

import argparse
import sys
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

from refnet._support.user_code import load_object
from refnet.activations import Activation, activation_names
from refnet.activations.consistency import check_once
from refnet.cli.functions import guess_framework, load_function
from refnet.cli.options import add_activation, parse_activation
from refnet.cli.outputs import add_force, check_output
from refnet.cli.table_options import add_layout_arguments, reading_options
from refnet.data.table.options import Options
from refnet.oracle.elementwise.adapters import check_jax, check_torch
from refnet.oracle.elementwise.checking import check, examination
from refnet.oracle.elementwise.probes import DEFAULT_DOMAIN, as_domain
from refnet.oracle.elementwise.quantities import Reference
from refnet.oracle.elementwise.report import CheckReport
from refnet.oracle.formats import FORMATS
from refnet.oracle.verdicts import Report

AUTODIFF = ""  # what --grad2 holds when it is given without a function


def add_probe_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that decide the probes, which `refnet vectors` shares."""
    add_activation(parser, "activation", "; or a NumPy formula, as mine.py:serf")
    parser.add_argument(
        "--dtype",
        choices=FORMATS,
        default="float64",
        help="the floating-point type of the inputs (default: float64)",
    )
    parser.add_argument(
        "--domain",
        type=_domain,
        default=DEFAULT_DOMAIN,
        metavar="BOUND",
        help="test inputs with |x| up to BOUND, or write --domain=LOW,HIGH (default: 1e4)",
    )


def parse_reference(text: str) -> Reference:
    """An activation as every command reads it, or else a function to take as a formula."""
    try:
        return parse_activation(text)
    except ValueError:
        with suppress(ValueError):
            thing, _ = load_object(text)
            if callable(thing) and not isinstance(thing, Activation | type):
                return thing
        raise


def add_verdict_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that `refnet check-op` shares."""
    add = parser.add_argument
    add(
        "--rtol",
        type=float,
        help="your own tolerance: an error passes if it is at most ATOL + RTOL·|expected|",
    )
    add("--atol", type=float, help="the absolute part of that tolerance")
    add("--device", default="cpu", help="where PyTorch runs the function (default: cpu)")
    add("--strict", action="store_true", help="exit with status 1 for imprecise, as for wrong")
    add("--json", action="store_true", help="print the report as JSON")


def announce(report: Report, args: argparse.Namespace) -> int:
    """Print the report, and return the exit status."""
    print(report.to_json() if args.json else report)
    if report.verdict == "inconclusive":
        return 2
    return int(report.verdict == "wrong" or (args.strict and report.verdict == "imprecise"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_probe_arguments(parser)
    add = parser.add_argument
    meaning = (
        "your implementation, as MODULE:NAME or FILE.py:NAME; without it, the derivatives of the"
        " activation's own class are tested"
    )
    add("function", nargs="?", help=meaning)
    add(
        "--grad",
        metavar="FUNCTION",
        help="your first derivative in NumPy; PyTorch and JAX differentiate automatically",
    )
    add(
        "--grad2",
        nargs="?",
        const=AUTODIFF,
        metavar="FUNCTION",
        help="also test the second derivative: FUNCTION in NumPy, or else the automatic one",
    )
    add(
        "--param",
        action="append",
        default=[],
        metavar="NAME[=FUNCTION]",
        help="also test the derivative in the parameter NAME, as for --grad2; may be repeated",
    )
    add(
        "--framework",
        choices=("numpy", "torch", "jax"),
        help="what the function is written in (default: detected)",
    )
    add(
        "--results",
        metavar="FILE",
        help="test the results that another program computed from `refnet vectors`",
    )
    add_verdict_arguments(parser)
    add("--plot", metavar="FILE", help="draw the error against x to a .png, .svg or .pdf file")
    add_force(parser)
    add_layout_arguments(parser, "reading a text file of --results (these are usually detected)")


def run(args: argparse.Namespace) -> int:
    if args.plot and Path(args.plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot {args.plot}: the name must end in .png, .svg or .pdf")
    if args.plot:
        check_output(Path(args.plot), "picture", force=args.force)
    with redirect_stdout(sys.stderr):  # what the user's code prints must not spoil the JSON
        report = _check_file(args) if args.results else _check_functions(args)
    status = announce(report, args)
    if args.plot:
        from refnet.plots.style import save

        save(report.plot().figure, args.plot)  # type: ignore[arg-type]
    return status


def _check_file(args: argparse.Namespace) -> CheckReport:
    from refnet.oracle.elementwise.vectors import check_results

    if args.function or args.grad or args.grad2 is not None or args.param:
        raise ValueError("give either functions or --results, not both")
    grader = examination(parse_reference(args.activation), **_terms(args))
    return check_results(grader, args.results, Options(**reading_options(args)))


def _check_class(args: argparse.Namespace) -> CheckReport:
    """A class's slope against the exact derivative of its value. The others get a quick look."""
    given = parse_reference(args.activation)
    # After a bare name, as in `refnet check tanh`, the function was forgotten.
    if not isinstance(given, Activation) or args.activation.partition(":")[0] in activation_names():
        raise ValueError("nothing to check: name a function, such as my_file.py:mish, or --results")
    f = given.underlying  # a bell is as right as what it is made from
    check_once(f)

    def formula(x: Any) -> Any:
        return f.value(x)

    formula.__name__ = f.name
    return check(formula, grad=f.grad, **_terms(args))


def _terms(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("dtype", "domain", "rtol", "atol")}


def _check_functions(args: argparse.Namespace) -> CheckReport:
    params = {name: text for name, _, text in (param.partition("=") for param in args.param)}
    derivatives = {"grad": args.grad, "grad2": args.grad2}
    written = [*derivatives.values(), *params.values()]
    if not args.function and not any(written):
        return _check_class(args)
    # Loading comes first, as the file may register the activation.
    loaded = {text: load_function(text) for text in (args.function, *written) if text}
    f = parse_reference(args.activation)
    framework = args.framework or guess_framework(*next(iter(loaded.values())))
    if framework == "numpy":
        if AUTODIFF in written:
            raise ValueError("NumPy has no autodiff: write --grad2 FUNCTION, --param NAME=FUNCTION")
        named = {"value": args.function, **derivatives}
        return check(
            f,
            **{name: loaded[text][0] for name, text in named.items() if text},
            param_grads={name: loaded[text][0] for name, text in params.items()},
            **_terms(args),
        )
    if any(written):
        raise ValueError(
            f"the derivatives of a {framework} function come from autodiff, so name the function"
            " alone; if it is written in NumPy, pass --framework numpy"
        )
    checker = partial(check_torch, device=args.device) if framework == "torch" else check_jax
    return checker(
        f, loaded[args.function][0], grad2=args.grad2 is not None, params=params, **_terms(args)
    )


def _domain(text: str) -> tuple[float, float]:
    try:
        ends = [float(end) for end in text.split(",")]
        return as_domain(ends[0] if len(ends) == 1 else ends)
    except ValueError:
        message = f"must be a positive bound or LOW,HIGH with LOW < HIGH, not {text!r}"
        raise argparse.ArgumentTypeError(message) from None
