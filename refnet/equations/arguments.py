"""Calling a user's function with whichever arguments it lists, and the unknown that it receives."""

import inspect
import keyword
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from refnet._support.arrays import Array, choice
from refnet.nn.input_derivatives import Index


def as_names(given: Iterable[str], what: str) -> tuple[str, ...]:
    """Names that a Python function can take as arguments."""
    names = (given,) if isinstance(given, str) else tuple(given)
    for name in names:
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"{name!r} cannot name a {what}: a function must take it by name")
    return names


def derivative_index(variables: Sequence[str], wrt: Sequence[str]) -> Index:
    """("t", "x") as the key of that derivative in a jet."""
    index = tuple(sorted(variables.index(choice(name, variables, "variable")) for name in wrt))
    if len(index) > 2:
        raise ValueError(
            f"derivatives go up to second order, and d{tuple(wrt)} is of order {len(index)}. Make "
            "a system instead, with a second derivative as another unknown"
        )
    return index


class ByName:
    """A user's function, which takes by name whichever of the `known` arguments it lists."""

    def __init__(self, function: Callable[..., Any], name: str, known: Sequence[str]) -> None:
        if not callable(function):
            raise ValueError(f"{name} must be a function of {', '.join(known)}, not {function!r}")
        self.function, self.name = function, name
        self.takes: list[str] = []
        for p in inspect.signature(function).parameters.values():
            if p.kind is p.VAR_KEYWORD:
                self.takes = list(known)
            elif p.name in known and p.kind is not p.POSITIONAL_ONLY:
                self.takes.append(p.name)
            elif p.default is p.empty and p.kind is not p.VAR_POSITIONAL:
                raise ValueError(
                    f"{name} takes {p.name!r}, but can be given only {', '.join(known)}, by name"
                )

    def __call__(self, arguments: Mapping[str, Any]) -> Any:
        try:
            with np.errstate(all="ignore"):  # a trial step may well take a logarithm of −1
                return self.function(**{name: arguments[name] for name in self.takes})
        except Exception as error:
            error.add_note(f"refnet.solve was calling {self.name}.")
            raise


class Unknown(np.ndarray[Any, Any]):
    """An unknown's values at the points: an ordinary array, with a method `d` for derivatives."""

    _lookup: Callable[[tuple[str, ...]], Array] | None = None  # None in any array made from one
    _wrt: tuple[str, ...] = ()

    @classmethod
    def of(cls, lookup: Callable[[tuple[str, ...]], Array], wrt: tuple[str, ...] = ()) -> Self:
        """The derivative in `wrt`, from a function that finds any derivative's values."""
        unknown = lookup(wrt).copy().view(cls)
        unknown._lookup, unknown._wrt = lookup, wrt
        return unknown

    def d(self, *variables: str) -> "Unknown":
        """The derivative in one variable or two: `u.d("x")`, `u.d("x", "t")`."""
        if self._lookup is None or self.tobytes() != self._lookup(self._wrt).tobytes():
            raise ValueError(
                "only an unknown has .d, and not an expression made from it. Use the product and "
                'chain rules: for (u**2).d("x") write 2 * u * u.d("x")'
            )
        return self.of(self._lookup, self._wrt + variables)
