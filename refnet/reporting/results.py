"""results.json: strict JSON that says which command, settings and packages made it."""

import dataclasses
import json
import math
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from refnet._support.version import __version__

FORMAT_VERSION = 1


def package_versions() -> dict[str, str]:
    """The versions that the numbers depend on, found without importing the packages."""
    from importlib import metadata  # slow to import, and most commands write no results

    packages = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "matplotlib")}
    return {"refnet": __version__, "python": platform.python_version(), **packages}


def results_json(command: str, content: Mapping[str, Any]) -> str:
    """`content` as JSON, after the keys "format", "format_version" and "versions"."""
    document = {
        "format": f"refnet {command}",
        "format_version": FORMAT_VERSION,
        "versions": package_versions(),
        **content,
    }
    return json.dumps(as_json(document), indent=1, allow_nan=False, ensure_ascii=False) + "\n"


def read_results(path: str | Path, command: str) -> dict[str, Any]:
    """The results that `command` wrote to `path`. Any other file gets a ValueError."""
    try:
        document = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON ({error})") from error
    if not isinstance(document, dict) or document.get("format") != f"refnet {command}":
        raise ValueError(f"{path} was not written by refnet {command}")
    if (version := document.get("format_version")) != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}; this refnet reads {FORMAT_VERSION}")
    return document


def as_json(value: Any) -> Any:
    """`value` in JSON's own types. JSON has no NaN or infinity, so those become null."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
