"""Judge a fused operation's outputs and gradients against a formula or a named reference."""

import argparse
import ast
import re
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import numpy as np

from refnet._support.files import write_atomically
from refnet._support.user_code import load_object
from refnet.cli.check import add_verdict_arguments, announce
from refnet.cli.functions import guess_framework, load_function
from refnet.cli.options import add_seed
from refnet.oracle.formats import FORMATS
from refnet.oracle.frameworks import FRAMEWORKS, Call, Tensor, Torch

if TYPE_CHECKING:
    from refnet.oracle.fused.report import OpReport

_SHAPE = re.compile(r"(?P<shape>\d+(x\d+)+|\d+x|\d+(?=:))(:(?P<classes>[1-9]\d*))?")
_OBJECT = re.compile(r"(.+\.py|[\w.]+):[A-Za-z_][\w.]*")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("function", help="as MODULE:NAME or FILE.py:NAME")
    add("reference", help="a formula, likewise, or a name such as swiglu or rmsnorm:eps=1e-5")
    add(
        "args",
        nargs="+",
        metavar="ARG",
        help="8x64 or 64x for normal numbers, 8:10 for 8 labels below 10, a constant, NAME=ARG;"
        " or alone, FILE.py:NAME for a tuple of arguments or a function that returns one",
    )
    add("--backward", metavar="FUNCTION", help="backward(upstream, *args), in place of autodiff")
    add("--dtype", choices=FORMATS, help="of the floats (default: as given, or float32)")
    add("--framework", choices=FRAMEWORKS, help="default: told from the function")
    add("--wrt", type=_names, metavar="A,B", help="the arguments whose gradients are judged")
    add(
        "--skip",
        type=_names,
        default=(),
        metavar="A,B",
        help="of the cases tiny, huge, zeros, offset and views",
    )
    add("--save", metavar="FILE", help="write the inputs of the worst case to a .npz file")
    add_verdict_arguments(parser)
    add_seed(parser)


def run(args: argparse.Namespace) -> int:
    with redirect_stdout(sys.stderr):  # what the user's code prints must not spoil the JSON
        report = _check(args)
    status = announce(report, args)
    if args.save:
        call = report.worst.call
        arrays = call.tensors | {f"upstream_{label}": t for label, t in call.upstream.items()}
        with write_atomically(args.save) as file:
            np.savez(file, **{name: t.values for name, t in arrays.items()})  # type: ignore[arg-type]
    return status


def _check(args: argparse.Namespace) -> "OpReport":
    from refnet.oracle.fused.checking import check_op

    function, module = load_function(args.function)
    kwargs: dict[str, Any] = {}
    if len(args.args) == 1 and _OBJECT.fullmatch(args.args[0]):
        given = _load_arguments(args.args[0])
    else:
        given, kwargs = _make_arguments(args, args.framework or guess_framework(function, module))
    return check_op(
        function,
        load_function(args.reference)[0] if _OBJECT.fullmatch(args.reference) else args.reference,
        given,
        kwargs=kwargs,
        backward=load_function(args.backward)[0] if args.backward else None,
        **{name: getattr(args, name) for name in ("wrt", "dtype", "skip", "rtol", "atol", "seed")},
    )


def _load_arguments(text: str) -> Any:
    thing, _ = load_object(text)
    try:
        return thing() if callable(thing) else thing
    except Exception as error:
        raise ValueError(f"{text} raised {type(error).__name__}: {error}") from None


def _make_arguments(args: argparse.Namespace, name: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    framework, rng = FRAMEWORKS[name](), np.random.default_rng(args.seed + 1)
    device = framework.device(args.device) if isinstance(framework, Torch) else None

    def make(text: str) -> Any:
        if not (found := _SHAPE.fullmatch(text)):
            try:
                return ast.literal_eval(text)
            except (ValueError, SyntaxError):
                if text.isidentifier():
                    return text
                raise ValueError(f"cannot read the argument {text!r}; see --help") from None
        shape = [int(length) for length in found["shape"].split("x") if length]
        if found["classes"]:
            tensor = Tensor(rng.integers(int(found["classes"]), size=shape), "int64", device=device)
        else:
            dtype = "float64" if args.dtype == "float64" else "float32"
            tensor = Tensor(rng.normal(size=shape), dtype, device=device)
        with framework.scope(Call({"tensor": tensor}, 1)):
            return framework.make(tensor)

    pairs = [text.rpartition("=")[::2] for text in args.args]
    return tuple(make(text) for key, text in pairs if not key), {
        key: make(text) for key, text in pairs if key
    }


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
