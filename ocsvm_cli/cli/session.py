"""What surrounds every command: checks on its files, threads and `--summary`."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from typing import Any

import pyarrow as pa

from ocsvm_cli.cli.options import DIALECT, Options
from ocsvm_cli.cli.output import as_json, say
from ocsvm_cli.cli.signature import with_options
from ocsvm_cli.detection.wording import names_text, percent_of
from ocsvm_cli.detector import Detector
from ocsvm_cli.errors import InputError, explain
from ocsvm_cli.features.batch import Counts
from ocsvm_cli.io.atomic import check_folder, replacing
from ocsvm_cli.io.streams import STDIN
from ocsvm_cli.pipeline.flood import Flood
from ocsvm_cli.pipeline.run import Request
from ocsvm_cli.pipeline.source import Files
from ocsvm_cli.text import printable
from ocsvm_cli.threads import limit_threads


class Session:
    """One run of a command, which keeps `counts` and `detector` up to date."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.counts = Counts()
        self.detector: Detector | None = None
        self.flood: Flood | None = None
        self.scored = False  # training alone skips bad rows, even if told to flag them

    @property
    def files(self) -> Files:
        options = self.options
        if not options.data and sys.stdin and sys.stdin.isatty():
            raise InputError("name a file, or pipe rows to standard input")
        return Files(options.data or [STDIN], options.scheduler, options.jobs)

    def new_detector(self) -> Detector:
        self.detector = Detector(**self._given(keyword.name for keyword in fields(Detector)))
        return self.detector

    def saved_detector(self) -> Detector:
        """The one that -m names."""
        self.detector = Detector.load(str(self.options.model), **self._given(DIALECT))
        return self.detector

    def request(self, predict: bool = False) -> Request:
        options, self.scored = self.options, True
        return Request(
            alarm_rate=options.alarm_rate,
            threshold=options.threshold,
            predict=predict,
            explain=bool(options.explain),
            only_anomalies=bool(options.only_anomalies),
            incidents=bool(options.incidents),
            state=options.state,
        )

    @property
    def alert(self) -> bool:
        found = self.counts.incidents if self.options.incidents else self.counts.flagged
        return bool(self.options.fail_on_anomaly and found)

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        given = {name: getattr(self.options, name, None) for name in names}
        if self.options.gamma is not None:
            given["gamma"] = number_or_word(self.options.gamma)
        return {name: value for name, value in given.items() if value is not None}

    def summary(self, seconds: float, error: BaseException | None) -> dict[str, Any]:
        fitted_at = (
            self.detector.model.facts.fitted_at if self.detector and self.detector.fitted else None
        )
        ended = explain(error) if isinstance(error, Exception) else error and "interrupted"
        return {
            "ok": error is None,
            "error": ended,
            "rows_read": self.counts.read,
            "rows_rejected": self.counts.rejected,
            "rows_flagged": self.counts.flagged,
            "rows_seen_before": self.counts.seen,
            "flood": self.flood,
            "incidents": self.counts.incidents if self.options.incidents else None,
            "model": self.options.model,
            "model_age_seconds": fitted_at and round(time.time() - fitted_at, 3),
            "seconds": round(seconds, 3),
        }


def number_or_word(text: str) -> float | str:
    """A word is left for the library to accept or to refuse."""
    try:
        return float(text)
    except ValueError:
        return text


Body = Callable[[Session], bool | None]


def command(
    *names: str, required: tuple[str, ...] = (), writes_model: bool = False
) -> Callable[[Body], Callable[..., bool | None]]:
    """Make a function of a session into a command with these options. It returns `alert`."""

    def decorate(body: Body) -> Callable[..., bool | None]:
        def call(**given: Any) -> bool | None:
            with _running(Options(**given), writes_model) as session:
                return body(session)

        call.__doc__ = body.__doc__
        declared: Callable[..., bool | None] = with_options(call, names, required)
        return declared

    return decorate


@contextmanager
def _running(options: Options, writes_model: bool) -> Iterator[Session]:
    session, began = Session(options), time.monotonic()
    _check_files(options, writes_model)
    try:
        if options.jobs is not None and options.jobs < 1 and options.jobs != -1:
            raise InputError(f"--jobs must be 1 or more, not {options.jobs}")
        jobs = options.jobs = None if options.jobs == -1 else options.jobs
        if jobs:
            pa.set_cpu_count(jobs)
        with limit_threads(jobs):
            yield session
    except BaseException as error:
        # A stale summary must not pass for this run's; but the first failure is the one to report.
        with suppress(InputError, OSError):
            _write_summary(session, began, error)
        raise
    if (counts := session.counts).rejected and not options.quiet:
        verb = "flagged" if options.on_bad_row == "flag" and session.scored else "skipped"
        say(
            f"ocsvm: {verb} {counts.rejected:,} of {counts.read:,} rows as bad; "
            f"the first is {printable(counts.first_rejection)}"
        )
    if session.flood:
        say(f"ocsvm: warning: {printable(_flood_words(session.flood))}")
    _write_summary(session, began, None)


def _flood_words(flood: Flood) -> str:
    share, expected = percent_of(flood["flagged_share"]), percent_of(flood["expected_share"])
    moved = f", mostly for {names_text(flood['columns'])}" if flood["columns"] else ""
    return (
        f"{share} of the rows were flagged where {expected} was expected{moved}; "
        "if that is the new normal, fit again"
    )


def _write_summary(session: Session, began: float, error: BaseException | None) -> None:
    if session.options.summary:
        with replacing(session.options.summary) as file:
            file.write(as_json(session.summary(time.monotonic() - began, error)).encode() + b"\n")


def _check_files(options: Options, writes_model: bool) -> None:
    """Refuse to write over a file that this run reads or writes already."""
    written = {"--output": options.output, "--summary": options.summary, "--plot": options.plot}
    written["--state"] = options.state
    others = list(options.data or [STDIN])
    if writes_model:
        written["--model"] = options.model
    elif options.model:
        others.append(options.model)
    taken = {_identity(path) for path in others}
    for flag, path in written.items():
        if path is not None and (path, flag) != (STDIN, "--output"):
            if path in ("", STDIN):
                raise InputError(f"{flag} needs the name of a file")
            if (identity := _identity(path)) and identity in taken:
                raise InputError(f"{flag} {path} would replace a file that this command also uses")
            check_folder(path)
            taken.add(identity)


def _identity(path: str) -> object:
    """Equal for two names of one ordinary file; None for a device or a pipe."""
    try:
        found = os.fstat(0) if path == STDIN else os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None
