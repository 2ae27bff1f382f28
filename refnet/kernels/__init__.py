"""The reference's mathematics, compiled to be fast. Numba is imported only in here.

From the bottom up: `formulas` records NumPy code as programs, `simd` turns programs into vector
instructions, and `trainers` arranges those and a matrix product into whole training runs.
"""
