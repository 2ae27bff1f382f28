"""Telling the user of a fallback, without repeating it for each of a thousand models."""

import logging
import threading

_said: set[str] = set()
_saying = threading.Lock()


def notice(message: str) -> None:
    """Warn on the `refnet` logger, unless this process has said the same before."""
    with _saying:
        is_new = message not in _said
        _said.add(message)
    if is_new:
        logging.getLogger("refnet").warning("refnet: %s", message)
