"""The best estimate so far, the bar that shows it, and the reasons to stop."""

import math
from time import monotonic
from typing import Any

import numpy as np

from refnet.equations.assessment import Assessment, assess
from refnet.equations.conditioning import Conditioning, conditioning
from refnet.equations.networks import uncentred
from refnet.equations.problem import Problem

FINAL_POINTS = 10_000
BAR = "solving: {percentage:3.0f}%|{bar:12}| {elapsed}{postfix}"


class Stop(Exception):
    """The search is over. The message completes "It stopped because …"."""


class Progress:
    """Keeps the budget, and the estimate with the least residual.

    Attributes:
        goal: the residual at which to stop.
        most_error: the largest bound on the error, κ · residual, at which it may stop.
    """

    def __init__(
        self,
        problem: Problem,
        goal: float,
        most_error: float,
        seconds: float | None,
        max_steps: int | None,
        rng: np.random.Generator,
        is_shown: bool | None,
    ) -> None:
        from tqdm import tqdm

        self.problem, self.goal, self.most_error, self.rng = problem, goal, most_error, rng
        self.seconds, self.max_steps = seconds or math.inf, max_steps or math.inf
        self.began, self.steps = monotonic(), 0
        self.best: Assessment | None = None
        self._checked: tuple[Assessment, Conditioning] | None = None
        hidden = None if is_shown is None else not is_shown
        self.bar: Any = tqdm(
            total=1, bar_format=BAR, miniters=0, leave=False, disable=hidden, delay=0.5
        )

    @property
    def elapsed(self) -> float:
        return monotonic() - self.began

    @property
    def used(self) -> float:
        """The share of the budget that is spent. Some time is kept for the final check."""
        seconds = self.seconds - min(0.1 * self.seconds, 1.5)
        return max(self.elapsed / seconds, self.steps / self.max_steps)

    def step(self) -> bool:
        """Count a step, and say whether the budget allows another."""
        self.steps += 1
        self.bar.update(min(self.used, 1) - self.bar.n)
        return self.used < 1

    def record(self, found: Assessment) -> None:
        """Keep it if it is the best, and raise `Stop` if the search is over."""
        if self.best is None or found.residual < self.best.residual:
            self.best, self._checked = found, None
            sizes = "-".join(map(str, found.estimate.net.sizes))
            self.bar.set_postfix_str(f"residual {found.residual:.1e}, network {sizes}", False)
            if found.residual <= self.goal:
                self._confirm()
        if self.used >= 1:
            raise Stop(f"it ran out of {'steps' if self.steps >= self.max_steps else 'time'}")

    def checked(self) -> tuple[Assessment, Conditioning]:
        """The best estimate as it will be returned, measured anew.

        The least of many measurements is too low, and so cannot be the one that is reported.
        """
        assert self.best is not None
        if self._checked is None:
            estimate = uncentred(self.best.estimate)
            found = assess(self.problem, estimate, FINAL_POINTS, self.rng)
            self._checked = found, conditioning(self.problem, found)
        return self._checked

    def _confirm(self) -> None:
        found, condition = self.checked()
        if condition.ambiguity:
            raise Stop("a smaller residual would not single out a solution")
        if found.residual <= self.goal:
            if condition.number * found.residual <= self.most_error:
                raise Stop("it reached its goal")
            self.goal = self.most_error / condition.number
