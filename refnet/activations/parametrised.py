"""The bookkeeping of an activation's parameters: setting, copying and comparing them."""

import copy
from typing import Any, ClassVar, Self

import numpy as np

from refnet.activations.parameter import Parameter, split_entry


class Parametrised:
    """Something with a name, whose class declares `Parameter`s."""

    name: str  # the class's name in lower case, unless the class sets it
    _declared: ClassVar[dict[str, Parameter]] = {}

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()
        # A subclass may fix an inherited parameter to a plain number, and keeps its range.
        cls._declared = cls._declared | {
            name: member
            for parent in reversed(cls.__mro__)
            for name, member in vars(parent).items()
            if isinstance(member, Parameter)
        }

    def __init__(self, **params: Any) -> None:
        self._assign(params)

    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value by name: a float, an array for several units, or a vector."""
        return {name: getattr(self, name) for name in self._declared}

    @property
    def scalar_params(self) -> dict[str, Any]:
        """`params` with a vector as its entries "a[0]", "a[1]" …, so each broadcasts against x."""
        scalars, declared = {}, self.declared
        for name, value in self.params.items():
            if declared[name].shape:
                scalars.update({f"{name}[{i}]": entry for i, entry in enumerate(value)})
            else:
                scalars[name] = value
        return scalars

    @property
    def declared(self) -> dict[str, Parameter]:
        """Each parameter's declaration by name: its range, and how it is trained."""
        return self._declared

    def with_params(self, **params: Any) -> Self:
        """A copy with some parameters changed.

        Args:
            params: the new values, which are checked against their ranges.

        >>> from refnet import activation
        >>> activation("sigmoid").with_params(beta=2)
        activation('sigmoid', beta=2.0)
        """
        changed = copy.copy(self)
        changed._assign(self._whole(params))
        return changed

    def with_unchecked(self, **params: Any) -> Self:
        """As `with_params`, for values that are known to be in range."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **self._whole(params))
        return changed

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self._settings().items())
        return f"activation({self.name!r}{settings})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parametrised) or type(other) is not type(self):
            return NotImplemented
        mine, theirs = vars(self) | self._settings(), vars(other) | other._settings()
        return mine.keys() == theirs.keys() and all(
            np.array_equal(mine[key], theirs[key]) for key in mine
        )

    def __hash__(self) -> int:
        return hash(self.name)

    def _settings(self) -> dict[str, Any]:
        """Every keyword that `with_params` takes, with its present value."""
        return self.params

    def _assign(self, settings: dict[str, Any]) -> None:
        known = self._settings()
        for name, value in settings.items():
            if name not in known:
                has = f"it has {', '.join(known)}" if known else "it has none"
                raise ValueError(f"{self.name} has no parameter {name!r}; {has}")
            self._set(name, value)
        self.result_shape(())

    def _set(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def result_shape(self, x_shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the result for an x of this shape."""
        arrays = {k: p.shape for k, p in self.scalar_params.items() if isinstance(p, np.ndarray)}
        try:
            return np.broadcast_shapes(x_shape, *arrays.values()) if arrays else x_shape
        except ValueError:
            shapes = {"x": x_shape, **arrays} if x_shape else arrays
            listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
            raise ValueError(f"{self.name}: shapes do not broadcast: {listed}") from None

    def _whole(self, settings: dict[str, Any]) -> dict[str, Any]:
        """`settings`, with any entry such as "a[0]" put into the vector that it belongs to."""
        whole: dict[str, Any] = {}
        vectors: dict[str, list[Any]] = {}
        for key, value in settings.items():
            if "[" in key and key in self.scalar_params:
                name, index = split_entry(key)
                vectors.setdefault(name, list(self.params[name]))[index or 0] = value
            else:
                whole[key] = value
        for name, entries in vectors.items():
            whole[name] = np.stack(np.broadcast_arrays(*entries))
        return whole
