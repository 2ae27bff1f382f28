"""How messages show a user's text, a count and a list."""

from collections.abc import Sequence


def quoted(text: str) -> str:
    """In quotes, and cut short if it is long."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 15) -> str:
    """Some names, cut short if they are many."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
