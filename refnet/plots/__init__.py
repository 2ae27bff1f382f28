"""Matplotlib drawings. Each function takes an Axes, draws on it and returns it."""
