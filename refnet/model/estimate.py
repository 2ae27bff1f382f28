"""What held-out rows say of a model: its error, those of simpler models, and its intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

from refnet._support.wording import counted
from refnet.model.intervals import Intervals


@dataclass(frozen=True, eq=False)
class Estimate:
    """Measured on so many `rows`, each predicted by networks that were not fitted to it.

    Attributes:
        error, constant, linear: for each target, the RMSE in its own units or the log loss: of the
            model, of the best constant, and of a linear fit.
        beats_constant: for each target, whether the gain over the constant is more than chance.
        accuracy: of those three, for classes.
        intervals: for each numeric target.
    """

    rows: int
    error: Sequence[float]
    constant: Sequence[float]
    linear: Sequence[float]
    beats_constant: Sequence[bool]
    accuracy: Sequence[float] = ()
    intervals: Sequence[Intervals] = ()

    def lines(self, targets: Sequence[str]) -> list[str]:
        """The opening of a summary."""
        lines = [
            f"This model does not beat a constant for {target}, beyond what chance would give."
            for target, beats in zip(targets, self.beats_constant, strict=True)
            if not beats
        ]
        metric = "Log loss" if self.accuracy else "RMSE"
        errors = zip(targets, self.error, self.constant, self.linear, strict=True)
        for target, *figures in errors:
            own, constant, linear = (f"{figure:.4g}" for figure in figures)
            lines.append(
                f"{metric} of {target} on {counted(self.rows, 'held-out row')}: {own} "
                f"(a constant: {constant}, a linear fit: {linear})"
            )
        if self.accuracy:
            own, constant, linear = (f"{share:.1%}" for share in self.accuracy)
            lines.append(
                f"Accuracy on them: {own} (a constant: {constant}, a linear fit: {linear})"
            )
        return lines
