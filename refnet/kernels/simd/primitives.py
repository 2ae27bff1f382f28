"""What the compiled loops need and Python cannot say. `lowering` gives each its instructions."""

from typing import Any

ARGUMENTS = 10  # of a routine, at most; the calling conventions let it ignore any more than it has


def call(routine: int, table: int) -> None:
    """Call the function at one address, with the `ARGUMENTS` integers that stand at another."""
    raise NotImplementedError


def draw(function: int, state: int) -> int:
    """Call a bit generator's `next_uint32` on its state."""
    raise NotImplementedError


def fetch_and_add(address: int, amount: int) -> int:
    """Add to an integer that threads share, and return what it was."""
    raise NotImplementedError


def pointer_like(like: Any, address: int) -> Any:
    """An address, as a pointer of the same type as another."""
    raise NotImplementedError


def flush_subnormals(mode: int) -> int:
    """With −1, make this thread round subnormal numbers to 0. Returns the mode that undoes it.

    A bell's tails and Adam's sums decay into them, and x86 takes a hundred times as long on one.
    """
    raise NotImplementedError
