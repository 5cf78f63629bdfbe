"""Replace a file all at once, so that a failure leaves the old one whole."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ocsvm_cli.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its mode and owner, if the block succeeds.

    A link is followed. A device or a pipe cannot be replaced, and is written directly.
    """
    try:
        old = os.stat(path) if os.path.exists(path) else None
        if os.fspath(path).startswith(("/dev/std", "/dev/fd/")) or (
            old and not stat.S_ISREG(old.st_mode)
        ):
            with open(path, "ab") as file:
                yield file
        else:
            with _through_temporary(os.path.realpath(path), old) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def _through_temporary(target: str, old: os.stat_result | None) -> Iterator[BinaryIO]:
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    try:
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            if old:
                with suppress(PermissionError, AttributeError):  # not root; Windows
                    os.chown(temporary, -1, old.st_gid)
                    os.chown(temporary, old.st_uid, -1)
                os.chmod(temporary, mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def check_folder(path: str) -> None:
    """Fail now, and not after long work, if `path` has nowhere to go."""
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(f"cannot write {path}: its folder does not exist")
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a folder")
