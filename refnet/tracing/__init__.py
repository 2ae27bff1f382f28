"""Recording a NumPy formula as a program, which kernels, bridges and the oracle then run."""
