"""A script that repeats the worst failure of a report, for someone who does not have refnet."""

import io
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from refnet._support.files import write_atomically
from refnet._support.user_code import user_modules
from refnet.oracle.frameworks import NO_GRADIENT, ByHand, Call, Framework, NumPy, Stateful, require
from refnet.oracle.frameworks.base import arguments_for
from refnet.oracle.fused.report import OpReport

MARK = "Written by refnet.check_op."

HEAD = '''\
"""Repeats a failure, from the .pkl file beside this one. {mark}

{summary}
"""

import dataclasses
import pickle
import random
import sys
from pathlib import Path

import numpy as np
{imports}
sys.path += {folders!r}
case = pickle.loads(Path(__file__).with_suffix(".pkl").read_bytes())
function, (args, kwargs), upstream = case["function"], case["arguments"], case["upstream"]
tensors, tangents = case["tensors"], case["tangents"]  # by name
wrt = {wrt!r}
random.seed({seed})
np.random.seed({seed})


def mapped(change, tree, label="output"):
    tree = vars(tree) if dataclasses.is_dataclass(tree) else tree
    if isinstance(tree, dict):
        return {{key: mapped(change, part, f"{{label}}[{{key}}]") for key, part in tree.items()}}
    if isinstance(tree, list | tuple):
        return tuple(mapped(change, dict(enumerate(tree)), label).values())
    return None if tree is None else change(label, tree)


def arrays_in(tree, label="output"):
    found = {{}}
    mapped(found.setdefault, tree, label)
    return found


def named(outputs):
    """The arrays under the report's labels, without JAX's random keys."""
    found = arrays_in(outputs)
    for label in [*found]:
        if str(getattr(found[label], "dtype", "")).startswith(("key", "uint32")):
            del found[label]
    return found if len(found) > 1 else {{"output": found.popitem()[1]}}


'''

TORCH = """\
torch.manual_seed({seed})
leaves = {{}}
for name in wrt:
    if isinstance(tensors[name], torch.nn.Parameter):
        leaves[name] = tensors[name].requires_grad_()
    else:  # this keeps the strides, and allows work in place
        leaves[name] = tensors[name].clone().requires_grad_()
        tensors[name].copy_(leaves[name])


def gradients(outputs, upstream, leaves=leaves, **options):
    ys, dys = [outputs[label] for label in upstream], [*upstream.values()]
    found = torch.autograd.grad(ys, [*leaves.values()], dys, materialize_grads=True, **options)
    return dict(zip(leaves, found))


"""
FORWARD = "outputs = function(*args, **kwargs)\nresults = named(outputs)\n"
BETWEEN = 'pending = function(*case["between"][0], **case["between"][1])\n'
TORCH_PASSES = {
    "backward": 'results |= {f"grad_{k}": g for k, g in gradients(results, upstream).items()}\n',
    "second backward": """\
gradients(results, {label: -2 * dy for label, dy in upstream.items()}, retain_graph=True)
results |= {f"grad_{k}": g for k, g in gradients(results, upstream).items()}
""",
    "double backward": """\
leaves |= {k.replace("output", "upstream"): dy.requires_grad_() for k, dy in upstream.items()}
first = gradients(results, upstream, {name: leaves[name] for name in wrt}, create_graph=True)
total = sum((first[name] * tangents[name]).sum() for name in wrt) + 0 * leaves[wrt[0]].sum()
results |= {f"grad2_{k}": g for k, g in gradients({"": total}, {"": None}).items()}
""",
}
TORCH_JVP = """\
with torch.autograd.forward_ad.dual_level():
    for name, tangent in tangents.items():
        tensors[name].copy_(torch.autograd.forward_ad.make_dual(tensors[name].clone(), tangent))
    duals = named(function(*args, **kwargs))
    moves = {k: torch.autograd.forward_ad.unpack_dual(y).tangent for k, y in duals.items()}
results = {label.replace("output", "jvp"): move for label, move in moves.items()}
"""
JAX = """\
def forward(varied):
    new = {id(tensors[name]): array for name, array in varied.items()}
    some, others = jax.tree.map(lambda leaf: new.get(id(leaf), leaf), (args, kwargs))
    outputs = named(function(*some, **others))
    return {label: outputs[label] for label in upstream}


def gradients(varied, upstream):
    return jax.vjp(forward, varied)[1](upstream)[0]


"""
JAX_BACKWARD = """\
results |= {f"grad_{k}": g for k, g in gradients({k: tensors[k] for k in wrt}, upstream).items()}
"""
JAX_PASSES = {
    "backward": JAX_BACKWARD,
    "second backward": JAX_BACKWARD,
    "double backward": """\
second, in_upstream = jax.vjp(gradients, {k: tensors[k] for k in wrt}, upstream)[1](tangents)
second |= {label.replace("output", "upstream"): g for label, g in in_upstream.items()}
results |= {f"grad2_{k}": g for k, g in second.items()}
""",
    "forward": """\
moves = jax.jvp(forward, ({k: tensors[k] for k in tangents},), (tangents,))[1]
results |= {label.replace("output", "jvp"): move for label, move in moves.items()}
""",
}
RETURNS_BACKWARD = """\
*outputs, backward = function(*args, **kwargs)
outputs = outputs[0] if len(outputs) == 1 else outputs
results = named(outputs)
"""
SEPARATE_BACKWARD = 'backward = lambda dy: case["backward"](dy, *args, **kwargs)\n'
BY_HAND = """\
found = backward(upstream.get("output", mapped(lambda label, _: upstream.get(label), outputs)))
results |= {{f"grad_{{name}}": 0 * tensors[name] for name in wrt}}
floats, names = {floats!r}, {names!r}  # the arguments that hold floats, and all
if len(floats) == 1:
    results |= arrays_in(found, f"grad_{{floats[0]}}")
if not isinstance(found, dict):
    found = found if isinstance(found, list | tuple) else [found]
    found = dict(zip(floats if len(found) <= len(floats) else names, found))
for name, tree in found.items():
    results |= arrays_in(tree, f"grad_{{name}}")
"""
SNAPSHOT = "before = [(one, one.tolist()) for one in [*tensors.values(), *upstream.values()]]\n"
UNCHANGED = """\
for one, old in before:
    assert np.array_equal(one.tolist(), old, equal_nan=True), "a tensor was changed in place"
"""
COMPARE = """\
got, expected = results[{name!r}][{index!r}].item(), float({expected!r})
print({name!r}, "at", {index!r}, "is", got, "and should be", expected)
assert abs(got - expected) <= {allowed!r}
"""


def write_script(report: OpReport, path: str | os.PathLike[str]) -> None:
    worst, function, path = report.worst, report.callable, Path(path)
    if report.verdict not in ("wrong", "imprecise"):
        raise ValueError(f"the report is {report.verdict}, so there is no failure to repeat")
    if not (function and worst.call and worst.framework):
        raise ValueError("a pickled report no longer has its function; write the script before")
    if path.suffix != ".py":
        raise ValueError(f"cannot write a script to {path}: the name must end in .py")
    data = _pickled_case(function, worst.call, worst.framework)
    for target, content in ((path.with_suffix(".pkl"), data), (path, _text(report).encode())):
        with write_atomically(target) as file:
            file.write(content)


def _text(report: OpReport) -> str:
    worst, name, function = report.worst, report.worst_name, report.callable
    call, framework = worst.call, worst.framework
    assert call and framework
    is_manual = isinstance(function, ByHand) or isinstance(framework, NumPy)
    imports = {"PyTorch": "import torch\n", "JAX": "import jax\n"}.get(framework.name, "")
    if framework.name == "JAX" and any(t.dtype == "float64" for t in call.tensors.values()):
        imports += '\njax.config.update("jax_enable_x64", True)\n'
    summary = "\n".join([f"{report.subject}: {name}", *worst.describe()])
    # The function may be pickled by name, from a module that is not installed.
    installed = (sys.prefix, sys.base_prefix)
    folders = [str(Path(one).resolve()) for one in sys.path if not one.startswith(installed)]
    text = HEAD.format(
        mark=MARK,
        summary=summary.replace("\\", "\\\\").replace('"', '\\"'),
        imports=imports,
        folders=list(dict.fromkeys(folders)),
        wrt=[] if call.mode == "forward" else call.differentiated,
        seed=call.seed,
    )
    if not is_manual:
        text += TORCH.format(seed=call.seed) if framework.name == "PyTorch" else JAX
    if worst.index is None:
        text += SNAPSHOT
    if framework.name == "PyTorch" and call.mode == "forward":
        text += TORCH_JVP
    elif is_manual and not isinstance(function, ByHand) and call.upstream:
        text += RETURNS_BACKWARD
    else:
        text += FORWARD + (SEPARATE_BACKWARD if isinstance(function, ByHand) else "")
    if name.startswith("buffer_"):
        own = name.removeprefix("buffer_")
        source = f"tensors[{own!r}]"
        if isinstance(function, Stateful) and own in function.names:
            source = f'case["module"].get_buffer({function.names[own]!r})'
        text += f"results[{name!r}] = {source} + 0\n"
    if worst.index is None and call.between:
        text += "before += [(one, one.tolist()) for one in results.values()]\n"
    if call.between:
        text += BETWEEN
    if call.upstream and is_manual:
        text += BY_HAND.format(floats=call.float_arguments, names=[*call.arguments])
    elif call.upstream:
        text += (TORCH_PASSES if framework.name == "PyTorch" else JAX_PASSES).get(call.mode, "")
    if worst.index is None:
        if NO_GRADIENT in (worst.cause or ""):
            text += "assert any(output.requires_grad for output in results.values())\n"
        return text + UNCHANGED
    return text + COMPARE.format(
        name=name, index=worst.index, expected=repr(worst.expected), allowed=worst.allowed
    )


def _pickled_case(function: Any, call: Call, framework: Framework) -> bytes:
    cloudpickle = require("cloudpickle", "pip install cloudpickle")

    class Pickler(cloudpickle.Pickler):  # type: ignore[name-defined,misc]
        def reducer_override(self, thing: Any) -> Any:
            if (jax := sys.modules.get("jax")) and isinstance(thing, jax.custom_vjp):
                # Its __new__ takes the function, which pickle does not know.
                return object.__new__, (type(thing),), vars(thing)
            is_view = type(thing) is np.ndarray and thing.base is not None
            if is_view and not thing.flags.c_contiguous:
                offset = thing.ctypes.data - thing.base.ctypes.data  # NumPy would drop the strides
                return np.ndarray, (thing.shape, thing.dtype, thing.base, offset, thing.strides)
            return super().reducer_override(thing)

    def made(tensors: Any) -> dict[str, Any]:
        return {name: framework.lay_out(tensor)[1] for name, tensor in tensors.items()}

    with framework.scope(call):
        arrays = made(call.tensors)
    # Inside, a module holds the parameters and buffers of the case.
    with framework.holding(function, call, arrays) as arrays, ExitStack() as stack:
        # A file that the command line ran cannot be imported by name.
        for module in {one for one in user_modules if one.__spec__ is None}:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        own = function.function if isinstance(function, Stateful) else function
        case = {
            "function": function.forward if isinstance(function, ByHand) else own,
            "origin": MARK,
            "backward": function.backward if isinstance(function, ByHand) else None,
            "module": function.module if isinstance(function, Stateful) else None,
            "arguments": arguments_for(call, arrays),
            "between": call.between and arguments_for(call, made(call.between.inputs)),
            "tensors": arrays,
            "upstream": made(call.upstream),
            "tangents": made(call.tangents),
        }
        file = io.BytesIO()
        try:
            Pickler(file).dump(case)
        except Exception as error:
            raise ValueError(f"the function cannot be pickled for the script: {error}") from None
    return file.getvalue()
