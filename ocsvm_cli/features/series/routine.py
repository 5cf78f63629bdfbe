"""Allow for upsets that come at about the same time on most days, such as a nightly job.

A cycle cannot learn them, since their size and their minute differ from day to day.
"""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.series.cycles import medians_over_days
from ocsvm_cli.features.series.habits import HALF_HOURS
from ocsvm_cli.features.series.signals import Findings
from ocsvm_cli.features.series.tracks import Tracks
from ocsvm_cli.table.clock_fields import DAY

_FEWEST_DAYS, _MOST_DAYS = 4, 56
# What recurs daily within half an hour either way is scaled down to a finding of this size.
_ROUTINE_SIZE = 0.5


def half_hour(wall: Floats) -> Indices:
    """Counted from 1970."""
    return np.floor(wall * (HALF_HOURS / DAY)).astype(np.intp)


def fit_routine(tracks: Tracks, found: Findings, wall: Floats) -> tuple[Floats, Floats]:
    """The allowance by half hour and track, and each cell's as the other days give it."""
    slot = half_hour(wall)
    first, last = (
        end.reduceat(slot, tracks.starts) // HALF_HOURS for end in (np.minimum, np.maximum)
    )
    # With fewer cells than half hours, a cell has no neighbours that the cycle does not know.
    fit = (last - first >= _FEWEST_DAYS) & (tracks.lengths > _FEWEST_DAYS * HALF_HOURS)
    routine, by_cell = np.ones((len(fit), HALF_HOURS)), np.ones(len(wall))
    if not fit.any():
        return routine.T, by_cell
    days = min(int((last - first)[fit].max()) + 1, _MOST_DAYS)
    place = slot - tracks.each((last + 1 - days) * HALF_HOURS)
    cells = np.flatnonzero(tracks.each(fit) & (place >= 0))
    place = (place + tracks.each(np.cumsum(fit) - 1) * days * HALF_HOURS)[cells]
    worst = np.full((int(fit.sum()), days * HALF_HOURS), -1.0)
    np.maximum.at(worst.reshape(-1), place, np.maximum(found.noise, np.abs(found.shift))[cells])
    near = np.max([worst, np.roll(worst, 1, axis=1), np.roll(worst, -1, axis=1)], axis=0)
    usual, others = medians_over_days(
        np.where(near < 0, np.nan, near).reshape(-1, days, HALF_HOURS)
    )
    routine[fit] = np.fmax(usual[:, 0] / _ROUTINE_SIZE, 1.0)
    by_cell = routine[tracks.each(np.arange(len(fit))), slot % HALF_HOURS]
    by_cell[cells] = np.fmax(others.reshape(-1)[place] / _ROUTINE_SIZE, 1.0)
    return routine.T, by_cell


def allowing(found: Findings, allowance: Floats) -> Findings:
    return found._replace(
        noise=found.noise / allowance, shift=found.shift / allowance, band=found.band * allowance
    )
