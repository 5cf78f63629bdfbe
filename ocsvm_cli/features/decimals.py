"""Decide whether 1,234 is over a thousand or a little over one.

Any other number, such as 1,5 or 1.234,5, shows its own decimal mark. For those that do not, each
column's mark is settled at `fit` and kept in the model.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ocsvm_cli.errors import InputError
from ocsvm_cli.table.cells import Cells, holds_bytes, spaced_rows, take, to_mask
from ocsvm_cli.table.spelling import Spelling, spelling
from ocsvm_cli.table.table import Source

_FIRST = 8  # cells that settle it, if most show the same mark
_SAMPLE, _FEWEST_MARKED = 100, 20  # cells
_SLIPS = 0.25  # the share of cells that may be written in another way than their column
_MIDWAY = 1000**0.5  # between a number and its thousandfold, in ratio
_OTHER = {".": ",", ",": "."}
# A single cell written in another way is a slip; this many in the first row are another dialect.
_FEWEST_AGAINST = 2


class Evidence(NamedTuple):
    """What a training column's own cells show."""

    mark: str = ""  # shown beyond doubt
    doubtful: Spelling | None = None  # an example such as 1,234
    always_marked: bool = False  # so that at worst the unit is mistaken, for all cells alike


def evidence_in(text: Cells, delimiter: str) -> Evidence:
    """From cells all over the column, and from those with a mark if these are rare."""
    if not holds_bytes(text, b","):
        if not holds_bytes(text, b"."):
            return Evidence()
        if delimiter == ",":
            return Evidence(".")
    first = [_shown(number) for number in _numbers(text[:_FIRST])]
    if len(text) > _FIRST and (mark := max(first, default="")) and first.count(mark) > _FIRST / 2:
        return Evidence(mark)
    anywhere = _numbers(take(text, spaced_rows(len(text), _SAMPLE)))
    found = [number for number in anywhere if number.doubtful_mark or _shown(number)]
    always_marked = len(found) == len(anywhere)
    if len(found) < _FEWEST_MARKED:
        rows = np.flatnonzero(to_mask(pc.match_substring_regex(text, "[.,]")))
        found = _numbers(take(text, rows[spaced_rows(len(rows), _SAMPLE)]))
    shown = [_shown(number) for number in found]
    mark = max(".,", key=shown.count)
    contrary = sum(number.doubtful_mark == _OTHER[mark] for number in found)
    # One 3,31 among a hundred like 3.315 is a slip, and does not make thousands of them.
    decisive = shown.count(mark) > _SLIPS * contrary
    doubtful = next((number for number in found if number.doubtful_mark), None)
    return Evidence(mark if decisive else "", doubtful, always_marked)


def settle_marks(columns: dict[str, Evidence], source: Source) -> dict[str, str]:
    """Each column's mark: by its own cells, or else by the delimiter or the other columns."""
    if source.decimal:
        return dict.fromkeys(columns, source.decimal)
    shown = [evidence.mark for evidence in columns.values() if evidence.mark]
    common = max(".,", key=shown.count) if shown else ""
    marks = {}
    for name, (own, doubtful, always_marked) in columns.items():
        marks[name] = own or common or ("," if source.delimiter == ";" else ".")
        if own or not doubtful:
            continue
        typed = doubtful.doubtful_mark
        if typed == "." and source.delimiter != ";" and (always_marked or source.delimiter == ","):
            marks[name] = "."
        elif not common and source.delimiter not in (",", ""):
            if not always_marked and (source.delimiter == ";" or typed == ","):
                raise InputError(
                    f"{source.name}, column {name!r}: {doubtful.digits!r} may be in the thousands "
                    "or have three decimals; name the decimal mark with --decimal"
                )
            marks[name] = typed
    return marks


class FirstCell(NamedTuple):
    """A number in the first row of a later file, and what the model knows of its column."""

    text: str
    mark: str
    size: float | None  # typical in training


def mark_of_file(source: Source, cells: Sequence[FirstCell], trained_delimiter: str | None) -> str:
    """The mark of a later file in another dialect, or "" if each column keeps the model's.

    Only the first row is asked, so that a pipe is read as a file is.
    """
    if source.decimal:
        return source.decimal
    votes = [(vote, cell.mark) for cell in cells if (vote := _vote(cell))]
    shown = [vote for vote, _ in votes]
    if source.delimiter == trained_delimiter:
        changed = len(votes) >= _FEWEST_AGAINST and all(vote != mark for vote, mark in votes)
        return shown[0] if changed else ""
    if source.delimiter == ",":
        return "," if shown.count(",") >= max(_FEWEST_AGAINST, len(shown)) else "."
    if any(vote != mark for vote, mark in votes):
        return max(".,", key=shown.count)
    dotted = any(cell.mark == "." and "." in cell.text for cell in cells)
    return "," if source.delimiter == ";" and not (votes or dotted) else ""


def _vote(cell: FirstCell) -> str:
    """The mark that a cell shows; if it is doubtful, the one that makes it of the usual size."""
    if not (number := spelling(cell.text)):
        return ""
    if not (mark := number.doubtful_mark) or cell.size is None:
        return _shown(number)
    small = float(number.digits.replace(",", "."))
    return mark if cell.size < small * _MIDWAY else _OTHER[mark]


def _shown(number: Spelling) -> str:
    return "" if number.point == number.comma else "." if number.point else ","


def _numbers(text: Cells) -> list[Spelling]:
    return [number for cell in text.to_pylist() if (number := spelling(cell or ""))]
