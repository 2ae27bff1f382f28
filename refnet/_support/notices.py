"""Telling the user of a fallback, without repeating it for each of a thousand models."""

import logging
import threading

_said: set[str] = set()
_saying = threading.Lock()


def notice(message: str, said: set[str] | None = None) -> None:
    """Warn on the `refnet` logger, unless the same has been `said`: by default, in this process."""
    said = _said if said is None else said
    with _saying:
        is_new = message not in said
        said.add(message)
    if is_new:
        logging.getLogger("refnet").warning("refnet: %s", message)
