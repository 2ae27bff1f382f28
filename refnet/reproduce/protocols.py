"""Two readings of how the nAI paper started and trained its networks.

"stated" follows the text, which gives θ = 0.1 and no initial weights. "inferred" is the reading
that comes closest to the published tables.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Protocol:
    """The initial θ, and the regression's initial weights and way of updating θ."""

    theta: float
    weight_sd: float
    theta_update: str


PROTOCOLS = {
    "stated": Protocol(theta=0.1, weight_sd=0.1, theta_update="log"),
    "inferred": Protocol(theta=1.0, weight_sd=1.0, theta_update="direct"),
}
