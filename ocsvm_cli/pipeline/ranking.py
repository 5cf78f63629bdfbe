"""Keep the most atypical rows of any number of batches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Batch, Counts
from ocsvm_cli.pipeline.result import Result, join_results
from ocsvm_cli.pipeline.run import Run
from ocsvm_cli.pipeline.survey import Overview, Survey
from ocsvm_cli.svm.parameters import is_integer
from ocsvm_cli.table.table import Table

DEFAULT_TOP = 20
# In a batch of more rows than this, a look at one in every few gives the first bar.
_FEWEST_TO_BOUND, _FIRST_LOOK_STEP = 2_000, 32
# Shortlists wait until there are this many, so that few rows are held and few joins are made.
_MOST_WAITING = 8
# Levels that agree to this many digits tie, since their last bits depend on the batches.
_TIE_DIGITS = 11
_TIE = 10.0 ** (2 - _TIE_DIGITS)


class Depth(NamedTuple):
    """How much of a ranking is wanted."""

    top: int = DEFAULT_TOP  # 0 for all rows
    count_flagged: bool = False  # also among the rows that are not shown
    repeats: bool = False  # count the rows that are exact copies
    evidence: bool = False  # keep what plots are drawn from


class Shortlist(NamedTuple):
    """The worst rows of a stretch of the input, in the input's order."""

    result: Result  # its one added column is "level", which is NaN for a bad row
    survey: Survey | None = None  # of the whole stretch


class Span(NamedTuple):
    """Where a row or an incident lies in a series."""

    group: int
    start: float  # in seconds
    end: float


class Ranking(NamedTuple):
    run: Run
    result: Result  # worst first
    flagged: Mask
    blamed: Indices  # see `Reasons`
    overview: Overview
    spans: Sequence[Span] = ()  # with time
    left_out: int = 0  # incidents beyond the top


class Worst:
    """Remembers the worst rows that it has been fed."""

    def __init__(self, run: Run, depth: Depth) -> None:
        if not (is_integer(depth.top) and depth.top >= 0):
            raise InputError(f"n must be a whole number, or 0 for all rows, not {depth.top!r}")
        self._run, self._depth = run, depth
        self._waiting: list[Shortlist] = []
        self._survey = Survey(run.model, repeats=depth.repeats, evidence=depth.evidence)

    def feed(self, batch: Batch) -> None:
        run = self._run
        self._survey.feed(batch)
        levels = run.levels(batch, self._bar(batch))
        flagged = run.flagged(batch, levels)
        rows = np.flatnonzero(run.shown(batch, flagged) & (levels != np.inf))
        rows = rows[self._worst(levels[rows])]
        counts = Counts.of(batch, int(flagged.sum()))
        result = Result(batch.keep(rows), rows, added={"level": levels[rows]}, counts=counts)
        self.merge(Shortlist(result))

    def merge(self, shortlist: Shortlist) -> None:
        """Go on with the next stretch of the input, which was shortlisted elsewhere."""
        if shortlist.survey:
            self._survey.merge(shortlist.survey)
        self._waiting.append(Shortlist(shortlist.result))
        if self._depth.top and len(self._waiting) > _MOST_WAITING:
            self._waiting = [self.shortlist()]

    def shortlist(self) -> Shortlist:
        joined = join_results([part.result for part in self._waiting])
        levels = joined.added["level"]
        kept = self._worst(levels)
        result = joined._replace(
            batch=joined.batch.keep(kept), rows=joined.rows[kept], added={"level": levels[kept]}
        )
        return Shortlist(result, self._survey)

    def finish(self) -> Ranking:
        run, kept = self._run, self.shortlist().result
        order = _worst_first(kept.added["level"])
        batch, rows = kept.batch.take(order), kept.rows[order]
        flagged = run.flagged(batch, kept.added["level"][order])
        texts, blamed = run.explained(batch, flagged)
        added = {
            "rank": np.arange(1, len(rows) + 1),
            "row": rows + 1,
            **run.scores(kept.added["level"][order]),
            "reasons": texts,
            **run.errors(batch),
        }
        result = Result(batch, rows, added=added, counts=kept.counts)
        spans = []
        if series := run.model.series:
            context = series.past.context(batch.values)
            seconds = context.seconds.tolist()
            spans = list(map(Span, context.group.astype(int).tolist(), seconds, seconds))
        overview = self._survey.finish()
        return Ranking(run, result, flagged=flagged, blamed=blamed, overview=overview, spans=spans)

    def _bar(self, batch: Batch) -> float:
        """A level that no row of the ranking lies above; rows proved to do so need no exact sum."""
        run, depth = self._run, self._depth
        if not depth.top:
            return np.inf
        held = [part.result.added["level"] for part in self._waiting]
        if sum(map(len, held)) < depth.top and batch.height > _FEWEST_TO_BOUND:
            some = batch.take(np.arange(0, batch.height, _FIRST_LOOK_STEP))
            held.append(run.levels(some, self._bar(some)))
        levels = np.sort(np.concatenate([np.zeros(0), *held]))  # a bad row's NaN comes last
        if np.count_nonzero(~np.isnan(levels)) < depth.top:
            return np.inf
        bar = float(levels[depth.top - 1])
        bar += _TIE * (1 + abs(bar))
        return max(bar, run.cut.alarm) if depth.count_flagged else bar

    def _worst(self, levels: Floats) -> Indices:
        top = self._depth.top
        return np.sort(_worst_first(levels)[:top]) if top else np.arange(len(levels))


def shortlists(run: Run, depth: Depth, tables: Iterable[Table]) -> list[Shortlist]:
    """The work for `Source.map`."""
    worst = Worst(run, depth)
    for batch in run.batches(tables):
        worst.feed(batch)
    return [worst.shortlist()]


def _worst_first(levels: Floats) -> Indices:
    """Bad rows lead, and rows that tie keep the input's order."""
    fraction, exponent = np.frexp(np.where(np.isnan(levels), -np.inf, levels))
    return np.argsort(np.ldexp(np.round(fraction, _TIE_DIGITS), exponent), kind="stable")
