"""The loop behind `score`, `predict` and `rank -m`, on this machine or on a cluster."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeVar

from ocsvm_cli.cli.options import Options
from ocsvm_cli.cli.output import render, style_of, writing
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.io.reader import read_tables
from ocsvm_cli.io.writer import Style
from ocsvm_cli.pipeline.scoring import Counts, Scoring
from ocsvm_cli.table.table import Table

Piece = TypeVar("Piece")


class Written(NamedTuple):
    header: bytes
    rows: bytes
    counts: Counts


def over_files(
    session: Session, schema: Schema, work: Callable[[Iterable[Table]], Iterable[Piece]]
) -> Generator[Piece, None, None]:
    options = session.options
    if options.scheduler is None:
        yield from work(read_tables(session.paths, options.reading(), schema))
        return
    from ocsvm_cli.pipeline.cluster import on_cluster

    yield from on_cluster(
        options.scheduler, work, session.paths, options.reading(), schema, options.jobs
    )


def stream(session: Session, predict: bool) -> bool:
    """Write every row with its scores, as soon as it has been read."""
    options = session.options
    style, scoring = style_of(options), session.scoring(predict=predict)
    pieces = over_files(session, scoring.model.schema, partial(_written, scoring, style))
    # Rows that scroll past on the terminal are their own progress.
    watched = not (options.quiet or style.terminal or _piped(options))
    with (
        writing(options) as write,
        closing(pieces),
        progress(lambda: f"Scored {session.counts.read:,} rows", watched),
    ):
        for place, piece in enumerate(pieces):
            write(piece.rows if place else piece.header + piece.rows)
            session.counts = session.counts.plus(piece.counts)
    return session.alert


def _piped(options: Options) -> bool:
    """Whether the rows go to another program, which may well be showing them."""
    return not options.output and bool(sys.stdout) and not sys.stdout.seekable()


def _written(scoring: Scoring, style: Style, tables: Iterable[Table]) -> Iterator[Written]:
    for place, table in enumerate(tables):
        for result in scoring.until_failure(table):
            yield Written(*render(result, style, header=not place), result.counts)
