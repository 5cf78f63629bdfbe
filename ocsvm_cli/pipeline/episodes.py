"""Decide which flagged rows are one problem.

An *episode* is an incident that is still going on. It owns the columns that it began with, and
lasts while they stay odd. Other columns begin another episode, and so does a jump in its own
once they have settled at their new level.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from ocsvm_cli.detection.series_reasons import JUMPED, LEAST_SHARE, UNSETTLED
from ocsvm_cli.pipeline.incident import Moment

# An episode goes on while its columns have this share of the oddness that would begin one.
LASTING_SHARE = 0.3
# Columns that turn odd within this share of the calm that would end an episode join it.
_JOINING = 0.5
# In the units of `Findings`: a column has settled under the first, and jumps over the second.
_SETTLED, _JUMP = 1.0, 3.0
_RISE_ROWS = 3  # that a jump may take


class OddRow(NamedTuple):
    """A row that is flagged, or nearly. Its oddness is how far its level is under the usual."""

    place: int  # in its batch
    number: int  # among its group's rows
    moment: Moment
    level: float
    oddness: float
    # These three are by used column.
    blame: list[float]  # on the scale of the oddness
    unrest: list[float]  # the greatest of its findings, but for `shift`
    symptoms: list[int]


@dataclass
class Episode:
    columns: list[int]
    # The numbers of some of its rows.
    first: int
    last: int
    stirred: int  # the first of the latest stretch in which its columns had not settled
    unsettled: int  # the last of that stretch
    # What is reported.
    start: Moment
    end: Moment
    rows: int = 0
    level: float = float("inf")
    reasons: str = ""
    blamed: tuple[int, ...] = ()  # the columns that they name
    written: bool = False
    echoes: int = 0  # flagged rows after `end`, which are odd only for the rows before them
    # Its reasons are those of the row with the most telling symptom, and then the most blame.
    telling: tuple[int, float] = (-1, 0.0)
    witness: OddRow | None = None  # that row, until its reasons have been worded

    @classmethod
    def begin(cls, columns: list[int], row: OddRow) -> Episode:
        at = row.number
        return cls(
            columns, first=at, last=at, stirred=at, unsettled=at, start=row.moment, end=row.moment
        )

    def jumps_anew(self, row: OddRow, gap: int) -> bool:
        """Call this once for each of its rows."""
        unrest = max(row.unrest[column] for column in self.columns)
        if unrest > _SETTLED:
            if row.number - self.unsettled > gap:
                self.stirred = row.number
            self.unsettled = row.number
        return unrest > _JUMP and self.first < self.stirred >= row.number - _RISE_ROWS

    def spreads(self, row: OddRow, others: list[int], *, own: float, gap: int) -> bool:
        """Whether the other columns' oddness is part of this problem, and not a new one.

        It is new if it comes suddenly, after the first few rows, and either outweighs the `own`
        blame of the open episodes or finds this one settled.
        """
        sudden = max((row.unrest[column] for column in others), default=0.0) > _JUMP
        stirring = row.number - self.unsettled <= gap // 3 and row.oddness < 2 * own
        return row.number - self.first <= _JOINING * gap or stirring or not sudden

    def add(self, row: OddRow) -> None:
        """A flagged row."""
        worst = max(self.columns, key=row.blame.__getitem__)
        telling = row.symptoms[worst], row.blame[worst]
        self.level, self.echoes = min(self.level, row.level), self.echoes + 1
        echo = telling[0] == UNSETTLED or telling[0] <= JUMPED < self.telling[0]
        if not (echo and self.rows):
            self.end, self.rows, self.echoes = row.moment, self.rows + self.echoes, 0
        if telling > self.telling:
            self.telling, self.witness = telling, row

    def save(self, names: list[str]) -> dict[str, Any]:
        """Only an episode that has been written is saved, so its report is not needed."""
        numbers = [self.first, self.last, self.stirred, self.unsettled]
        return {"columns": [names[column] for column in self.columns], "numbers": numbers}

    @classmethod
    def load(cls, saved: dict[str, Any], names: list[str]) -> Episode:
        first, last, stirred, unsettled = saved["numbers"]
        return cls(
            [names.index(name) for name in saved["columns"] if name in names],
            first=first,
            last=last,
            stirred=stirred,
            unsettled=unsettled,
            start=Moment(0.0, ""),
            end=Moment(0.0, ""),
            written=True,
        )


def follow(episodes: list[Episode], row: OddRow, *, cut: float, gap: int) -> list[Episode]:
    """Update one group's open `episodes` with its next odd row, and return those that ended.

    `cut` is the oddness that flags a row. An episode ends after `gap` rows without its oddness.
    """
    ended = [episode for episode in episodes if row.number - episode.last > gap]
    episodes[:] = [episode for episode in episodes if row.number - episode.last <= gap]
    flagged, free = row.oddness > cut, dict(enumerate(row.blame))
    owns = [sum(free.pop(column) for column in episode.columns) for episode in episodes]
    if flagged and episodes and episodes[-1].spreads(row, list(free), own=sum(owns), gap=gap):
        least = LEAST_SHARE * max(row.blame)
        joining = [column for column, blame in free.items() if blame >= least]
        episodes[-1].columns += joining
        owns[-1] += sum(free[column] for column in joining)
    elif free and row.oddness - sum(owns) > cut:
        least = LEAST_SHARE * max(free.values())
        episodes.append(Episode.begin([c for c, blame in free.items() if blame >= least], row))
        owns.append(float("inf"))
    for place, (episode, own) in enumerate(zip(episodes, owns, strict=True)):
        if own > LASTING_SHARE * cut:
            if episode.jumps_anew(row, gap) and flagged:
                ended.append(episode)
                episode = episodes[place] = Episode.begin(episode.columns, row)
            episode.last = row.number
            if flagged:
                episode.add(row)
    return ended
