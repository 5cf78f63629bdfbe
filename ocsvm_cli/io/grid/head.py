"""Tell titles, the header and rows of units from the first rows of data.

A row taken for a title or a header would be lost, while the opposite mistake is an error that
names its line. So a line that resembles the data is data.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ocsvm_cli.io.dialect import ColumnHint, Hints
from ocsvm_cli.io.grid.shape import Line, Shape, is_unit, lines_of, usual_width
from ocsvm_cli.table.names import column_names, fold
from ocsvm_cli.table.spelling import is_number

HEAD_RECORDS = 60  # that are looked at, at most
_YEARS = range(1900, 2101)


class Head(NamedTuple):
    width: int
    header: list[str] | None  # with a cell for each column
    header_place: int | None  # among the records
    preamble: list[list[str]]  # every record above the first row


def find_head(records: list[list[str]], has_header: bool | None, hints: Hints | None) -> Head:
    """`records` are the first of a grid, not all blank. `has_header` is what the user said."""
    lines = lines_of(records)
    shape = _shape(lines, hints)
    if has_header is False:
        return Head(shape.width, None, None, [])
    header = _model_header(lines, hints) or _header_among(lines, shape, hints)
    if header is None:
        first = next(
            (line for line in lines if len(line.cells) == shape.width or shape.is_row(line)),
            lines[0],
        )
        if not (has_header or _counts_columns(first, lines, hints)):
            return Head(shape.width, None, None, records[: first.place])
        header = first
    below = [line for line in lines if line.place > header.place]
    units = _under_header(below, shape)
    cells = _fit_header(header.cells, below[len(units) :])
    return Head(len(cells), cells, header.place, records[: [header, *units][-1].place + 1])


def reaches_a_row(records: list[list[str]], hints: Hints) -> bool:
    """Whether the last record is a row of the model's, so that no more are needed for the head."""
    lines = lines_of(records)
    if not lines or lines[-1].place != len(records) - 1:
        return False
    last = lines[-1]
    if header := _model_header(lines, hints):
        return header is not last and not _may_describe(last, _shape(lines, hints))
    columns = hints.by_position(len(last.cells))
    return bool(columns) and Shape(len(columns), columns).is_row(last)


def names_the_model(records: list[list[str]], hints: Hints | None) -> bool:
    return _model_header(lines_of(records), hints) is not None


def _model_header(lines: list[Line], hints: Hints | None) -> Line | None:
    """The first line that has most of the model's names, or is mostly made of them."""
    if not (hints and hints.named):
        return None
    known = {fold(column.name) for column in hints.columns}
    required = {fold(column.name) for column in hints.columns if column.required}
    width = usual_width(lines) if lines else 0
    for line in lines:
        hits = known.intersection(map(fold, line.cells))
        if all(map(is_number, hits)):  # a row may well hold some of the same numbers
            if hits and hits >= required:
                return line
        elif 2 * len(hits) > min(len(known), max(line.filled, width)):
            return line
    return None


def _shape(lines: list[Line], hints: Hints | None) -> Shape:
    """By the model if the columns can be matched to it, since one row is then enough."""
    if hints and (header := _model_header(lines, hints)):
        known = {fold(column.name): column for column in hints.columns}
        cells = _fit_header(header.cells, [line for line in lines if line.place > header.place])
        return Shape(len(cells), [known.get(fold(n), ColumnHint()) for n in column_names(cells)])
    for width in (len(lines[-1].cells), usual_width(lines)):
        if hints and (columns := hints.by_position(width)):
            return Shape(width, columns)
    return Shape.of(lines)


def _trained_without_header(hints: Hints | None) -> bool:
    return bool(hints and not hints.named and (hints.delimiter or hints.sheet))


def _header_among(lines: list[Line], shape: Shape, hints: Hints | None) -> Line | None:
    """The best line of names above the first row of data."""
    if shape.is_all_text:
        return None if _trained_without_header(hints) else _header_of_text(lines, shape)
    above = list(takewhile(lambda line: not shape.is_row(line), lines))
    found = [line for line in above if _may_name(line, shape, hints) and not _is_rule(line)]
    # Only the last paragraph counts: a blank line parts titles from the table.
    blanks_above = {line.place: line.place - count for count, line in enumerate(above)}
    found = [line for line in found if blanks_above[line.place] == blanks_above[found[-1].place]]
    fitting = [
        line
        for line in found
        if 2 * line.filled >= shape.width and len(line.cells) <= shape.width + 1
    ]
    names = fitting[:1] + [line for line in fitting[1:] if not _has_units(line, shape)]
    return max(names or found, key=lambda line: len(set(line.cells) - {""}), default=None)


def _may_name(line: Line, shape: Shape, hints: Hints | None) -> bool:
    if line.filled == 1 < shape.width and line.cells[0].strip():  # a title
        return len(line.cells) == shape.width - 1 == 1 and " " not in line.cells[0].strip()
    if len(line.cells) != shape.width:
        return True
    like = shape.likeness(line)
    # With a model to go by, one word such as ERR in place of every number is a faulty row.
    repeated = len(set(like.words)) == 1 < len(like.words) and not like.strange
    if (hints and repeated) or (shape.width == 1 and _trained_without_header(hints)):
        return False
    return len(like.words) + like.strange > like.numbers + like.familiar


def _header_of_text(lines: list[Line], shape: Shape) -> Line | None:
    """Without numbers to go by, a header is a line whose cells do not recur below it."""
    wide = (
        line
        for line in lines
        if line.filled >= min(2, shape.width) and abs(len(line.cells) - shape.width) <= 1
    )
    top = next(wide, lines[0])
    below = (line.cells for line in lines if line.place > top.place)
    recurs = any(a == b != "" for cells in below for a, b in zip(top.cells, cells, strict=False))
    return None if recurs or shape.likeness(top).familiar else top


def _counts_columns(line: Line, lines: list[Line], hints: Hints | None) -> bool:
    """A header of 0, 1, 2, … as pandas writes for an array, or of years."""
    if hints and (hints.named or _trained_without_header(hints)):
        return False
    cells = [cell.strip() for cell in line.cells]
    below = [row.cells for row in lines if row.place > line.place and len(row.cells) == len(cells)]
    if cells in (["0", "1"], ["", "0"]):  # short enough to be a row, unless the rest differ
        return bool(below) and (not cells[0] or all("." in row[-1] for row in below))
    tail = cells if cells[0].isdecimal() else cells[1:]
    if len(tail) < 2 + bool(cells[0]) or not re.fullmatch(r"[0-9]{1,4}", tail[0]):
        return False
    first = int(tail[0])
    if tail != [str(first + j) for j in range(len(tail))] or (first and first not in _YEARS):
        return False
    # Among small counts, 0, 1, 2 is a row like any other.
    seen = {cell.strip() for row in below for cell in row}
    return not (all(len(cell) < 2 for cell in seen) and seen.issuperset(tail))


def _is_rule(line: Line) -> bool:
    """The line that databases draw under a header. One or two dashes are a missing value."""
    text = " ".join(line.cells)
    return ("---" in text or "===" in text) and not text.strip("-=+|,;: \t")


def _has_units(line: Line, shape: Shape) -> bool:
    words = shape.likeness(line).words
    return bool(words) and 2 * sum(map(is_unit, words)) >= len(words)


def _may_describe(line: Line, shape: Shape) -> bool:
    """Whether a line has words where numbers belong, and no data."""
    like = shape.likeness(line)
    return _is_rule(line) or (bool(like.words) and not like.familiar and not like.numbers)


def _under_header(below: list[Line], shape: Shape) -> list[Line]:
    """Rules, units and descriptions. Other words in the first row are faults in the data."""
    run = list(takewhile(lambda line: _may_describe(line, shape), below))
    while run and not _describes(run[-1], shape):
        run.pop()
    return run


def _describes(line: Line, shape: Shape) -> bool:
    like = shape.likeness(line)
    if like.strange and len(set(like.words)) == len(like.words) > 1:  # a text for each column
        return True
    # One word such as T or m proves little beside a name that could be a row's.
    beside_a_name = len(like.words) == 1 and line.filled > 1 + like.strange
    doubtful = beside_a_name and len(like.words[0]) == 1 and like.words[0].isalpha()
    return _is_rule(line) or (_has_units(line, shape) and not doubtful)


def _fit_header(header: list[str], lines: Sequence[Line]) -> list[str]:
    """The header with one cell for each field of the first rows, where the reason is plain."""
    if not (lines := [line for line in lines if not _is_rule(line)]):
        return header
    width = Counter(len(line.cells) for line in lines).most_common(1)[0][0]
    rows = [line.cells for line in lines if len(line.cells) == width]
    if width == len(header) + 1:
        if not any(row[-1].strip() for row in rows):  # each row ends in a delimiter
            return [*header, ""]
        # R writes each row's name or number under no header cell.
        first = [row[0].strip() for row in rows]
        if len(set(first)) == len(first) and all(c.isdecimal() or not is_number(c) for c in first):
            return ["", *header]
    return header if any(cell.strip() for cell in header[width:]) else header[:width]
