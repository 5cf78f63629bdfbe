"""The loop behind `score` and `predict`."""

from __future__ import annotations

import os
import sys
from contextlib import closing, suppress
from functools import partial

from ocsvm_cli.cli.options import Options
from ocsvm_cli.cli.output import render, style_of, writing
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session


def stream(session: Session, predict: bool) -> bool:
    """Write every row with its scores, as soon as it has been read."""
    options = session.options
    style, detector = style_of(options), session.saved_detector()
    request, direct = session.request(predict), options.output in (None, "-")
    # Rows that scroll past on the terminal are their own progress.
    watched = not (options.quiet or style.terminal or _piped(options))
    with (
        detector.remembering(request, streaming=direct) as state,  # saved last, after the output
        writing(options) as write,
        closing(
            detector.stream(session.files, request, partial(render, style=style), state)
        ) as pieces,
        progress(lambda: f"Scored {session.counts.read:,} rows", watched),
    ):
        for place, piece in enumerate(pieces):
            write(piece.rows if place else style.header(piece.names) + piece.rows)
            session.counts = session.counts.plus(piece.counts)
            if direct and options.state and piece.counts.incidents:
                with suppress(OSError):  # a pipe or a terminal has no disk to reach
                    os.fsync(sys.stdout.fileno())
    session.flood = detector.flood(request, session.counts)
    return session.alert


def _piped(options: Options) -> bool:
    """Whether the rows go to another program, which may well be showing them."""
    return not options.output and bool(sys.stdout) and not sys.stdout.seekable()
