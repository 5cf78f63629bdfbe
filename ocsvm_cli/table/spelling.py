"""How people write a number in a cell: 1.5, 1,5, 1,234.5, 1 234, −3, (3), $4, 12%, 80 ms."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ocsvm_cli.table.units import CURRENCY

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan"}
    | {"nat", "null", "(null)", "none", "nil", "missing", "undefined", "\\n"}
)
PADDING = ' \t\r\n\0"\u00a0\u202f'
GROUPING = " \u00a0\u202f'’"  # between thousands, besides a point or a comma

_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
PLAIN = rf"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
_WITH_POINT = (
    rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:[,{GROUPING}]\d{{2,3}})*[,{GROUPING}]\d{{3}})(?:\.\d*)?|\.\d+)"
    + _EXPONENT
)
_WITH_COMMA = rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:[.{GROUPING}]\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}"

_GAP = "[ \u00a0\u202f]*"
_LETTER = r"[^\W\d_]"
_SIGNS = {"": 1, "+": 1, "-": -1, "−": -1, "()": -1}  # all that stands round the digits
# No two runs of spaces or of digits adjoin, so a match takes time linear in the cell's length.
_WRITTEN = (
    rf"'?(?:(?P<open>[-+−(]){_GAP})?(?:(?P<before>{CURRENCY}){_GAP}(?P<minus>[-−(])?)?"
    rf"(?P<digits>[.,]?[0-9]+(?:[.,{GROUPING}][0-9]+)*\.?{_EXPONENT})"
    rf"(?:{_GAP}(?P<after>{CURRENCY}))?"
    rf"(?:{_GAP}(?P<unit>%|°[CF]?|{_LETTER}{{1,12}}(?:/{_LETTER}{{1,4}}[0-9²³]?)?))?"
    r"(?P<close>[-)])?"
)


class Spelling(NamedTuple):
    """How one cell writes a number."""

    point: bool  # can be read with a decimal point
    comma: bool  # can be read with a decimal comma
    digits: str
    unit: str
    currency: str
    sign: int

    @property
    def doubtful_mark(self) -> str:
        """The mark in 1,234 or 1.234, which may part thousands or decimals; otherwise ""."""
        marks = [mark for mark in ".," if mark in self.digits]
        return marks[0] if marks and self.point and self.comma else ""


def spelling(cell: str) -> Spelling | None:
    """None if the cell is no number at all."""
    written, with_point, with_comma = _patterns()
    if not (match := written.fullmatch(cell.strip(PADDING))):
        return None
    digits = match["digits"]
    point, comma = bool(with_point.fullmatch(digits)), bool(with_comma.fullmatch(digits))
    sign = _SIGNS.get("".join(filter(None, match.group("open", "minus", "close"))))
    if not (sign and (point or comma)):
        return None
    currency = match["before"] or match["after"] or ""
    unit = match["unit"] or ""
    return Spelling(point, comma, digits=digits, unit=unit, currency=currency, sign=sign)


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in (_WRITTEN, _WITH_POINT, _WITH_COMMA)]


def is_number(cell: str) -> bool:
    return spelling(cell) is not None


def is_missing(cell: str, na: Sequence[str] = ()) -> bool:
    text = cell.strip(PADDING).lower()
    return text in MISSING or text in na
