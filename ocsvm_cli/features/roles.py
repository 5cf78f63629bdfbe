"""Decide which columns are measurements, which are categories, and which are only carried along."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.identifiers import DURATION_WORDS, names_an_id, not_a_measurement, words_of
from ocsvm_cli.features.schema import (
    CATEGORY,
    GROUP,
    LABEL,
    NUMBER,
    SKIPPED,
    TIME,
    Column,
    Schema,
    Values,
    category_key,
)
from ocsvm_cli.table.cells import Cells, as_text, distinct_texts, holds_numbers, take
from ocsvm_cli.table.names import listing, select
from ocsvm_cli.table.numbers import is_missing, parse_numbers, spelling
from ocsvm_cli.table.table import Table
from ocsvm_cli.table.times import CLOCK, is_timestamp, seconds_of
from ocsvm_cli.threads import spread

MAX_CHOICES = 10_000
MAX_LABELS = 1_000
_SAMPLE = 1000
_FIRST_TRY = 3000  # rows that are parsed to see whether a column is numbers

_PROSE_WORDS = {"comment", "comments", "note", "notes", "description", "remark", "remarks"}


class Choice(NamedTuple):
    """What the user said about columns."""

    columns: Sequence[str | int] = ()
    ignore: Sequence[str | int] = ()
    label: str | int | None = None
    na: Sequence[str] = ()
    by: Sequence[str | int] = ()
    time: str | int | None = None


def _jobs(choice: Choice, names: list[str]) -> dict[int, str]:
    """The roles that the user gave out, by place."""
    options = {
        SKIPPED: ("--ignore", choice.ignore),
        LABEL: ("--label", [] if choice.label is None else [choice.label]),
        GROUP: ("--by", choice.by),
        TIME: ("--time", [] if choice.time is None else [choice.time]),
    }
    jobs: dict[int, str] = {}
    for role, (option, given) in options.items():
        places = select(given, names, option)
        if len(places) > 1 and role in (LABEL, TIME):
            raise InputError(f"{option} takes one column")
        for place in places:
            if jobs.setdefault(place, role) != role:
                other = options[jobs[place]][0]
                raise InputError(f"column {names[place]!r} is named by both {other} and {option}")
    return jobs


def assign_roles(table: Table, choice: Choice) -> tuple[Schema, Values]:
    """The roles of a training table's columns, and its values read by them."""
    wanted = select(choice.columns, table.names, "--columns")
    jobs = _jobs(choice, table.names)
    schema = Schema((), table.named, ()).with_na(choice.na)
    judge = _Judge(table, schema.na)

    def role(place: int) -> Column:
        name, job = table.names[place], jobs.get(place)
        if job == LABEL:
            return judge.label(place)
        if job:
            return Column(name, job, "ignored" if job == SKIPPED else "")
        if wanted and place not in wanted:
            return Column(name, SKIPPED, "not chosen")
        return judge.role(place, bool(wanted))

    columns = spread(role, range(len(table.names)), table.height > 5000)
    if not schema._replace(columns=tuple(columns)).used:
        # A lone column that counts upwards is all there is to measure.
        columns = [Column(c.name, NUMBER) if c.why == "row counter" else c for c in columns]
    if not schema._replace(columns=tuple(columns)).used:
        reasons = listing([f"{column.name} ({column.why or column.role})" for column in columns])
        hint = "-d sets the delimiter" if len(columns) == 1 else "-c uses a column regardless"
        raise InputError(f"{table.sources[0].name} has no column to model: {reasons}; {hint}")
    numbers = (j for j, column in enumerate(columns) if column.role == NUMBER)
    comma = any(table.decimal_comma(j) is not None for j in numbers)
    schema = schema._replace(columns=tuple(columns), decimal_comma=comma)
    return schema, schema.read(table, judge.parsed)


class _Judge:
    def __init__(self, table: Table, na: tuple[str, ...]) -> None:
        self.table, self.na = table, na
        self.parsed: dict[int, tuple[Floats, Mask]] = {}
        self.sound = np.ones(table.height, dtype=bool)
        self.sound[list(table.faults)] = False

    def label(self, place: int) -> Column:
        return Column(self.table.names[place], LABEL, choices=self._choices(place, MAX_LABELS))

    def role(self, place: int, forced: bool) -> Column:
        name, cells = self.table.names[place], self.table.columns[place]
        words = words_of(name) if self.table.named else []
        if pa.types.is_duration(cells.type):
            return Column(name, NUMBER)
        if pa.types.is_temporal(cells.type) and not forced:
            return Column(name, SKIPPED, "timestamp")
        if pa.types.is_boolean(cells.type):
            return Column(name, CATEGORY, choices=self._choices(place, MAX_CHOICES))
        if pa.types.is_dictionary(cells.type):  # declared as a category, even if of numbers
            return self._category(place, self._sample(place), words, forced)
        unit, texts = "", []
        values, bad = self._parse(place, "", _FIRST_TRY)
        if bad.any() and not holds_numbers(cells):
            texts = self._sample(place)
            if (
                DURATION_WORDS.intersection(words)
                and seconds_of(texts[0] if texts else "") < np.inf
            ):
                return Column(name, NUMBER, unit=CLOCK)
            unit = _unit(texts)
        if texts and not _mostly_numbers(texts, unit):
            return self._category(place, texts, words, forced)
        if unit or len(values) < len(cells):
            values, bad = self._parse(place, unit)
        present = values[~np.isnan(values)]
        if bad.any() and not len(present):
            return self._category(place, texts or self._sample(place), words, forced)
        if bad.any() and not holds_numbers(cells) and self._bands_or_codes(place, present, bad):
            return self._category(place, texts or self._sample(place), words, forced)
        if not texts and bad.sum() > len(present) / 10 and not holds_numbers(cells):
            texts = self._sample(place)  # text that begins only after the first rows
            if texts and not _mostly_numbers(texts, unit):
                return self._category(place, texts, words, forced)
        self.parsed[place] = values, bad
        why = "empty" if not len(present) else ""
        if not (why or forced) and (self.table.named or not holds_numbers(cells)):
            why = not_a_measurement(present, words, self.table.header[place], place)
        if why == "id" and _recur(present):
            return Column(name, CATEGORY, choices=self._choices(place, MAX_CHOICES))
        return Column(name, SKIPPED, why) if why else Column(name, NUMBER, unit=unit)

    def _bands_or_codes(self, place: int, numbers: Floats, bad: Mask) -> bool:
        """Whether whole numbers and the words among them, such as 10+ or 136A, are all names."""
        words = take(self.table.columns[place], np.flatnonzero(bad)).to_pylist()
        distinct = len(np.unique(numbers))
        if (numbers % 1).any() or len(set(words)) > len(words) / 2 or distinct > len(numbers) / 2:
            return False
        if distinct <= 20:
            return not any(word.startswith("#") for word in words)
        return all(re.fullmatch(r"[A-Za-z]?\d+[A-Za-z]?", word.strip()) for word in words)

    def _category(self, place: int, texts: list[str], words: list[str], forced: bool) -> Column:
        name = self.table.names[place]
        if not forced and (why := self._not_a_category(place, texts, words) if texts else "empty"):
            return Column(name, SKIPPED, why)
        return Column(name, CATEGORY, choices=self._choices(place, MAX_CHOICES))

    def _parse(self, place: int, unit: str, most: int | None = None) -> tuple[Floats, Mask]:
        cells, comma = self.table.columns[place], self.table.decimal_comma(place)
        if most is not None and len(cells) > most:
            cells, comma = cells.slice(0, most), None if comma is None else comma[:most]
        return parse_numbers(cells, comma, unit, self.na)

    def _sample(self, place: int) -> list[str]:
        """Cells that are not missing, from all over the column."""
        cells = as_text(self.table.columns[place])
        rows = np.flatnonzero(self.sound)
        if len(rows) > _SAMPLE:  # steps of the golden ratio fall in with no cycle in the data
            rows = rows[(np.arange(_SAMPLE) * 0.6180339887 % 1 * len(rows)).astype(np.intp)]
        return self._present(take(cells, rows)) or self._present(pc.unique(cells)[:_SAMPLE])

    def _present(self, cells: Cells) -> list[str]:
        return [text.strip() for text in cells.to_pylist() if not is_missing(text, self.na)]

    def _not_a_category(self, place: int, texts: list[str], words: list[str]) -> str:
        if sum(is_timestamp(text) for text in texts) >= 0.8 * len(texts):
            return "timestamp"
        length = sum(len(text.split()) for text in texts) / len(texts)
        if (length >= 6 or _PROSE_WORDS.intersection(words[-1:])) and len(set(texts)) > 20:
            return "free text"
        counts = pc.value_counts(as_text(self.table.columns[place]))
        if len(counts) <= MAX_CHOICES:
            filled = [
                c["counts"] for c in counts.to_pylist() if not is_missing(c["values"], self.na)
            ]
            if len(filled) <= max(sum(filled) / 2, min(3, sum(filled) - 1)):
                return ""
        if any(spelling(text) for text in texts[:50]) and not names_an_id(words):
            return "codes of digits and letters"
        return "free text" if length >= 3 else "id"

    def _choices(self, place: int, most: int) -> tuple[str, ...]:
        texts, codes = distinct_texts(self.table.columns[place])
        if len(texts) > most:
            raise InputError(
                f"column {self.table.names[place]!r} has {len(texts):,} different values; "
                f"the limit is {most:,}"
            )
        counts: Counter[str] = Counter()
        shown: dict[str, str] = {}
        for text, count in zip(texts, np.bincount(codes, self.sound).tolist(), strict=True):
            counts[category_key(text)] += count
            shown.setdefault(category_key(text), text.strip())
        return tuple(shown[key] for key in sorted(+counts, key=lambda key: (-counts[key], key)))


def _recur(ids: Floats) -> bool:
    """Whether the ids are few, or the later rows mostly have ids that the earlier rows had."""
    few = len(np.unique(ids)) <= min(50, len(ids) / 10)
    earlier, later = np.array_split(ids, 2)
    return few or (np.isin(later, earlier).sum() > len(later) / 2 and len(set(ids)) <= MAX_CHOICES)


def _unit(texts: list[str]) -> str:
    """The suffix that the numbers carry. A few values such as 4G and 5G are names instead."""
    units = Counter(found.unit for text in texts if (found := spelling(text)) and found.unit)
    unit, count = units.most_common(1)[0] if units else ("", 0)
    varied = len(set(texts)) > min(10, len(texts) / 2)
    return unit if count > len(texts) / 2 and (varied or unit == "%") else ""


def _mostly_numbers(texts: list[str], unit: str) -> bool:
    """Whether the words among these cells are slips in a column of numbers."""
    spelt = [(text, spelling(text)) for text in texts]
    numbers = {text for text, found in spelt if found and found.unit in ("", unit)}
    words = [text for text in texts if text not in numbers]
    if len(words) < len(texts) / 10:
        return True
    fractions = sum("." in text or "," in text for text in numbers)
    if fractions > max(len(set(words)), 10):
        return True
    # Measurements in several units, or past a detection limit, must not pass for ids.
    measured = [text for text, found in spelt if found or spelling(text.lstrip("<>=~ "))]
    if len(measured) > 0.95 * len(texts) and len(set(measured)) > 20:
        return len({found.unit for _, found in spelt if found}) <= 5
    kinds = len({word[0] if word[0] == "#" else word for word in words})  # #REF!, #NUM!, …
    return kinds <= 3 and len(numbers) > kinds
