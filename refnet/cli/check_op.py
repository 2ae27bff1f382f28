"""Judge a fused operation or a module, its outputs and its gradients, against a reference."""

import argparse
import ast
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from refnet._support.files import write_atomically
from refnet._support.user_code import load_module, load_object
from refnet.cli.check import add_verdict_arguments, announce
from refnet.cli.functions import guess_framework, load_function
from refnet.cli.options import add_seed
from refnet.cli.outputs import add_force, check_output
from refnet.oracle.formats import FORMATS, PRECISIONS
from refnet.oracle.frameworks import FRAMEWORKS, Call, Tensor, Torch
from refnet.oracle.frameworks.modules import module_of
from refnet.oracle.frameworks.randomness import seeded
from refnet.oracle.frameworks.trees import map_leaves
from refnet.oracle.fused.arguments import Arguments, parameters
from refnet.oracle.fused.cases import KINDS

if TYPE_CHECKING:
    from refnet.oracle.fused.report import OpReport

_SHAPE = re.compile(r"(?P<shape>(\d+|n)((x(\d+|n))+|x|(?=:)))(:(?P<classes>[1-9]\d*|n))?")
_N = re.compile(r"(?<=[\[(,])n(?=[\]),])")  # in a constant such as [n]
_OBJECT = re.compile(r"(.+\.py|[\w.]+):[A-Za-z_][\w.]*")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "function",
        help="your operation, as MODULE:NAME or FILE.py:NAME, or a FILE.py in KernelBench's form",
    )
    add(
        "reference",
        nargs="?",
        help="what to compare with: a function given in the same way, a name such as swiglu or"
        " rmsnorm:eps=1e-5, or a second FILE.py in KernelBench's form",
    )
    add(
        "args",
        nargs="*",
        metavar="ARG",
        help="the arguments. A shape such as 8x64 or 64x gives random numbers, and 8xn tries many"
        " sizes n. 8:10 gives 8 labels below 10, and a number stands for itself. NAME=ARG passes"
        " one by keyword. Or give only FILE.py:NAME, which names a tuple of arguments, or a"
        " function that returns one and may take n",
    )
    add(
        "--backward",
        metavar="FUNCTION",
        help="your backward(upstream, *args), to test in place of automatic differentiation",
    )
    add(
        "--dtype",
        choices=FORMATS,
        help="the floating-point type of the arguments (default: as given, or float32)",
    )
    add(
        "--framework",
        choices=FRAMEWORKS,
        help="what the function is written in (default: detected)",
    )
    add("--wrt", type=_names, metavar="A,B", help="the arguments whose gradients are judged")
    add("--precision", choices=PRECISIONS, help="a narrower type that the function computes in")
    add("--order", type=int, choices=(1, 2), default=1, help="2 also tests second derivatives")
    add("--sizes", type=_sizes, metavar="N,N", help="the values of n to try")
    add(
        "--inplace",
        type=_names,
        default=(),
        metavar="A,B",
        help="the arguments that the function may overwrite",
    )
    add(
        "--surrogate",
        action="store_true",
        help="the reference's gradient is deliberately not its true derivative",
    )
    add(
        "--skip",
        type=_names,
        default=(),
        metavar="A,B",
        help=f"kinds of test input to leave out, from {', '.join(KINDS)}",
    )
    add("--save", metavar="FILE", help="write the inputs of the worst case to a .npz file")
    add(
        "--script",
        metavar="FILE",
        help="write a .py script that repeats a failure, with its data in a .pkl file",
    )
    add_force(parser)
    add_verdict_arguments(parser)
    add_seed(parser)


def run(args: argparse.Namespace) -> int:
    if args.save:
        check_output(Path(args.save), "tensors", force=args.force)
    if args.script:
        if Path(args.script).suffix != ".py":
            raise ValueError(f"--script {args.script}: the name must end in .py")
        check_output(Path(args.script), "script", force=args.force)
        check_output(Path(args.script).with_suffix(".pkl"), "script", force=args.force)
    with redirect_stdout(sys.stderr):  # what the user's code prints must not spoil the JSON
        report = _check(args)
    status = announce(report, args)
    if args.save and (call := report.worst.call):
        arrays = call.tensors | {f"upstream_{label}": t for label, t in call.upstream.items()}
        with write_atomically(args.save) as file:
            np.savez(file, **{name: t.values for name, t in arrays.items()})  # type: ignore[arg-type]
    if args.script and report.verdict in ("wrong", "imprecise"):
        report.write_script(args.script)
    return status


def _check(args: argparse.Namespace) -> "OpReport":
    from refnet.oracle.fused.checking import check_op

    if args.function.endswith(".py"):
        function, reference, given = _load_problem(args)
    elif not (args.reference and args.args):
        raise ValueError(
            "give a function, a reference and arguments, or a FILE.py as in KernelBench"
        )
    else:
        with seeded(args.seed):
            function, module = load_function(args.function)
            is_own = _OBJECT.fullmatch(args.reference)
            reference = load_function(args.reference)[0] if is_own else args.reference
            if len(args.args) == 1 and _OBJECT.fullmatch(args.args[0]):
                given = _load_arguments(args.args[0])
            else:
                given = _make_arguments(args, args.framework or guess_framework(function, module))
    options = "wrt dtype precision order sizes inplace surrogate skip rtol atol seed"
    return check_op(
        function,
        reference,
        given,
        backward=load_function(args.backward)[0] if args.backward else None,
        **{name: getattr(args, name) for name in options.split()},
    )


def _load_problem(args: argparse.Namespace) -> tuple[Any, Any, Any]:
    """ModelNew, Model and their inputs. A problem and its solution may be in two files."""
    if args.args or not (args.reference or ".py").endswith(".py"):
        raise ValueError(f"name the function, as in {args.function}:NAME")
    modules = [load_module(file) for file in (args.function, args.reference) if file]
    # What a solution says of the reference or the inputs must not replace the problem's own.
    modules.sort(key=lambda module: hasattr(module, "ModelNew"))
    torch = Torch()
    device = torch.device(args.device)

    def on_device(_: str, thing: Any) -> Any:
        return thing.to(device) if torch.owns(thing) or module_of(thing) is not None else thing

    def result_of(name: str, *given: Any) -> Any:
        if not (holder := next((module for module in modules if hasattr(module, name)), None)):
            raise ValueError(
                f"{args.function} has no {name}: a file in KernelBench's form has Model, ModelNew,"
                " get_inputs and get_init_inputs. For a function, write FILE.py:NAME"
            )
        with seeded(args.seed):
            return map_leaves(on_device, _called(getattr(holder, name), name, *given), "")

    settings = result_of("get_init_inputs")
    return result_of("ModelNew", *settings), result_of("Model", *settings), result_of("get_inputs")


def _load_arguments(text: str) -> Any:
    thing, _ = load_object(text)
    takes_size = any(one.default is one.empty for one in parameters(thing))
    return _called(thing, text) if callable(thing) and not takes_size else thing


def _called(function: Any, name: str, *given: Any) -> Any:
    try:
        return function(*given)
    except Exception as error:
        raise ValueError(f"{name} raised {type(error).__name__}: {error}") from None


def _make_arguments(args: argparse.Namespace, name: str) -> Any:
    """The arguments, or if an n is among them, a function from n to the arguments."""
    framework = FRAMEWORKS[name]()
    device = framework.device(args.device) if isinstance(framework, Torch) else None
    pairs = [text.rpartition("=")[::2] for text in args.args]

    def make(text: str, n: int, rng: np.random.Generator) -> Any:
        if not (found := _SHAPE.fullmatch(text)):
            try:
                return ast.literal_eval(_N.sub(str(n), text))
            except (ValueError, SyntaxError):
                if text.isidentifier():
                    return text
                raise ValueError(f"cannot read the argument {text!r}; see --help") from None
        shape = [int(one) for one in found["shape"].replace("n", str(n)).split("x") if one]
        if found["classes"]:
            classes = int(found["classes"].replace("n", str(n)))
            tensor = Tensor(rng.integers(classes, size=shape), "int64", device=device)
        else:
            dtype = "float64" if args.dtype == "float64" else "float32"
            tensor = Tensor(rng.normal(size=shape), dtype, device=device)
        with framework.scope(Call({"tensor": tensor}, 1)):
            return framework.make(tensor)

    def arguments(n: int) -> Arguments:
        rng = np.random.default_rng(args.seed + 1)
        positional = tuple(make(text, n, rng) for key, text in pairs if not key)
        return Arguments(positional, {key: make(text, n, rng) for key, text in pairs if key})

    has_size = any("n" in text and _SHAPE.fullmatch(text) for _, text in pairs)
    return arguments if has_size else arguments(0)


def _sizes(text: str) -> list[int]:
    return [int(one) for one in text.split(",")]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
