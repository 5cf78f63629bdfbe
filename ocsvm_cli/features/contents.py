"""What one column of a training table holds. Each fact is worked out when first asked for."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.identifiers import FIRST_CELLS, words_of
from ocsvm_cli.features.schema import category_key
from ocsvm_cli.table.cells import Cells, as_text, distinct_texts, holds_numbers, spaced_rows, take
from ocsvm_cli.table.numbers import Parsed, parse_numbers, plain_numbers
from ocsvm_cli.table.spelling import is_missing, spelling
from ocsvm_cli.table.table import Table
from ocsvm_cli.table.units import SIZE_LETTERS, conversion, quantity_of
from ocsvm_cli.threads import Cached

FEW_VALUES = 20  # a column with no more is a set of names, unless they are all numbers
_SAMPLE = 1000  # cells that are looked at one by one
_FIRST_ROWS = 3000  # if these are all numbers, no sample is needed
_SLIPS = 0.1  # words in a smaller share of a column of numbers are faults in it
_BAND = r"(?:[<>≤≥]=? ?\d+|\d+ ?\+|\d+ ?(?:-|–|to) ?\d+)"
_CODE = r"[A-Za-z]?\d+[A-JLN-Za-jl-z]?"  # 12k and 3M are amounts


class Contents:
    def __init__(self, table: Table, place: int, *, sound: Indices, na: tuple[str, ...]) -> None:
        """`sound` lists the rows that could be split into columns."""
        self.table, self.place, self.na, self._sound = table, place, na, sound
        self.name, self.cells = table.names[place], table.columns[place]
        self.words = words_of(self.name) if table.named else []
        self.decimal = "."
        self.comma: Mask | None = None  # the rows with a decimal comma

    @Cached
    def texts(self) -> list[str]:
        """Cells that are not missing, from all over the column."""
        return self._texts(_SAMPLE)

    @property
    def first(self) -> list[str]:
        return list(as_text(self.cells[:FIRST_CELLS]).to_pylist())

    def _texts(self, most: int) -> list[str]:
        sample = take(self.cells, self._sound[spaced_rows(len(self._sound), most)])
        found = self._present(sample)
        if len(found) < most * _SLIPS and len(self._sound) > most:  # a column that is mostly blank
            found += self._present(pc.unique(as_text(self.cells))[:most])
        return found

    def _present(self, cells: Cells) -> list[str]:
        texts = as_text(cells).to_pylist()
        return [text.strip() for text in texts if not is_missing(text, self.na)]

    @Cached
    def counts(self) -> dict[str, int]:
        """How often each value occurs, commonest first, and spelt as it first was."""
        texts, codes = distinct_texts(self.cells)
        counts: Counter[str] = Counter()
        shown: dict[str, str] = {}
        found = np.bincount(codes[self._sound], minlength=len(texts)).tolist()
        for text, count in zip(texts, found, strict=True):
            counts[key := category_key(text)] += count
            shown.setdefault(key, text.strip())
        return {shown[key]: counts[key] for key in sorted(+counts, key=lambda k: (-counts[k], k))}

    def has_at_most(self, most: int) -> bool:
        """Distinct cells. A column of ids is known by its first part, however long it is."""
        parts = (self.cells[: 2 * most], self.cells)
        return all(len(pc.unique(as_text(cells))) <= most for cells in parts)

    def choices(self, most: int) -> tuple[str, ...]:
        if len(self.counts) > most:
            raise InputError(
                f"column {self.name!r} has {len(self.counts):,} different values; "
                f"the limit is {most:,}"
            )
        return tuple(self.counts)

    @Cached
    def _begins_plainly(self) -> bool:
        """With numbers as a program writes them, which spares a look at single cells."""
        if holds_numbers(self.cells):
            return True
        values = plain_numbers(as_text(self.cells[:FIRST_CELLS]), None)
        return values is not None and not np.isnan(values).all()

    @Cached
    def _begins_with_numbers(self) -> bool:
        if self._begins_plainly:
            return True
        values, bad = parse_numbers(self.cells[:_FIRST_ROWS], na=self.na)
        return not (bad.any() or np.isnan(values).all())

    @property
    def may_be_numbers(self) -> bool:
        """Judged from a part of the column. A declared category is none, even if of numbers."""
        if pa.types.is_dictionary(self.cells.type):
            return False
        return self._begins_with_numbers or self._mostly_numbers

    @Cached
    def unit(self) -> str:
        """The unit that the numbers carry. A few values such as 4G and 5G are names instead."""
        if self._begins_with_numbers:
            return ""
        texts = self.texts
        numbers = [found for text in texts if (found := spelling(text))]
        units = Counter(number.unit for number in numbers if number.unit)
        if not units:
            return ""
        unit = units.most_common(1)[0][0]
        kin = [other for other in units if conversion(other, unit)]
        carried = sum(units[other] for other in kin)
        zeros = sum(text == "0" for text in texts)
        if set(kin) <= set(SIZE_LETTERS) and (len(kin) > 1 or len(numbers) > units.total()):
            # In `df -h` and `ls -h`, a bare number counts bytes.
            return "B" if carried + zeros > max(1, _SLIPS * len(texts)) else ""
        converted = any(conversion(other, unit) != 1 for other in kin)
        varied = converted or len(set(texts)) > min(FEW_VALUES, len(texts)) / 2
        spelt_out = unit == "%" or (len(unit) > 1 and quantity_of(unit)[0] in ("seconds", "bytes"))
        return unit if carried + zeros > len(texts) / 2 and (varied or spelt_out) else ""

    @Cached
    def currency(self) -> str:
        if self._begins_plainly:
            return ""
        texts = self._texts(FEW_VALUES)
        signs = [found.currency for text in texts if (found := spelling(text)) and found.currency]
        return max(signs, key=signs.count, default="")

    @Cached
    def parsed(self) -> Parsed:
        return parse_numbers(
            self.cells, self.comma, unit=self.unit, na=self.na, currency=self.currency
        )

    @Cached
    def are_numbers(self) -> bool:
        """Whether any words in the column are faults, and not values in their own right."""
        if not self.may_be_numbers:
            return False
        values, bad = self.parsed
        if np.isnan(values).all():
            return False
        if holds_numbers(self.cells) or not bad.any():
            return True
        if self._bands_or_codes(self.present(), np.flatnonzero(bad)):
            return False
        return bad.sum() < _SLIPS * len(values) or self._mostly_numbers

    def present(self) -> Floats:
        values = self.parsed.values
        return values[~blank] if (blank := np.isnan(values)).any() else values

    @Cached
    def _mostly_numbers(self) -> bool:
        texts = self.texts
        spelt = [(text, spelling(text)) for text in texts]
        numbers = {text for text, found in spelt if found and conversion(found.unit, self.unit)}
        words = [text for text in texts if text not in numbers]
        fractions = sum("." in text or "," in text for text in numbers)
        if len(words) < _SLIPS * len(texts) or fractions > max(len(set(words)), FEW_VALUES / 2):
            return True
        # Measurements in several units, or past a detection limit, must not pass for ids.
        measured = [text for text, found in spelt if found or spelling(text.lstrip("<>=~ "))]
        if len(measured) > 0.95 * len(texts) and len(set(measured)) > FEW_VALUES:
            return len({found.unit for _, found in spelt if found}) <= 5
        kinds = len({"#" if word.startswith("#") else word for word in words})  # #REF!, #NUM!, …
        return kinds <= 3 and len(numbers) > kinds

    def _bands_or_codes(self, numbers: Floats, rows: Indices) -> bool:
        """Whether whole numbers and the words among them, such as 10+ or 136A, are all names."""
        words = self._present(take(self.cells, np.intersect1d(rows, self._sound)[:_SAMPLE]))
        if not words or self.unit or self.currency or (numbers % 1).any():
            return False
        distinct = len(np.unique(numbers))
        recur = 2 * len(set(words)) <= len(words) and 2 * distinct <= len(numbers)
        if all(re.fullmatch(_CODE, word) for word in words):
            return recur or len(rows) > max(1, _SLIPS * len(numbers))
        if distinct > FEW_VALUES or any(word.startswith("#") for word in words):
            return False
        common = recur and len(rows) > len(numbers) / 100  # such as "other" among grades
        return common or all(re.fullmatch(_BAND, word) for word in words)
