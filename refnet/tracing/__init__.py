"""Recording a NumPy formula as a program, which kernels, bridges and the oracle then run.

`tracer` records, `operations` lists what may be recorded and gives each its derivative,
`differentiation` applies the chain rule, and `checking` holds a record to its source.
"""

from refnet.activations import Activation
from refnet.tracing.activations import derivatives_formula

# Activations lie below the tracer, so this is where they get the derivatives that nobody wrote.
Activation._derived = derivatives_formula  # type: ignore[assignment]
