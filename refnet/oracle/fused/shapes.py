"""Arguments of many sizes, from the user's function of a size `n`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from refnet._support.arrays import whole_number
from refnet.oracle.calling import Misbehaviour, guarded
from refnet.oracle.frameworks import Call
from refnet.oracle.frameworks.randomness import seeded

# A kernel works in blocks whose length is a power of two, and its faults are in the last block.
SIZES = (
    32,
    1,
    2,
    3,
    5,
    7,
    *(2**k + d for k in range(3, 13) for d in (-1, 0, 1) if 2**k + d not in (7, 32)),
)
MOST_ENTRIES, MOST_FOR_LONG = 2**18, 2**16  # in the arguments; the second for n above 1025


class Shapes:
    """`make(n)` gives the arguments. Unless `sizes` are given, n grows until they are large."""

    def __init__(self, make: Callable[[int], Any], sizes: Iterable[int] | None, seed: int) -> None:
        self._make, self._seed, self._is_chosen = make, seed, sizes is not None
        self._sizes = [
            whole_number(n, "a size", minimum=1) for n in (SIZES if sizes is None else sizes)
        ]
        if not self._sizes:
            raise ValueError("sizes is empty")

    def first(self) -> Any:
        try:
            return self._made(self._sizes[0])
        except Misbehaviour as fault:
            raise ValueError(f"args({self._sizes[0]}) {fault}; choose others with sizes=") from None

    def others(
        self, read: Callable[[Any], Call], first: Call, not_tried: dict[str, list[str]]
    ) -> Iterator[tuple[int, Call]]:
        """Each size with its call, whose tensors are treated as those of the `first`."""
        entries = 0
        for n in self._sizes[1:]:
            # The three sizes around a power of two are tried together or not at all.
            is_next_power = n & (n + 1) == 0
            if (
                not self._is_chosen
                and is_next_power
                and 2 * entries > (MOST_FOR_LONG if n > 1025 else MOST_ENTRIES)
            ):
                not_tried["the arguments would be large (see sizes)"].append(f"n from {n} on")
                return
            try:
                call = read(self._made(n))
            except (Misbehaviour, ValueError) as fault:
                not_tried[
                    f"args {fault}" if isinstance(fault, Misbehaviour) else str(fault)
                ].append(f"n = {n}")
                continue
            if call.tensors.keys() != first.tensors.keys():
                not_tried["args gives another number of tensors"].append(f"n = {n}")
                continue
            entries = sum(tensor.values.size for tensor in call.inputs.values())
            alike = {
                name: replace(tensor, role=first.tensors[name].role)
                for name, tensor in call.tensors.items()
            }
            yield n, call.with_tensors(alike).differentiating(first.differentiated)

    def _made(self, n: int) -> Any:
        with seeded(self._seed + n), guarded():
            return self._make(n)
