"""Files that we save for ourselves: a joblib dump of a plain dict, versioned and checksummed."""

from __future__ import annotations

import io
import math
import os
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.unpickler import Unpickler

_PICKLE_MARK = b"\x80"
# The name of the format stands within this many bytes of the start.
_NAME_WITHIN = 64


class SavedFormat(NamedTuple):
    noun: str  # what the user calls such a file
    version: int
    remedy: str  # for a damaged one

    @property
    def name(self) -> str:
        return f"ocsvm-{self.noun}"

    def pack(self, content: dict[str, Any]) -> bytes:
        import joblib

        whole = {"format": self.name, "format_version": self.version, **content}
        joblib.dump(whole | {"checksum": _checksum(whole)}, data := io.BytesIO(), protocol=3)
        return data.getvalue()

    def read(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        try:
            with open(path, "rb") as file:
                start = file.read(1)
                return self.unpack(start + file.read() if start == _PICKLE_MARK else start, path)
        except OSError as error:
            raise InputError(f"cannot read the {self.noun} {path}: {error.strerror}") from None

    def unpack(self, data: bytes, path: str | os.PathLike[str]) -> dict[str, Any]:
        """The content, with its `format_version`, which is this format's or an earlier one."""
        foreign = InputError(f"{path} is not an ocsvm {self.noun}{'' if data else ': it is empty'}")
        try:
            content = Unpickler(data).load()
        except Exception:  # whatever goes wrong, the cause is the file
            ours = self.name.encode() in data[:_NAME_WITHIN]
            raise (self.damaged(path) if ours else foreign) from None
        if not isinstance(content, dict) or str(content.get("format")) != self.name:
            raise foreign
        version = content.get("format_version")
        if isinstance(version, int) and version > self.version:
            raise InputError(
                f"the {self.noun} {path} has format {version}, from a newer ocsvm than this one, "
                f"which reads up to format {self.version}; upgrade ocsvm"
            )
        if str(content.pop("checksum", None)) != str(_checksum(content, most=4 * len(data))):
            raise self.damaged(path)
        return content

    def damaged(self, path: str | os.PathLike[str]) -> InputError:
        return InputError(f"the {self.noun} {path} is damaged; {self.remedy}")


def _checksum(content: dict[str, Any], most: float = math.inf) -> int | None:
    """None if the content unfolds to over `most` bytes or steps, as only a crafted file can."""
    checksum = 0
    for piece in _pieces(content):
        checksum = zlib.crc32(piece, checksum)
        if (most := most - 1 - len(piece) / 8) < 0:
            return None
    return checksum


def _pieces(content: object) -> Iterator[bytes | memoryview]:
    waiting = [content]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list | tuple):
            yield b"[%d]" % len(value)
            waiting += [*value, *value.values()] if isinstance(value, dict) else value
        elif isinstance(value, np.ndarray):
            yield f"{value.dtype.str}{value.shape}".encode()
            yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
        else:
            yield ascii(value).encode()
