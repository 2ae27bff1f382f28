"""The most that refnet takes on, so that a slip is refused at once and does not exhaust memory."""

LIMITS = {
    "classes": 1_000,
    "levels": 100_000,
    "features": 100_000,
    "cells": 500_000_000,
    "nodes": 10_000,
    "points": 10_000_000,
    "axes": 32,
    "layers": 1_000,
    "units": 100_000,
    "weights": 20_000_000,
    "epochs": 10_000_000,
    "folds": 2_000,
    "frames": 5_000,
    "targets": 10_000,
    "threads": 1_024,
}


def within_limit(count: int, what: str, where: str, advice: str) -> int:
    """Return `count` unless it exceeds the limit on `what`.

    >>> within_limit(5000, "classes", "the target has", "is it a quantity?")
    Traceback (most recent call last):
    ValueError: the target has 5,000 classes, and the limit is 1,000; is it a quantity?
    """
    if count > LIMITS[what]:
        raise ValueError(f"{where} {count:,} {what}, and the limit is {LIMITS[what]:,}; {advice}")
    return count
