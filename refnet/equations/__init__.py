"""Differential equations, solved by fitting a small network to them at scattered points.

`domain`, `residuals` and `problem` read what the user gave. `collocation` makes it a sum of
squares, `networks` starts and grows the network, and `search` runs the rounds. `assessment`,
`conditioning` and `boundaries` judge the result, which is a `solution`.
"""

from refnet.equations.solution import Solution
from refnet.equations.solver import solve

__all__ = ["Solution", "solve"]
