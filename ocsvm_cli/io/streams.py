"""Bytes from a file or a pipe, as soon as they have arrived."""

from __future__ import annotations

import io
import os
import select
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ocsvm_cli.errors import InputError

STDIN = "-"
CHUNK_BYTES = 4 << 20
_MOST_AT_ONCE = 256 << 20  # a size that a file claims is not taken on trust
MAX_NESTING = 3  # compressed files inside one another
MAX_UNPACKED_BYTES = 2 << 30  # of a zip archive, or of what must be unpacked whole to be read


class Stream(io.RawIOBase):
    """An unbuffered reader whose first bytes can be looked at, even on a pipe."""

    def __init__(self, name: str, raw: Any, pipe: int | None = None, on_disk: bool = False) -> None:
        self.name, self.on_disk = name, on_disk
        self._pipe, self._ahead = pipe, b""
        self._read = getattr(raw, "read1", raw.read)
        self._raw, self._depth = raw, 0
        self._errors: tuple[type[Exception], ...] = (OSError,)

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

    def read_up_to(self, size: int) -> bytes:
        """Fewer bytes only at the end."""
        parts = []
        while size and (more := self.read(min(size, _MOST_AT_ONCE))):
            parts.append(more)
            size -= len(more)
        return b"".join(parts)

    @property
    def position(self) -> int:
        """Of a file on disk."""
        return int(self._raw.tell()) - len(self._ahead)

    def skip(self, size: int) -> None:
        """In a file on disk."""
        self._raw.seek(self.position + size)
        self._ahead = b""

    def at_end(self) -> bool:
        self._ahead = self._ahead or self._fetch(1 << 16)
        return not self._ahead

    def unpacked(self, raw: Any, *errors: type[Exception]) -> Stream:
        """The stream inside this one, which `raw` unpacks, raising `errors` if it is damaged."""
        if self._depth == MAX_NESTING:
            raise InputError(f"{self.name} is packed more than {MAX_NESTING} times over, the limit")
        inner = Stream(self.name, raw, self._pipe)
        inner._depth, inner._errors = self._depth + 1, (OSError, EOFError, *errors)
        return inner

    def check_unpacked(self, size: int) -> None:
        if size > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES >> 30
            raise InputError(f"{self.name} unpacks to more than the limit of {limit} GiB")

    @contextmanager
    def whole(self) -> Iterator[IO[bytes]]:
        """A file to seek in, for formats whose index comes last. A pipe is first copied to disk."""
        if self.on_disk:
            with open(self.name, "rb") as file:
                yield file
            return
        from tempfile import TemporaryFile

        with TemporaryFile() as copy:
            while chunk := self.read(CHUNK_BYTES):
                copy.write(chunk)
                self.check_unpacked(copy.tell() if self._depth else 0)
            copy.seek(0)
            yield copy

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
        try:
            # None comes from a pipe that another program left non-blocking.
            while (data := self._read(size if self._pipe is None else min(size, 1 << 20))) is None:
                self._ready(1.0)
        except self._errors as error:
            raise InputError(f"cannot read {self.name}: {error}") from None
        return bytes(data)


@contextmanager
def open_stream(path: str) -> Iterator[Stream]:
    """A file, or standard input for "-"."""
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
        yield Stream(name, raw, pipe, on_disk=regular and path != STDIN)
