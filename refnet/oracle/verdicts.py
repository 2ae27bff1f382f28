"""What the reports of `check` and `gradcheck` have in common."""

import json
from abc import ABC, abstractmethod
from typing import Any

from refnet.reporting import as_json


class Report(ABC):
    """A verdict with its evidence. It prints as text."""

    verdict: str

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def _content(self) -> dict[str, Any]: ...

    def __repr__(self) -> str:
        return str(self)

    def __bool__(self) -> bool:
        # Otherwise `assert refnet.check(...)` would pass whatever the verdict.
        return self.verdict == "accurate"

    def to_json(self) -> str:
        """The report as strict JSON, in which NaN and infinities are null."""
        document = {"verdict": self.verdict, **self._content()}
        return json.dumps(as_json(document), indent=1, allow_nan=False)

    def assert_accurate(self) -> None:
        """Raise an AssertionError that shows this report unless the verdict is "accurate"."""
        __tracebackhide__ = True  # pytest then points at the caller
        if self.verdict != "accurate":
            raise AssertionError(str(self))

    def assert_not_wrong(self) -> None:
        """Raise an AssertionError that shows this report if the verdict is "wrong"."""
        __tracebackhide__ = True
        if self.verdict == "wrong":
            raise AssertionError(str(self))
