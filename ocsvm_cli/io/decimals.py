"""Decide, column by column, whether 1,234 is a thousand or a little over one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.table.cells import Cells, text_bytes, to_mask
from ocsvm_cli.table.names import find_names
from ocsvm_cli.table.numbers import Spelling, spelling

_SAMPLE = 40


class Decimals:
    """A column's own unambiguous cells decide for good; until then, the other columns' do.

    Failing both, a file that could be written like the model's training file is taken to be.
    """

    def __init__(
        self,
        names: Sequence[str],
        delimiter: str,
        given: str | None,
        source: str,
        schema: Schema | None,
    ):
        self._names, self._delimiter, self._source = names, delimiter, source
        self._marks: list[str | None] = [given] * len(names)
        self._trained: str | None = None
        self._heeded: Sequence[int] = range(len(names))
        if schema and delimiter != ("," if schema.decimal_comma else ";"):
            self._trained = "," if schema.decimal_comma else "."
        if schema and None not in (used := find_names([c.name for c in schema.used], names)):
            self._heeded = [place for place in used if place is not None]

    def commas(self, columns: Sequence[Cells], any_comma: bool) -> tuple[bool, ...]:
        """Which columns have a decimal comma in this piece of the file."""
        undecided = {}
        if any_comma or self._delimiter == ";" or "," in (*self._marks, self._trained):
            for j in self._heeded:
                if self._marks[j] is None and (found := _sample(columns[j])):
                    votes = sum(number.comma - number.point for number in found)
                    if votes:
                        self._marks[j] = "," if votes > 0 else "."
                    else:
                        undecided[j] = found
        common = Counter(filter(None, self._marks)).most_common(1)
        marks = [mark or (common[0][0] if common else self._trained) for mark in self._marks]
        for j, found in undecided.items():
            marks[j] = marks[j] or self._without_evidence(j, found)
        return tuple(mark == "," for mark in marks) if "," in marks else ()

    def _without_evidence(self, column: int, found: list[Spelling]) -> str:
        marked = [number.digits for number in found if not set(number.digits).isdisjoint(".,")]
        if not marked or self._delimiter == "," or (self._delimiter != ";" and "." in marked[0]):
            return "."
        if len(marked) < len(found):
            raise InputError(
                f"{self._source}, column {self._names[column]!r}: {marked[0]!r} may be in the "
                "thousands or have three decimals; name the decimal mark with --decimal"
            )
        return "," if "," in marked[0] else "."  # on every cell alike, so only a unit is at stake


def _sample(cells: Cells) -> list[Spelling]:
    """Numbers from a column that has marks in it: some of its first, and some with a mark."""
    parts = [bytes(part) for part in text_bytes(cells)]
    if not any(b"," in part or b"." in part for part in parts):
        return []
    texts = cells.slice(0, _SAMPLE).to_pylist()
    if len(cells) > _SAMPLE and not any("," in text for text in texts):
        mark = "," if any(b"," in part for part in parts) else "."
        rows = np.flatnonzero(to_mask(pc.match_substring(cells.slice(0, 20_000), mark)))
        texts += [cells[row].as_py() for row in rows[: _SAMPLE // 4].tolist()]
    found = [number for text in texts if (number := spelling(text))]
    return found if 2 * len(found) >= sum(any(map(str.isdigit, text)) for text in texts) else []
