"""Moved to `refnet._support.limits`."""

from refnet._support.limits import LIMITS, within_limit

__all__ = ["LIMITS", "within_limit"]
