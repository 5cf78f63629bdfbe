"""Find the rows in JSON text as it arrives: one a line, or the objects of an array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.jsonrows.objects import QuickLines, Rows, columns_of, too_deep
from ocsvm_cli.io.text import Text, check_length, decode

_BETWEEN = re.compile(r"[\s,\]\ufeff]*")
_SEAM = re.compile(rb"\}\s*,\s*\{")
_LAST_BYTES = 1 << 16  # in which the end of the last whole object is looked for


class NotJson(InputError):
    """The text is not objects in JSON."""


def rows_by_line(text: Text) -> Iterator[Rows]:
    """A line that is not a JSON object is a bad row."""
    quick, line, after_return = QuickLines(), text.line, False
    for piece in text.whole_lines():
        # "\r\n" may have come in two pieces.
        piece, after_return = piece.removeprefix(b"\n" * after_return), piece.endswith(b"\r")
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        typed, count = decode(piece, line, text.name), piece.count(b"\n")
        if columns := quick.columns(piece):
            yield Rows(columns, np.arange(line, line + count), {})
        elif typed.strip():
            yield _line_by_line(typed, line, text.name)
        line += count


def _line_by_line(text: str, first: int, name: str) -> Rows:
    objects: list[dict[str, Any]] = []
    lines, faults = [], {}
    for line, typed in enumerate(text.split("\n"), first):
        if not (typed := typed.lstrip("\ufeff").strip()):
            continue
        try:
            found = json.loads(typed.removesuffix(","))
        except RecursionError:
            raise too_deep(name) from None
        except ValueError:
            found = None
        if not isinstance(found, dict):
            faults[len(objects)], found = f"not a JSON object: {typed[:60]!r}", {}
        objects.append(found)
        lines.append(line)
    return Rows(columns_of(objects, name), np.array(lines, dtype=np.intp), faults)


def rows_of_document(text: Text) -> Iterator[Rows]:
    """Objects in arrays, or one after another, however they are laid out. They are counted."""
    quick, document, start = QuickLines(), Document(text), 1
    for chunk in chain(text.chunks, [None]):
        document.add(chunk or b"")
        for columns, count in (document.quickly(quick), document.slowly(final=chunk is None)):
            if count:
                yield Rows(columns, np.arange(start, start + count), {})
                start += count


class Document:
    """The part of a JSON text that has arrived and has not been taken."""

    def __init__(self, text: Text) -> None:
        self._name, self._line, self._rest = text.name, text.line, b""
        self._in_array = False

    def add(self, chunk: bytes) -> None:
        self._rest += chunk

    def quickly(self, quick: QuickLines) -> tuple[dict[str, Any], int]:
        """The objects of an array, made into lines. A cut in the wrong place does not parse."""
        body = self._rest.lstrip(b" \t\r\n," if self._in_array else b" \t\r\n")
        body = body if self._in_array else body[1:] if body.startswith(b"[") else b""
        if not (seams := list(_SEAM.finditer(body, max(0, len(body) - _LAST_BYTES)))):
            return {}, 0
        taken = body[: seams[-1].start() + 1]
        decode(taken, self._line, self._name)
        lines = _SEAM.sub(b"}\n{", taken.replace(b"\n", b" ")) + b"\n"
        if not (columns := quick.columns(lines)):
            return {}, 0
        self._in_array = True
        self._advance(len(self._rest) - len(body) + len(taken))
        return columns, len(next(iter(columns.values())))

    def slowly(self, final: bool) -> tuple[dict[str, Any], int]:
        objects = self.objects(final)
        return columns_of(objects, self._name), len(objects)

    def objects(self, final: bool, most: int | None = None) -> list[dict[str, Any]]:
        """Those that are complete."""
        # The last character may be incomplete; no object ends with it.
        size = len(self._rest) if final else self._rest.rfind(b"}") + 1
        typed, at = decode(self._rest[:size], self._line, self._name), 0
        found: list[dict[str, Any]] = []
        parser = json.JSONDecoder()
        while len(found) != most and (gap := _BETWEEN.match(typed, at)):
            self._in_array &= "]" not in gap[0]
            if (at := gap.end()) == len(typed):
                break
            if typed[at] == "[" and not self._in_array:
                self._in_array, at = True, at + 1
                continue
            if typed[at] != "{":
                raise self._error(typed, at, "each row should be an object, with names as its keys")
            try:
                row, at = parser.raw_decode(typed, at)
            except RecursionError:
                raise too_deep(self._name) from None
            except ValueError as error:
                place = getattr(error, "pos", at)
                if final or (place < len(typed) and "Unterminated" not in str(error)):
                    raise self._error(typed, place, getattr(error, "msg", str(error))) from None
                break
            found.append(row)
        if final and self._in_array and len(found) != most:
            raise self._error(typed, len(typed), "the array is cut short")
        self._advance(len(typed[:at].encode()))
        check_length(0 if found else len(self._rest), self._name)
        return found

    def _advance(self, size: int) -> None:
        self._line += self._rest.count(b"\n", 0, size)
        self._rest = self._rest[size:]

    def _error(self, typed: str, at: int, cause: str) -> NotJson:
        line = self._line + typed.count("\n", 0, at)
        return NotJson(f"{self._name}, line {line}: not a table in JSON: {cause}")
