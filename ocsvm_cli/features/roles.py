"""Decide which columns are measurements, which are categories, and which are only carried along."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features import compute as pc
from ocsvm_cli.features.cells import Cells, as_text, distinct_texts, holds_numbers, take
from ocsvm_cli.features.numbers import is_missing, parse_numbers, spelling
from ocsvm_cli.features.schema import (
    CATEGORY,
    LABEL,
    NUMBER,
    SKIPPED,
    Column,
    Schema,
    Values,
    level_key,
)
from ocsvm_cli.features.table import Table, listing, select
from ocsvm_cli.threads import spread

MAX_LEVELS = 10_000
MAX_LABELS = 1_000
_SAMPLE = 1000
_FIRST_TRY = 3000  # rows that are parsed to see whether a column is numbers

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIMESTAMP = re.compile(
    r"\[?(?:[a-z]{3,9},? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|\d{{4}}-(?:w?\d\d|q\d)|\d{{8}}t\d+z?|\d\d?:\d\d|\d\d?[-/ .]+{_MONTH}[-/ ,]+\d+"
    rf"|{_MONTH}[-/ ]+\d+)(?:$|[-t ,:+]|\.\d+$)[\w :.,+\-\]]{{0,32}}",
    re.IGNORECASE,
)
_ID_WORDS = {"id", "uuid", "guid", "pid", "zip", "zipcode", "postcode"}
_COUNTER_WORDS = {"index", "idx", "row", "rownum", "seq", "sequence", "no", "nr", "number", "key"}
_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "at", "created", "updated"}
_PROSE_WORDS = {"comment", "comments", "note", "notes", "description", "remark", "remarks"}


class Choice(NamedTuple):
    """What the user said about columns."""

    columns: Sequence[str | int] = ()
    ignore: Sequence[str | int] = ()
    label: str | int | None = None
    na: Sequence[str] = ()


def assign_roles(table: Table, choice: Choice) -> tuple[Schema, Values]:
    """The roles of a training table's columns, and its values read by them."""
    wanted = select(choice.columns, table.names, "--columns")
    ignored = select(choice.ignore, table.names, "--ignore")
    labels = select([] if choice.label is None else [choice.label], table.names, "--label")
    if len(labels) > 1:
        raise InputError("--label takes one column")
    schema = Schema((), table.named, ()).with_na(choice.na)
    judge = _Judge(table, schema.na)

    def role(place: int) -> Column:
        if place in ignored or (wanted and place not in wanted + labels):
            return Column(
                table.names[place], SKIPPED, "ignored" if place in ignored else "not chosen"
            )
        return judge.label(place) if place in labels else judge.role(place, bool(wanted))

    columns = spread(role, range(len(table.names)), table.height > 5000)
    if all(column.role == SKIPPED for column in columns):
        # A lone column that counts upwards is all there is to measure.
        columns = [Column(c.name, NUMBER) if c.why == "row counter" else c for c in columns]
    if all(column.role == SKIPPED for column in columns):
        reasons = listing([f"{column.name} ({column.why})" for column in columns])
        hint = "-d sets the delimiter" if len(columns) == 1 else "-c uses a column regardless"
        raise InputError(f"{table.sources[0].name} has no column to model: {reasons}; {hint}")
    schema = schema._replace(columns=tuple(columns))
    return schema, schema.read(table, judge.parsed)


def missing_codes(schema: Schema, matrix: Floats) -> list[float]:
    """Numbers such as −200 or −999 that a logger writes for "no reading".

    A code recurs, lies far under its column's other values, and is all nines or is shared.
    """
    found: Counter[float] = Counter()
    genuine = []
    for column, values in zip(schema.used, matrix, strict=True):
        least = float(np.fmin.reduce(values)) if column.role == NUMBER else 0.0
        if least <= -99 and least.is_integer():
            above = values[values > least]
            apart = len(above) and above.min() > least / 2 and above.min() < above.max()
            if apart and np.count_nonzero(values == least) >= max(5, len(values) / 200):
                found[least] += 1 + (set(f"{-least:.0f}") == {"9"})
                continue
        if least <= -99:
            genuine.append(least)
    return [code for code, votes in found.items() if votes > 1 and min(genuine, default=0) > code]


class _Judge:
    def __init__(self, table: Table, na: tuple[str, ...]) -> None:
        self.table, self.na = table, na
        self.parsed: dict[int, tuple[Floats, Mask]] = {}
        self.sound = np.ones(table.height, dtype=bool)
        self.sound[list(table.faults)] = False

    def label(self, place: int) -> Column:
        return Column(self.table.names[place], LABEL, levels=self._levels(place, MAX_LABELS))

    def role(self, place: int, forced: bool) -> Column:
        name, cells = self.table.names[place], self.table.columns[place]
        words = _words(name) if self.table.named else []
        if pa.types.is_temporal(cells.type) and not forced:
            return Column(name, SKIPPED, "timestamp")
        if pa.types.is_boolean(cells.type):
            return Column(name, CATEGORY, levels=self._levels(place, MAX_LEVELS))
        unit, texts = "", []
        values, bad = self._parse(place, "", _FIRST_TRY)
        if bad.any() and not holds_numbers(cells):
            texts = self._sample(place)
            unit = _unit(texts)
        if not texts or _mostly_numbers(texts, unit):
            if unit or len(values) < len(cells):
                values, bad = self._parse(place, unit)
            present = values[~np.isnan(values)]
            if not texts and bad.sum() > len(present) / 10 and not holds_numbers(cells):
                texts = self._sample(place)  # text that begins only after the first rows
            if (len(present) or not bad.any()) and (not texts or _mostly_numbers(texts, unit)):
                self.parsed[place] = values, bad
                why = "empty" if not len(present) else ""
                if not (why or forced) and (self.table.named or not holds_numbers(cells)):
                    why = _not_a_measurement(present, words, self.table.header[place], place)
                if why == "id" and len(np.unique(present)) <= min(50, len(present) / 10):
                    return Column(name, CATEGORY, levels=self._levels(place, MAX_LEVELS))
                return Column(name, SKIPPED, why) if why else Column(name, NUMBER, unit=unit)
            texts = texts or self._sample(place)
        if not forced and (why := self._not_a_category(place, texts, words)):
            return Column(name, SKIPPED, why)
        return Column(name, CATEGORY, levels=self._levels(place, MAX_LEVELS))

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
        if sum(bool(_TIMESTAMP.fullmatch(text)) for text in texts) >= 0.8 * len(texts):
            return "timestamp"
        length = sum(len(text.split()) for text in texts) / len(texts)
        if length >= 6 or _PROSE_WORDS.intersection(words[-1:]):
            return "free text"
        counts = pc.value_counts(as_text(self.table.columns[place]))
        if len(counts) <= MAX_LEVELS:
            filled = [
                c["counts"] for c in counts.to_pylist() if not is_missing(c["values"], self.na)
            ]
            if len(filled) <= max(sum(filled) / 2, min(3, sum(filled) - 1)):
                return ""
        if any(spelling(text) for text in texts[:50]) and not _ID_WORDS.intersection(words):
            return "codes of digits and letters"
        return "free text" if length >= 3 else "id"

    def _levels(self, place: int, most: int) -> tuple[str, ...]:
        texts, codes = distinct_texts(self.table.columns[place])
        if len(texts) > most:
            raise InputError(
                f"column {self.table.names[place]!r} has {len(texts):,} different values; "
                f"the limit is {most:,}"
            )
        counts: Counter[str] = Counter()
        shown: dict[str, str] = {}
        for text, count in zip(texts, np.bincount(codes, self.sound).tolist(), strict=True):
            counts[level_key(text)] += count
            shown.setdefault(level_key(text), text.strip())
        return tuple(shown[key] for key in sorted(+counts, key=lambda key: (-counts[key], key)))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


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
    return len(set(words)) <= 3 and len(numbers) > len(set(words))


def _not_a_measurement(values: Floats, words: list[str], header: str, place: int) -> str:
    """Why a column of numbers is not to be modelled, or ""."""
    last, count = set(words[-1:]), len(values)
    head = values[:64]
    whole = bool((head == np.round(head)).all() and (values == np.round(values)).all())
    timely = bool(_TIME_WORDS.intersection(words))
    if not (whole or timely or 1e9 < values[0] < 4e9):
        return ""
    steps = np.diff(values)
    ordered = count >= 10 and bool((steps >= 0).all() or (steps <= 0).all()) and steps.any()
    least, most = float(values.min()), float(values.max())
    epoch = any(0.9e9 * scale < least and most < 4e9 * scale for scale in (1, 1e3, 1e6, 1e9))
    clock = words in (["time"], ["ts"]) and ordered
    if (epoch and (timely or ordered)) or clock or last & {"timestamp", "date", "datetime"}:
        return "timestamp"
    if not whole:
        return ""
    if last & _ID_WORDS or (words[:1] == ["id"] and len(words) == 2):
        return "id"
    counts_up = count >= 10 and max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.9
    fills_range = count >= 20 and count <= most - least + 1 <= 1.05 * count
    unnamed = place == 0 and (not header.strip() or words == ["unnamed", "0"])
    if counts_up or fills_range or unnamed or last & _COUNTER_WORDS:
        distinct = len(np.unique(values))
        if distinct == count or (counts_up and distinct >= count / 4):
            return "row counter"
    return ""
