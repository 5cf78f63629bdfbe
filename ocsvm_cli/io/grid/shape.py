"""What the rows of a grid look like, and whether a line looks like one of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ocsvm_cli.io.dialect import ColumnHint
from ocsvm_cli.table.spelling import is_missing, is_number, spelling
from ocsvm_cli.table.times import CLOCK, is_timestamp, seconds_of
from ocsvm_cli.table.units import conversion, quantity_of

COLUMNS_LOOKED_AT = 40
_LONGEST_UNIT = 40  # characters
_FEWEST_RECURRENCES = 3  # of a word among the first rows, for it to count as a category's choice

# What stands under a column's name in a row of units: anything in brackets or with a sign in it,
# a symbol, a unit spelt out, a statistic or a type.
_UNIT = (
    r"[\[(].*[\])]|[^#]*[°%‰²³µμΩ$€£¥].*|\w{1,6}\d?/\w{1,6}\d?|[a-z]{1,2}\^?-?[23]"
    r"|[kmcnhu]?(?:m|g|l|s|v|a|w|j|n|pa|hz|wh|bar|va|ohm|mol)|[cfkt]|deg ?[cfk]?|rpm|pp[mb]|psi"
    r"|dbm?|lux|lbs?|ft|in|mph|[kmg]?bps|pct|pcs|usd|eur|gbp|chf|jpy|celsius|fahrenheit|kelvin"
    r"|(?:kilo|milli|centi)?(?:volt|amp|ampere|watt|met(?:er|re)|lit(?:er|re)|gram|degree)s?"
    r"|per ?cent|(?:unit|count|year|dollar|euro)s?|avg|mean|median|min|max|sum|std|smp"
    r"|(?:u?int|float)\d*|integer|double|real|number|numeric|continuous"
)


class Line(NamedTuple):
    """A record that is not blank."""

    place: int  # among the records
    cells: list[str]  # as typed
    filled: int


def lines_of(records: Sequence[list[str]]) -> list[Line]:
    counts = (sum(bool(cell.strip()) for cell in cells) for cells in records)
    return [Line(place, records[place], count) for place, count in enumerate(counts) if count]


def usual_width(lines: Sequence[Line]) -> int:
    """Titles come first, so the later lines say how wide the table is."""
    return Counter(len(line.cells) for line in lines[len(lines) // 2 :][::-1]).most_common(1)[0][0]


def is_unit(cell: str) -> bool:
    """By the whole cell, or by its first word, as in "degrees north"."""
    return len(cell) <= _LONGEST_UNIT and any(
        quantity_of(text)[0] in ("seconds", "bytes") or re.fullmatch(_UNIT, text, re.IGNORECASE)
        for text in (cell, *re.findall(r"^\w{3,}(?= )", cell))
    )


class Likeness(NamedTuple):
    """How a line's cells compare with what their columns hold."""

    numbers: int  # in columns of numbers
    words: list[str]  # in columns of numbers
    familiar: int  # times in columns of times, and choices in their categories
    strange: int  # words in columns of times


class Shape(NamedTuple):
    width: int
    columns: Sequence[ColumnHint]

    @classmethod
    def of(cls, lines: Sequence[Line]) -> Shape:
        """As the later of these lines show it."""
        width = usual_width(lines)
        rows = [line.cells[:COLUMNS_LOOKED_AT] for line in lines if len(line.cells) == width]
        return cls(width, [_column_of(c) for c in zip(*rows[len(rows) // 2 :], strict=True)])

    @property
    def is_all_text(self) -> bool:
        return not any(column.number or column.time for column in self.columns)

    def likeness(self, line: Line) -> Likeness:
        numbers, words, familiar, strange = 0, [], 0, 0
        for cell, column in zip(line.cells[:COLUMNS_LOOKED_AT], self.columns, strict=False):
            if is_missing(cell := cell.strip()):
                continue
            if column.number and _is_value(cell, column.unit):
                numbers += 1
            elif column.number:
                words.append(cell)
            elif column.time:
                timed = is_timestamp(cell) or is_number(cell)
                familiar, strange = familiar + timed, strange + (not timed)
            else:
                familiar += cell in column.choices
        return Likeness(numbers, words, familiar=familiar, strange=strange)

    def is_row(self, line: Line) -> bool:
        """Whether a line is data beyond doubt, however faulty."""
        like = self.likeness(line)
        if len(line.cells) != self.width:  # a cut or overlong row must not pass for a title
            near = abs(len(line.cells) - self.width) <= self.width / 2
            numeric = 2 * sum(map(is_number, line.cells)) > line.filled
            return line.filled > 2 and (numeric or (near and like.familiar > 0))
        if self._may_be_a_note(line):
            return False
        return like.familiar > 0 or like.numbers >= max(1, len(like.words))

    def _may_be_a_note(self, line: Line) -> bool:
        """A line such as "Rows exported,120" or a lone date is a title, if a header follows."""
        first, column = line.cells[0].strip(), self.columns[0]
        if line.filled > 2 or not first or (is_number(first) and line.filled > 1):
            return False
        if first in column.choices:
            return False
        labelled = not (is_timestamp(first) or is_number(first))
        known = column.number or column.time or bool(column.choices)
        return self.width > 3 or (labelled and known)


def _is_value(cell: str, unit: str) -> bool:
    if unit == CLOCK:
        return seconds_of(cell) < float("inf")
    return (found := spelling(cell)) is not None and conversion(found.unit, unit) is not None


def _column_of(cells: Sequence[str]) -> ColumnHint:
    present = [cell.strip() for cell in cells if not is_missing(cell)]
    numbers = [found for cell in present if (found := spelling(cell))]
    if numbers and 2 * len(numbers) >= len(present):
        return ColumnHint(number=True, unit=max(number.unit for number in numbers))
    if present and 2 * sum(map(is_timestamp, present)) >= len(present):
        return ColumnHint(time=True)
    counts = Counter(present)
    return ColumnHint(choices=tuple(c for c in counts if counts[c] >= _FEWEST_RECURRENCES))
