"""From an integral to a network: quadrature, the series of bells, and least squares."""
