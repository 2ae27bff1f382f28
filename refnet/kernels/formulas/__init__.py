"""From NumPy formulas to expressions, which kernels compile and the bridges evaluate."""
