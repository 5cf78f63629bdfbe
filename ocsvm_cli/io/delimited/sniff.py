"""Work out from its first lines how a text is split into columns."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.delimited.records import Record, cells_of, split_records
from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.grid.head import HEAD_RECORDS, names_the_model, reaches_a_row
from ocsvm_cli.io.grid.shape import COLUMNS_LOOKED_AT, lines_of, usual_width
from ocsvm_cli.io.text import LINE, Text, decode
from ocsvm_cli.table.spelling import is_missing, is_number, spelling
from ocsvm_cli.table.table import check_width

if TYPE_CHECKING:
    from ocsvm_cli.io.delimited.aligned import Aligned

ALIGNED = "spaces"  # in place of a delimiter
_DELIMITERS = "\t;|,"  # a tie goes to the one least likely to occur inside a cell
_MOST_TITLES = 3  # lines of another width that are not held against a delimiter


class Attempt:
    """The first records, split one way. They are not all blank."""

    def __init__(
        self, delimiter: str, records: list[Record], cells: list[list[str]], aligned: Aligned | None
    ) -> None:
        self.delimiter, self.records, self.cells, self.aligned = delimiter, records, cells, aligned
        lines = lines_of(cells)
        self.rows = [line.cells for line in lines]
        self.width = usual_width(lines) if lines else 0
        self.full = [row for row in self.rows if len(row) == self.width]

    @property
    def is_steady(self) -> bool:
        return self.width > 1 and len(self.full) > 0.9 * len(self.rows) - _MOST_TITLES

    def fits(self, hints: Hints | None) -> bool:
        if not hints:
            return False
        return (self.width > 1 and names_the_model(self.cells, hints)) or reaches_a_row(
            self.cells, hints
        )

    def merit(self, hints: Hints | None) -> tuple[float, ...]:
        """Larger for a likelier delimiter."""
        cells = self.full[-1][:COLUMNS_LOOKED_AT]
        # Splitting at decimal commas makes numbers too, so a comma has to make many more.
        numeric = sum(map(is_number, cells)) / len(cells) - 0.5 * (self.delimiter == ",")
        several = self.width > 1
        return several and self.fits(hints), several, self.is_steady, numeric, len(self.full)


class Sniffer(NamedTuple):
    text: Text
    options: ReadOptions
    hints: Hints | None

    def best(self, start: bytes, final: bool) -> Attempt | None:
        """The likeliest way to split whole lines from the top; None if they are blank."""
        given, hints = self.options.delimiter, self.hints
        learnt = hints.delimiter if hints and hints.delimiter not in (ALIGNED, " ") else ""
        known = dict.fromkeys(learnt + _DELIMITERS)
        marks = given or [mark for mark in known if mark == "," or mark.encode() in start]
        attempts = [found for mark in marks if (found := self._at(mark, start, final)).rows]
        if not attempts:
            return None
        best = max(attempts, key=lambda attempt: attempt.merit(hints))
        check_width(best.width, self.text.name)
        if given:
            return self._spaced(start, final) if given == " " else best
        if self._splits_numbers(best):
            return self._at("\t", start, final)
        if best.fits(hints) or (_is_delimited(best) and not _splits_spaced_numbers(best)):
            return best
        if not re.search(rb"\S[ \t]+\S", start):
            return best
        spaced = self._spaced(start, final)
        return spaced if spaced.fits(hints) or self._is_a_table(spaced) else best

    def _at(self, mark: str, start: bytes, final: bool) -> Attempt:
        line, name = self.text.line, self.text.name
        records = split_records(start, mark, line=line, final=final, most=HEAD_RECORDS).records
        cells = [cells_of(decode(record.text, record.line, name), mark) for record in records]
        return Attempt(mark, records, cells, aligned=None)

    def _splits_numbers(self, attempt: Attempt) -> bool:
        """Whether the commas are inside the numbers of a single column."""
        rows, hints = attempt.rows, self.hints
        if hints and len(hints.columns) == 1 and hints.delimiter == "\t":
            return attempt.delimiter == "," and len(rows[0]) <= 1 + is_number(",".join(rows[0]))
        if attempt.delimiter != "," or max(map(len, rows)) > 2:
            return False
        texts = [",".join(row) for row in rows[1:]]
        quoted = any(b'"' in record.text for record in attempt.records[1:])
        if quoted or not all(is_number(text) or is_missing(text) for text in texts):
            return False
        counted = all(row[:-1] == [str(n)] for n, row in enumerate(rows[1:], 1))
        ragged = len(rows[0]) < max(map(len, rows))
        return self.options.decimal == "," or (ragged and not counted)

    def _spaced(self, start: bytes, final: bool) -> Attempt:
        """Split at single spaces as CSV is at commas, if the text shows it; otherwise aligned."""
        from ocsvm_cli.io.delimited.aligned import aligned_by

        single, known = self._at(" ", start, final), self.hints and self.hints.delimiter
        rows = single.full[len(single.full) // 2 :]
        padded = not all(any(cells) for cells in list(zip(*rows, strict=True))[:-1])
        even = all(len(row) == single.width for row in single.rows[1:])
        quoted = re.search(rb'(?m)(?:^| )"[^"]*"(?: |\r?$)', start) is not None
        gaps = any("" in row[:-1] for row in rows) and "" not in single.rows[0][:-1]
        if single.rows and (known == " " or (even and not padded and (quoted or gaps))):
            return single
        first, name = self.text.line, self.text.name
        found = zip(range(first, first + HEAD_RECORDS), LINE.finditer(start), strict=False)
        records = [Record(line[0], number, unclosed=False) for number, line in found]
        lines = [decode(record.text, record.line, name).rstrip() for record in records]
        aligned = aligned_by([line for line in lines if line], name, self.hints)
        return Attempt(ALIGNED, records, [aligned.cells(line) for line in lines], aligned)

    def _is_a_table(self, spaced: Attempt) -> bool:
        """Whether the spaces part columns, or lie inside the cells of a single one."""
        if not spaced.is_steady or not any(map(is_number, spaced.full[-1])):
            return False
        top = next(n for n, row in enumerate(spaced.rows) if any(map(is_number, row)))
        above = spaced.rows[top - 1] if top else []
        if above and above[0] and not any(above[1:]):  # the name of a single column
            return False
        named = any(len(row) == spaced.width for row in spaced.rows[:top])
        wholes = [" ".join(row) for row in spaced.rows[top:]]
        numbers = [found for whole in wholes if (found := spelling(whole))]
        if len(numbers) < len(wholes):
            return True
        if any(number.unit or number.currency for number in numbers):
            return len({number.unit for number in numbers}) > 2  # words, rather than a unit
        if not named and spaced.width == 2:
            raise InputError(
                f"{self.text.name}: {wholes[0]!r} may be two numbers or one; say which with "
                "-d space or -d comma"
            )
        return True


def _is_delimited(attempt: Attempt) -> bool:
    return attempt.is_steady and 2 * len(attempt.full) > len(attempt.rows)


def _splits_spaced_numbers(attempt: Attempt) -> bool:
    """Whether the commas are all inside numbers, as in "29,2  45,3"."""
    last = attempt.delimiter.join(attempt.full[-1]).split()
    commas = (is_number(word) for word in last if "," in word)
    named = not any(map(is_number, " ".join(attempt.full[0]).split()))
    return attempt.delimiter == "," and len(last) > 1 and all(commas) and not named
