"""A run that gives incidents in place of rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ocsvm_cli.detection.reasons import MOST_REASONS
from ocsvm_cli.features.batch import Batch, Counts
from ocsvm_cli.pipeline.incident import Incident, incident_result
from ocsvm_cli.pipeline.ranking import Depth, Ranking, Span
from ocsvm_cli.pipeline.result import Result
from ocsvm_cli.pipeline.run import Run
from ocsvm_cli.pipeline.state import State
from ocsvm_cli.pipeline.survey import Survey


class Watch:
    """Scores the batches that it is fed, and hands them on to the state's `Incidents`."""

    def __init__(self, run: Run, state: State) -> None:
        self._run, self._state = run, state

    def results(self, batches: Iterable[Batch]) -> Iterator[Result]:
        """Each incident when it ends, or when the input pauses or ends."""
        state, incidents = self._state, self._state.incidents
        for batch in batches:
            found, counts = self._feed(batch)
            if paused := state.paused():
                found += incidents.finish(ended=False)
            yield self._result(found, batch, counts)
            if paused:
                state.checkpoint(now=bool(found))
        yield self._result(incidents.finish(), batch, Counts())

    def ranked(self, batches: Iterable[Batch], depth: Depth) -> Ranking:
        """The worst incidents. Silences and bad rows lead."""
        found: list[Incident] = []
        counts, top, every = Counts(), depth.top, 0
        survey = Survey(self._run.model, repeats=False, evidence=depth.evidence)
        for batch in survey.passing(batches):
            more, counted = self._feed(batch)
            every += len(more)
            found, counts = _worst(found + more, top) if top else found + more, counts.plus(counted)
        more = self._state.incidents.finish()
        found = _worst(found + more, top)
        groups = self._state.timeline.history.numbers([one.group for one in found])
        blamed = [one.blamed or (-1,) * MOST_REASONS for one in found]
        return Ranking(
            self._run,
            self._result(found, batch, counts),
            flagged=np.ones(len(found), dtype=bool),
            blamed=np.array(blamed, dtype=np.intp).reshape(-1, MOST_REASONS),
            overview=survey.finish(),
            left_out=every + len(more) - len(found),
            spans=[
                Span(group, one.start.seconds, one.end.seconds)
                for group, one in zip(groups.tolist(), found, strict=True)
            ],
        )

    def _feed(self, batch: Batch) -> tuple[list[Incident], Counts]:
        run, incidents = self._run, self._state.incidents
        levels = run.levels(batch, incidents.bar)
        found = incidents.feed(batch, levels, np.flatnonzero(run.kept(batch)))
        return found, run.counts(batch, run.flagged(batch, levels))

    def _result(self, found: Sequence[Incident], batch: Batch, counts: Counts) -> Result:
        model = self._run.model
        p_values = model.calibration.p_values(np.array([incident.level for incident in found]))
        return incident_result(
            found, p_values=p_values, schema=model.schema, like=batch.table, counts=counts
        )


def _worst(incidents: list[Incident], top: int) -> list[Incident]:
    return sorted(incidents, key=lambda one: (one.level, one.start.seconds, one.group))[
        : top or None
    ]
