"""Judging someone else's values and derivatives.

There are three checkers, which differ in where the truth comes from:

    elementwise/   check       an activation or a formula in x, known to the last digit
    fused/         check_op    a reference run in float64: the user's, or a layer of refnet.nn
    scalar/        gradcheck   differences of the function itself

All three call code under test through `calling` (and `frameworks`, where it is differentiated),
and grade and report through `verdicts`.
"""
