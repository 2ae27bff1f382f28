"""Writing a file so that a failure or Ctrl-C never leaves half of one."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def check_writable(folder: Path) -> None:
    """Raise now, and not after long work, if no file can be made in `folder`."""
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"cannot write to the folder {folder}: {error.strerror}") from None


def check_can_create(folder: Path) -> None:
    """As `check_writable`, for a folder that may still have to be made."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir():
        raise ValueError(f"cannot write to the folder {folder}: {existing} is a file")
    check_writable(existing)


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only once the block has succeeded.

    A file that is replaced keeps its permissions.
    """
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"cannot write {target}: it is a folder")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {target}: the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        # A pipe or a device such as /dev/stdout is written to, never replaced.
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()  # keep a symbolic link and replace what it points to
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_permissions(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_together(files: Mapping[Path, bytes]) -> None:
    """Replace no file until all are written, so that a full disk leaves the old set whole."""
    with ExitStack() as stack:
        for path, content in reversed(list(files.items())):  # the stack renames the last one first
            file = stack.enter_context(write_atomically(path))
            file.write(content)
            file.flush()


def _copy_permissions(old: Path, new: Path) -> None:
    # Only an administrator may give a file away, and some file systems have no owners or modes.
    with suppress(OSError, AttributeError):
        os.chown(new, -1, old.stat().st_gid)
        os.chown(new, old.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copymode(old, new)
