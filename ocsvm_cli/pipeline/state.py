"""All that a run with time remembers, and how `--state` carries it to the next run."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.saved import plain
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import GROUP, TIME
from ocsvm_cli.io.state_file import STATE_FORMAT, read_state, write_state
from ocsvm_cli.pipeline.incidents import Incidents
from ocsvm_cli.pipeline.seen import Seen
from ocsvm_cli.pipeline.timeline import Timeline
from ocsvm_cli.table.clocks import TIME_OF_DAY

# A stream with no end saves its state this often, and after each incident.
_CHECKPOINT_SECONDS = 10.0


class State:
    """It begins where the model's training ended, or else where the file at `path` left off."""

    def __init__(self, model: Model, alarm: float, path: str | None = None) -> None:
        self.paused: Callable[[], bool] = lambda: False  # whether the input is waiting for rows
        self.streaming = False  # whether each result is safely written before the next is made
        self.timeline = Timeline(model)
        self.incidents = Incidents(model, self.timeline.history, alarm)
        self._path, self._saved_at = path, time.monotonic()
        clock = self.timeline.history.series.clock
        # What makes a series the same one, whatever else a refit changes.
        self._identity = {
            "clock": clock.kind,
            "time": next(column.name for column in model.schema.columns if column.role == TIME),
            "by": [column.name for column in model.schema.columns if column.role == GROUP],
        }
        if path is not None:
            if clock.kind == TIME_OF_DAY:
                raise InputError("--state needs dates, to tell today's rows from yesterday's")
            self.timeline.seen = Seen()
            if (saved := read_state(path)) is not None:
                try:
                    self._restore(saved, self.timeline.seen)
                except InputError:
                    raise
                except (KeyError, TypeError, ValueError, IndexError, AttributeError):
                    raise STATE_FORMAT.damaged(path) from None

    def save(self) -> None:
        """Call this only when all that the run has given is safely written."""
        history, seen = self.timeline.history, self.timeline.seen
        if self._path is not None and seen is not None:
            content = {
                "series": self._identity,
                "groups": history.names,
                "history": history.save(),
                "seen": seen.save(),
                "incidents": self.incidents.save(),
            }
            write_state(self._path, plain(content))
            self._saved_at = time.monotonic()

    def checkpoint(self, now: bool = False) -> None:
        """Save during a pause in the input, if that is safe and has not been done for a while."""
        if self.streaming and (now or time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS):
            self.save()

    def _restore(self, saved: dict[str, Any], seen: Seen) -> None:
        if (was := saved["series"]) != self._identity:
            options = f"--time {was['time']}" + "".join(f" --by {name}" for name in was["by"])
            raise InputError(
                f"the state {self._path} is of another series ({options}); "
                "name another file, or delete it to start afresh"
            )
        history = self.timeline.history
        groups = history.numbers([tuple(name) for name in saved["groups"]])
        history.restore(saved["history"], groups)
        seen.restore(saved["seen"], groups, saved["history"]["columns"] == history.columns)
        self.incidents.restore(saved["incidents"], groups)
