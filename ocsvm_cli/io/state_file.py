"""The file that carries a series from one run to the next, and the lock that guards it."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.atomic import check_folder, replacing
from ocsvm_cli.io.saved_file import SavedFormat

STATE_FORMAT = SavedFormat("state", version=1, remedy="restore it, or delete it to start afresh")
LOCK_SECONDS = 10.0


def read_state(path: str) -> dict[str, Any] | None:
    """None before the first run."""
    return STATE_FORMAT.read(path) if os.path.exists(path) else None


def write_state(path: str, content: dict[str, Any]) -> None:
    data = STATE_FORMAT.pack(content)
    with replacing(path) as file:
        file.write(data)


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Be the only run that uses this state. The system frees the lock however the process ends.

    The lock is on a file of its own, since the state's file is replaced.
    """
    check_folder(path)
    # Loaded now, it cannot lengthen the moment between writing an incident and saving the state.
    import_module("joblib")
    try:
        lock = os.open(os.path.realpath(path) + ".lock", os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise InputError(f"cannot lock the state {path}: {error.strerror}") from None
    try:
        deadline = time.monotonic() + LOCK_SECONDS
        while not _try_lock(lock, path):
            if time.monotonic() >= deadline:
                raise InputError(f"the state {path} is in use by another run")
            time.sleep(0.05)
        yield
    finally:
        os.close(lock)


def _try_lock(descriptor: int, path: str) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        raise InputError(f"cannot lock the state {path}: {error.strerror}") from None
    return True
