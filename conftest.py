"""Settings that `tests/` and `validation/` share."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "refnet",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
# HYPOTHESIS_PROFILE=explore tries new examples on every run. What it finds becomes an @example.
settings.register_profile(
    "explore", settings.get_profile("refnet"), derandomize=False, max_examples=500, print_blob=True
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "refnet"))

# PyTorch is installed only by `scripts/test --torch`.
collect_ignore = [] if find_spec("torch") else ["refnet/bridges/in_torch.py"]
# The search for doctests would import every twin and planted bug, and with them PyTorch.
collect_ignore += Path(__file__).parent.glob("validation/**/*.py")
collect_ignore = [path for path in collect_ignore if not Path(path).name.startswith("test_")]


def pytest_runtest_setup(item):
    if isinstance(item, pytest.DoctestItem) and "import torch" in item.dtest.docstring:
        pytest.importorskip("torch")


@pytest.fixture(scope="session")
def real_data():
    """The folder with `mnist/` and `tables/`, which are not ours to distribute."""
    folder = os.environ.get("REFNET_TEST_DATA")
    if not folder:
        pytest.skip("REFNET_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def said(caplog, monkeypatch):
    """A function that lists the notices so far, as in a process that has given none before."""
    monkeypatch.setattr("refnet._support.notices._said", set())
    return lambda: caplog.messages
