"""The loop behind `score` and `predict`."""

from __future__ import annotations

import os
import sys
from contextlib import closing, suppress
from functools import partial

from ocsvm_cli.cli.options import Options
from ocsvm_cli.cli.output import render, style_of, writing_rows
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session
from ocsvm_cli.detector import Detector
from ocsvm_cli.io.writer import Style
from ocsvm_cli.pipeline.ranking import Depth


def stream(session: Session, predict: bool) -> bool:
    """Write every row with its scores, as soon as it has been read."""
    options = session.options
    style, detector = style_of(options, pages=bool(options.incidents)), session.saved_detector()
    request, direct = session.request(predict), options.output in (None, "-")
    if style.format == "html":
        return _write_page(session, detector, style)
    direct &= style.format != "parquet"  # which is written at the end
    # Rows that scroll past on the terminal are their own progress.
    watched = not (options.quiet or style.terminal or _piped(options))
    with (
        detector.remembering(request, streaming=direct) as state,  # saved last, after the output
        writing_rows(options, style) as put,
        closing(
            detector.stream(session.files, request, partial(render, style=style), state)
        ) as pieces,
        progress(lambda: f"Scored {session.counts.read:,} rows", watched),
    ):
        for piece in pieces:
            put(piece)
            session.counts = session.counts.plus(piece.counts)
            if direct and options.state and piece.counts.incidents:
                with suppress(OSError):  # a pipe or a terminal has no disk to reach
                    os.fsync(sys.stdout.fileno())
    session.flood = detector.flood(request, session.counts)
    return session.alert


def _write_page(session: Session, detector: Detector, style: Style) -> bool:
    """A page is written when the input has ended, and has all the incidents."""
    from ocsvm_cli.cli.findings import write_findings
    from ocsvm_cli.report.digest import Digest

    request, files = session.request(predict=True), session.files
    with detector.remembering(request) as state:
        with progress(lambda: "Scoring", not session.options.quiet):
            ranking = detector.ranking(files, request, Depth(top=0, evidence=True), state)
        session.counts = ranking.result.counts
        write_findings(session.options, style, Digest(ranking, files=files.paths))
    return session.alert


def _piped(options: Options) -> bool:
    """Whether the rows go to another program, which may well be showing them."""
    return not options.output and bool(sys.stdout) and not sys.stdout.seekable()
