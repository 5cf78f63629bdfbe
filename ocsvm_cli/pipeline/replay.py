"""Read a source twice, even if it is a pipe."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from typing import IO

from ocsvm_cli.errors import InputError
from ocsvm_cli.pipeline.source import Source
from ocsvm_cli.table.table import Table

# A pipe's tables are kept in memory up to this size, and then in a file that has no name.
_SPOOL_BYTES = 32 << 20


class Replay:
    def __init__(self, source: Source) -> None:
        self._source, self._tables = source, 0
        self._spool: IO[bytes] | None = None

    def first(self) -> Iterator[Table]:
        if not self._source.can_be_read_again:
            from tempfile import SpooledTemporaryFile

            self._spool = SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115
        for table in self._source.tables():
            if self._spool:
                try:
                    pickle.dump(table, self._spool, pickle.HIGHEST_PROTOCOL)
                except OSError as error:
                    raise InputError(
                        f"cannot keep the piped rows for a second pass: {error.strerror}; name a "
                        "file, or set TMPDIR to a folder with room"
                    ) from None
            self._tables += 1
            yield table

    def again(self) -> Iterator[Table]:
        if self._spool is None:
            return self._source.tables()
        spool = self._spool
        spool.seek(0)
        return (pickle.load(spool) for _ in range(self._tables))

    def close(self) -> None:
        if self._spool:
            self._spool.close()
