"""Giving every call the same random numbers, and leaving the caller's generators as they were."""

import copy
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np


@contextmanager
def seeded(seed: int, devices: Iterable[Any] = ()) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and PyTorch, those on its `devices` included."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.seed(seed)
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
            for device in {one for one in devices if isinstance(one, str)} - {"cpu"}:
                backend = torch.get_device_module(device)
                stack.callback(backend.set_rng_state, backend.get_rng_state(device), device)
                backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield


def is_key(thing: Any) -> bool:
    """Whether it comes from `jax.random.key` or `jax.random.PRNGKey`."""
    if not ((jax := sys.modules.get("jax")) and isinstance(thing, jax.Array)):
        return False
    is_typed = jax.dtypes.issubdtype(thing.dtype, jax.dtypes.prng_key)
    return bool(is_typed or (thing.dtype == np.uint32 and thing.shape == (2,)))


def renewed(constant: Any, draw: int) -> Any:
    """An argument for one call. A key or a generator is as given for draw 0, and else another."""
    if isinstance(constant, np.random.Generator | np.random.RandomState):
        generator = copy.deepcopy(constant)
        generator.random(7 * draw)
        return generator
    if (torch := sys.modules.get("torch")) and isinstance(constant, torch.Generator):
        return constant.clone_state().manual_seed(draw) if draw else constant.clone_state()
    if draw and is_key(constant):
        jax = sys.modules["jax"]
        if constant.dtype == np.uint32:
            return constant + np.uint32(draw)
        data = jax.random.key_data(constant) + np.uint32(draw)
        return jax.random.wrap_key_data(data, impl=jax.random.key_impl(constant))
    return constant
