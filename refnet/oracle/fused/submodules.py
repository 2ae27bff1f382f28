"""Finding the first submodule in which a model differs from its reference.

Each submodule is checked alone, on the inputs that it got inside the model. That finds a fault in
a backward pass or a buffer as well as one in an output, and never blames a layer for bad inputs.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from refnet.oracle.calling import Misbehaviour
from refnet.oracle.frameworks import Call, Stateful, Torch
from refnet.oracle.frameworks.modules import plain_name
from refnet.oracle.frameworks.trees import map_leaves


def first_wrong_submodule(
    ours: Stateful, theirs: Stateful, call: Call, is_wrong: Callable[..., bool]
) -> str | None:
    """The first submodule to finish that `is_wrong(own, reference's, args, kwargs)`."""
    own, other = _submodules(ours.module), _submodules(theirs.module)
    torch, inputs, finished = Torch(), dict[str, Any](), dict[str, None]()

    def copied(_: str, leaf: Any) -> Any:
        return leaf.detach().clone() if torch.owns(leaf) else leaf

    def before(name: str, module: Any, args: Any, kwargs: Any) -> None:
        inputs.setdefault(name, map_leaves(copied, (args, kwargs), ""))

    def after(name: str, *_: Any) -> None:
        finished[name] = None

    # A scripted module takes no hooks, and a failing one still shows how far it got.
    with ExitStack() as stack, torch.eagerly(), suppress(Misbehaviour, RuntimeError):
        for name in own.keys() & other.keys():
            stack.enter_context(
                own[name].register_forward_pre_hook(partial(before, name), with_kwargs=True)
            )
            stack.enter_context(
                own[name].register_forward_hook(partial(after, name), always_call=True)
            )
        torch.run(ours, call.forward_only())
    for name in finished:
        with suppress(ValueError):  # two of one name need not do the same job
            if is_wrong(own[name], other[name], *inputs[name]):
                return name
    return None


def _submodules(module: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, part in module.named_modules():
        found.setdefault(plain_name(name), part)
    del found[""]
    return found
