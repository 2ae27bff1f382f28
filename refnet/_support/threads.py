"""How many threads are worth starting, and the lock that compiling needs."""

import logging  # noqa: F401 (its own fork handlers must be registered first, to run second)
import os
import threading

# LLVM is not thread-safe, so kernels are set up one at a time. A fork waits for that too: the
# child would inherit locks, of LLVM and of half-imported modules, that no thread of its releases.
COMPILER_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=COMPILER_LOCK.acquire,
        after_in_parent=COMPILER_LOCK.release,
        after_in_child=COMPILER_LOCK.release,
    )


def available_cores() -> int:
    """The cores that this process may run on, which may be fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
