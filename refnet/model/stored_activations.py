"""Activations in a model file: a name and settings, never code, and whose class the name means."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from refnet.activations import (
    BUILT_IN_NAMES,
    RESERVED_NAMES,
    Activation,
    Bell,
    bell,
    built_in,
    registered_class,
)
from refnet.activations.parameter import split_entry

Own: TypeAlias = Activation | type[Activation]

# A user's formula is known again by its values, so that an edit which changes none does no harm.
# The probes reach to ±550, and lie 0.03 apart near 0. Format 2 has only the four samples.
_PROBES = np.sinh(np.linspace(-7, 7, 467) + 0.01)[:, None]
_SAMPLE_POINTS = np.array([[-2.3], [-0.6], [0.4], [1.9]])


class CannotRead(ValueError):
    """The file is sound, but needs a newer refnet or a class that was not given."""


def own_activations(given: Own | Sequence[Own] | None) -> list[Activation]:
    """The plain activation behind each class, instance or bell that a caller hands over."""
    found = []
    for item in [] if given is None else given if isinstance(given, list | tuple) else [given]:
        f = item() if isinstance(item, type) and issubclass(item, Activation) else item
        if not isinstance(f, Activation):
            raise ValueError(f"activation must be a class of your own or an instance, not {f!r}")
        found.append(f.underlying)
    return found


def describe(f: Activation, given: Sequence[Activation]) -> dict[str, Any]:
    """The entry from which `rebuild` makes `f` again."""
    settings = {name: np.asarray(value).tolist() for name, value in f.params.items()}
    if isinstance(f, Bell):
        settings["normalization"] = f.normalization
    entry: dict[str, Any] = {"name": f.name, "settings": settings}
    if not _name_gives_class(f):
        entry |= {"class": type(f.underlying).__name__, "samples": _samples(f)}
        entry["fingerprint"] = [
            {"settings": moved, "values": _values(f.with_unchecked(**moved))}
            for moved in _moved_settings(f)
        ]
    try:
        is_known = rebuild(entry, 2, given) == f
    except (TypeError, ValueError):
        is_known = False
    if not is_known:
        raise ValueError(
            f"cannot save {f.name}: a file holds an activation's name and parameters, not its "
            "code, so its class must take only those parameters, and be given to refnet.register "
            "or as activation="
        )
    return entry


def rebuild(entry: Mapping[str, Any], version: int, given: Sequence[Activation]) -> Activation:
    """The activation of an entry. A user's is taken from `given`, or else from the registry."""
    name, settings = entry["name"], entry["settings"]
    if "class" not in entry and (version > 1 or name in RESERVED_NAMES):
        if name not in BUILT_IN_NAMES:
            raise CannotRead(f"uses the activation {name!r}, which this refnet lacks; upgrade it")
        return built_in(name, **settings)
    plain_name = name.removeprefix("b-")
    candidates = [f for f in given if f.name in (name, plain_name) and not _name_gives_class(f)]
    if not candidates and (cls := registered_class(name)):
        candidates = [cls()]
    if not candidates:
        label = entry.get("class", "CLASS")
        whose = "but a user's own of that name" if name in BUILT_IN_NAMES else "but a user's own"
        raise CannotRead(
            f"uses the activation {name!r}, which is not built in {whose}, and a file holds no "
            f"code. Give its class: --activation FILE.py:{label} in the shell, or "
            f"refnet.load(path, activation={label}) or refnet.register({label}) in Python"
        )
    own = candidates[0]
    f = own if own.name == name else bell(own)
    if lost := settings.keys() - {*f.params, "normalization"}:
        raise CannotRead(
            f"was fitted with another {name!r}: the class {type(own).__name__} has no parameter "
            f"{min(lost)!r}. Give the class as it was, or fit again"
        )
    f = f.with_params(**settings)
    if not _gives_stored_values(f, entry):
        raise CannotRead(
            f"was fitted with another {name!r}: the class {type(own).__name__} gives other values "
            "than it did then. Give the class as it was, or fit again"
        )
    return f


def check_all_used(given: Sequence[Activation], layers: Sequence[Activation]) -> None:
    """Raise if the caller handed over an activation that the file has no use for."""
    for f in given:
        if not any(type(layer.underlying) is type(f) for layer in layers):
            names = " and ".join(dict.fromkeys(layer.name for layer in layers))
            raise CannotRead(f"does not use the given {type(f).__name__}, only refnet's {names}")


def _name_gives_class(f: Activation) -> bool:
    """Whether the name alone, in any program, stands for the class of `f`."""
    return f.name in BUILT_IN_NAMES and type(built_in(f.name).underlying) is type(f.underlying)


def _moved_settings(f: Activation) -> Iterator[dict[str, float]]:
    """No change, and then each parameter moved: at its default of 1, a and a² look alike."""
    yield {}
    for name, values in f.scalar_params.items():
        rule, value = f.declared[split_entry(name)[0]], float(np.ravel(values)[0])
        for moved in (1.3 * value + 0.2, 0.7 * value - 0.01):
            if rule.problem(np.array(moved)) is None:
                yield {name: moved}
                break


def _gives_stored_values(f: Activation, entry: Mapping[str, Any]) -> bool:
    if "samples" in entry and not np.allclose(_samples(f), entry["samples"], 1e-6, 1e-9):
        return False
    for probe in entry.get("fingerprint", ()):
        then = np.array(probe["values"], float)
        now = np.array(_values(f.with_unchecked(**probe["settings"])), float)
        was_finite = np.isfinite(then)  # mending an overflow is no change of formula
        if not np.allclose(now[was_finite], then[was_finite], 1e-6, 1e-9):
            return False
    return True


@np.errstate(all="ignore")
def _values(f: Activation) -> list[float | None]:
    return [float(f"{v:.9g}") if np.isfinite(v) else None for v in f(_PROBES)[:, 0]]


def _samples(f: Activation) -> Any:
    return np.nan_to_num(f(_SAMPLE_POINTS)[:, 0]).tolist()
