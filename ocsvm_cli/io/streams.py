"""Bytes from a file or a pipe, as soon as they have arrived."""

from __future__ import annotations

import codecs
import io
import os
import select
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ocsvm_cli.errors import InputError

STDIN = "-"
CHUNK_BYTES = 4 << 20


class Stream(io.RawIOBase):
    """An unbuffered reader whose first bytes can be looked at, even on a pipe."""

    def __init__(self, name: str, raw: Any, pipe: int | None, on_disk: bool) -> None:
        self.name, self.on_disk = name, on_disk
        self._pipe, self._ahead = pipe, b""
        self._read = getattr(raw, "read1", raw.read)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(CHUNK_BYTES), b""))
        if self._ahead:
            data, self._ahead = self._ahead[:size], self._ahead[size:]
            return data
        return self._fetch(size)

    def begins_with(self, magic: bytes) -> bool:
        """Waits for more only while what has come could still be `magic`."""
        while len(self._ahead) < len(magic) and magic.startswith(self._ahead):
            if not (more := self._fetch(1 << 16)):
                break
            self._ahead += more
        return self._ahead.startswith(magic)

    def unzipped(self) -> Stream:
        if not self.begins_with(b"\x1f\x8b"):
            return self
        import gzip

        return Stream(self.name, gzip.GzipFile(fileobj=self), self._pipe, on_disk=False)

    def chunks(self) -> Iterator[bytes]:
        """Large pieces while data keeps coming, but never waiting with some in hand."""
        while first := self.read(CHUNK_BYTES):
            parts, size = [first], len(first)
            # A writer that filled the pipe is about to refill it.
            while size < CHUNK_BYTES and self._ready(0.002 if size >= 4096 else 0.0):
                if not (more := self.read(CHUNK_BYTES - size)):
                    yield b"".join(parts)
                    return
                parts.append(more)
                size += len(more)
            yield b"".join(parts)

    def _ready(self, patience: float) -> bool:
        if self._pipe is None:
            return True
        return os.name == "posix" and bool(select.select([self._pipe], [], [], patience)[0])

    def _fetch(self, size: int) -> bytes:
        import zlib

        try:
            # None comes from a pipe that another program left non-blocking.
            while (data := self._read(size if self._pipe is None else min(size, 1 << 20))) is None:
                self._ready(1.0)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"cannot read {self.name}: {error}") from None
        return bytes(data)


@contextmanager
def open_stream(path: str) -> Iterator[Stream]:
    """A file, or standard input for "-"; gunzipped if need be."""
    name = "standard input" if path == STDIN else path
    if path == STDIN and sys.stdin is None:
        raise InputError("standard input is closed; name a file")
    try:
        raw = io.FileIO(sys.stdin.fileno(), closefd=False) if path == STDIN else io.FileIO(path)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    with raw:
        regular = stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
        pipe = None if regular else raw.fileno()
        yield Stream(name, raw, pipe, on_disk=regular and path != STDIN).unzipped()


def as_utf8(chunks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[bytes]:
    if encoding is None:
        yield from chunks
        return
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except (LookupError, TypeError, AssertionError):
        raise InputError(f"--encoding: {encoding!r} is not a text encoding") from None
    except UnicodeError as error:
        raise InputError(f"{name} is not in the --encoding given: {error}") from None
