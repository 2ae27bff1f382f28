"""Comparing activations: sweeps, the executors that run them, and their statistics."""
