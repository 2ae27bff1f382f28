"""Every public function and class says what its arguments are, and shows an example."""

import doctest
import inspect
import re

import pytest

import refnet
from refnet.sklearn import NetworkClassifier, NetworkRegressor

PUBLIC = [getattr(refnet, name) for name in refnet.__all__ if name != "__version__"]
PUBLIC += [NetworkClassifier, NetworkRegressor]


def described(docstring):
    """The words that stand in backticks, or before the colon of an entry such as `x, y: ...`."""
    prose = "".join(p for p in doctest.DocTestParser().parse(docstring) if isinstance(p, str))
    marked = re.findall(r"`[^`]+`|^    [\w*, ]+:", prose, re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(marked)))


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_the_docstring_has_the_arguments_and_an_example(thing):
    docstring = inspect.cleandoc(thing.__doc__ or "")
    arguments = {name for name in inspect.signature(thing).parameters if not name.startswith("_")}
    missing = sorted(arguments - described(docstring))
    if not doctest.DocTestParser().get_examples(docstring):
        missing.append("an example")
    assert not missing, f"{thing.__module__}.{thing.__name__} lacks {', '.join(missing)}"
