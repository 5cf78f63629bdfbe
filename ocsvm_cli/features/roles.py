"""Decide which columns are measurements, which are categories, and which are only carried along.

A column's contents decide its role. Its name only breaks a tie.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ocsvm_cli.errors import InputError
from ocsvm_cli.features import identifiers
from ocsvm_cli.features.contents import FEW_VALUES, Contents
from ocsvm_cli.features.decimals import evidence_in, settle_marks
from ocsvm_cli.features.schema import (
    CATEGORY,
    GROUP,
    LABEL,
    NUMBER,
    SKIPPED,
    THREADED_ROWS,
    TIME,
    TIMESTAMP,
    Column,
    Schema,
    Values,
)
from ocsvm_cli.table.cells import holds_numbers, spaced_rows, take
from ocsvm_cli.table.names import listing, select
from ocsvm_cli.table.spelling import is_missing, is_number
from ocsvm_cli.table.table import Table
from ocsvm_cli.table.times import CLOCK, is_timestamp
from ocsvm_cli.threads import spread

MAX_CHOICES = 10_000
MAX_LABELS = 1_000

_MOST = 0.8  # of a column's cells, for it to be of their kind
_SELDOM = 0.05  # a column filled in no more of its rows says something by being filled
_SENTENCE, _PHRASE = 6, 3  # words a cell
_SIZE_SAMPLE = 101  # values, whose median is a column's size
_PROSE_WORDS = {"comment", "comments", "note", "notes", "description", "remark", "remarks"}
_FAULT_WORDS = {"error", "errors", "err", "fault", "failure", "alarm", "warning", "exception"}


class Choice(NamedTuple):
    """What the user said about columns."""

    columns: Sequence[str | int] = ()
    ignore: Sequence[str | int] = ()
    label: str | int | None = None
    na: Sequence[str] = ()
    by: Sequence[str | int] = ()
    time: str | int | None = None


def assign_roles(table: Table, choice: Choice) -> tuple[Schema, Values]:
    """The roles of a training table's columns, and its values read by them."""
    source = table.sources[0]
    schema = Schema((), table.named, (), delimiter=source.delimiter, sheet=source.sheet)
    schema = schema.with_na(choice.na)
    sound = np.delete(np.arange(table.height), list(table.faults))
    every = [Contents(table, j, sound=sound, na=schema.na) for j in range(len(table.names))]
    given = _given_roles(choice, every)
    rest = [column for column in every if column.place not in given]
    _settle_decimals(rest, table)
    steps = _STEPS_WHEN_CHOSEN if choice.columns else _STEPS

    def role(column: Contents) -> Column:
        return given.get(column.place) or next(filter(None, (step(column) for step in steps)))

    schema = schema._replace(columns=tuple(spread(role, every, table.height > THREADED_ROWS)))
    if not schema.used:  # a lone column that counts upwards is all there is to measure
        columns = (
            _number(contents) if column.why == identifiers.COUNTER else column
            for column, contents in zip(schema.columns, every, strict=True)
        )
        schema = schema._replace(columns=tuple(filter(None, columns)))
    if not schema.used:
        raise _nothing_to_model(schema, table)
    # Files in another dialect than the first are read as later files are.
    alike = all(other.delimiter == source.delimiter for other in table.sources)
    known = {c.place: vars(c).pop("parsed") for c in rest if alike and "parsed" in vars(c)}
    return schema, schema.read(table, known)


def _given_roles(choice: Choice, every: list[Contents]) -> dict[int, Column]:
    """The columns whose roles follow from the options, by place."""
    names = [column.name for column in every]
    options = {
        SKIPPED: ("--ignore", choice.ignore),
        LABEL: ("--label", [] if choice.label is None else [choice.label]),
        GROUP: ("--by", choice.by),
        TIME: ("--time", [] if choice.time is None else [choice.time]),
    }
    given: dict[int, Column] = {}
    for role, (option, named) in options.items():
        places = select(named, names, option)
        if len(places) > 1 and role in (LABEL, TIME):
            raise InputError(f"{option} takes one column")
        for place in places:
            if place in given:
                other = options[given[place].role][0]
                raise InputError(f"column {names[place]!r} is named by both {other} and {option}")
            choices = every[place].choices(MAX_LABELS) if role == LABEL else ()
            given[place] = Column(
                names[place], role, "ignored" * (role == SKIPPED), choices=choices
            )
    if wanted := select(choice.columns, names, "--columns"):
        for place in set(range(len(names))).difference(wanted, given):
            given[place] = Column(names[place], SKIPPED, "not chosen")
    return given


def _settle_decimals(columns: list[Contents], table: Table) -> None:
    """From the rows of the files that are written as the first is."""
    source = table.sources[0]
    alike = np.array([other.delimiter == source.delimiter for other in table.sources])
    rows = None if alike.all() else np.flatnonzero(alike[table.source])
    written = [c for c in columns if c.cells.type == pa.string() and c.may_be_numbers]
    texts = {c.name: c.cells if rows is None else take(c.cells, rows) for c in written}
    found = {name: evidence_in(text, source.delimiter) for name, text in texts.items()}
    for column, mark in zip(written, settle_marks(found, source).values(), strict=True):
        column.decimal = mark
        column.comma = np.broadcast_to(True, table.height) if mark == "," else None


def _nothing_to_model(schema: Schema, table: Table) -> InputError:
    reasons = listing([f"{c.name} ({c.why or c.role})" for c in schema.columns])
    advice = ""
    if len(schema.columns) == 1 and table.sources[0].delimiter:
        advice = "; if it has several columns, -d names their delimiter"
    return InputError(f"{table.sources[0].name} has no column to model: {reasons}{advice}")


def _skipped(column: Contents, why: str) -> Column:
    return Column(column.name, SKIPPED, why)


def _typed_time(column: Contents) -> Column | None:
    kind = column.cells.type
    timed = pa.types.is_temporal(kind) and not pa.types.is_duration(kind)
    return _skipped(column, TIMESTAMP) if timed else None


def _pandas_index(column: Contents) -> Column | None:
    """A DataFrame's index is not modelled, so nor is it once it is saved as a column."""
    if column.name not in column.table.sources[0].pandas_index:
        return None
    return _written_time(column) or _skipped(column, "index")


def _boolean(column: Contents) -> Column | None:
    return _category(column) if pa.types.is_boolean(column.cells.type) else None


def _duration(column: Contents) -> Column | None:
    if pa.types.is_duration(column.cells.type):
        return Column(column.name, NUMBER)
    if column.may_be_numbers and not column.unit:
        return None
    found = identifiers.are_durations(column.texts, column.words, first=column.first)
    return Column(column.name, NUMBER, unit=CLOCK) if found else None


def _empty(column: Contents) -> Column | None:
    """A column that only ever says "none" is there to say something else one day."""
    if column.are_numbers or column.texts:
        return None
    said = any(text.lower() in ("none", "nil") for text in column.counts)
    if said or _FAULT_WORDS.intersection(column.words[-2:]):
        return _category(column)
    return _skipped(column, "empty")


def _identifier(column: Contents) -> Column | None:
    """Numbers that measure nothing. Ids that recur, such as a shop's, are a category."""
    table, typed = column.table, holds_numbers(column.cells)
    if not column.are_numbers or column.unit or column.currency or (typed and not table.named):
        return None
    values = column.present()
    first = [] if typed or not identifiers.are_whole(values) else column.first
    unnamed = column.place == 0 and not table.header[0].strip()
    why = identifiers.not_a_measurement(
        values, column.words, first=first, leading=column.place == 0, unnamed=unnamed
    )
    if why == identifiers.ID and identifiers.recur(values, MAX_CHOICES):
        return _category(column)
    return _skipped(column, why) if why else None


def _number(column: Contents) -> Column | None:
    if not column.are_numbers:
        return None
    values = column.present()
    size = np.sort(np.abs(values[spaced_rows(len(values), _SIZE_SAMPLE)]))
    return Column(
        column.name,
        NUMBER,
        unit=column.unit,
        currency=column.currency,
        decimal=column.decimal,
        size=float(size[len(size) // 2]),
    )


def _written_time(column: Contents) -> Column | None:
    texts = column.texts
    timed = texts and sum(map(is_timestamp, texts)) >= _MOST * len(texts)
    return _skipped(column, TIMESTAMP) if timed else None


def _unique_text(column: Contents) -> Column | None:
    """Text that seldom recurs, in a column that is seldom blank."""
    texts, rows = column.texts, column.table.height
    length = sum(len(text.split()) for text in texts) / max(len(texts), 1)
    prose = length >= _SENTENCE or bool(_PROSE_WORDS.intersection(column.words[-1:]))
    if column.has_at_most(MAX_CHOICES):
        counts = [n for text, n in column.counts.items() if not is_missing(text, column.na)]
        filled, distinct = sum(counts), len(counts)
        few = distinct <= FEW_VALUES and distinct <= max(rows / 2, min(3, rows - 1))
        # Prose with one stock answer is still prose.
        recurs = distinct <= filled / 2 and not (prose and counts.count(1) > 2 * _SELDOM * filled)
        if few or recurs or filled <= _SELDOM * rows:
            return None
    if not prose and any(map(is_number, texts[:50])) and not identifiers.names_an_id(column.words):
        return _skipped(column, "codes of digits and letters")
    return _skipped(column, "free text" if prose or length >= _PHRASE else identifiers.ID)


def _category(column: Contents) -> Column:
    return Column(column.name, CATEGORY, choices=column.choices(MAX_CHOICES))


# The first step that knows a column gives it its role.
_Step = Callable[[Contents], Column | None]
_STEPS: tuple[_Step, ...] = (
    _typed_time,
    _pandas_index,
    _boolean,
    _duration,
    _empty,
    _identifier,
    _number,
    _written_time,
    _unique_text,
    _category,
)
_STEPS_WHEN_CHOSEN: tuple[_Step, ...] = (_boolean, _duration, _number, _category)
