"""Learn the habits of some tracks from their training cells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.features.series.cycles import Cycles, fit_cycles
from ocsvm_cli.features.series.forecast import learn_forecast
from ocsvm_cli.features.series.habits import Habits, Memory
from ocsvm_cli.features.series.routine import allowing, fit_routine
from ocsvm_cli.features.series.shapes import Shape, find_periods, fit_shape
from ocsvm_cli.features.series.signals import Findings, Signals
from ocsvm_cli.features.series.spans import RARE, creeps, least_span, reach, stuck_after, trend
from ocsvm_cli.features.series.tracks import Tracks
from ocsvm_cli.table.clock_fields import DAY

FEWEST_CELLS = 20  # for a track to have habits of its own
# A counter rises at least this often, and this many times for each time that it falls.
_FEWEST_RISES, _RISES_FOR_A_FALL = 5, 20
_FIRST_BAND = 100.0  # in least spans: about a standard deviation, until the band is learnt


class Learnt(NamedTuple):
    cycles: Cycles
    shapes: dict[int, Shape]  # by place among the tracks
    findings: Findings
    departure: Floats


def find_paces(tracks: Tracks, seconds: Floats) -> Floats:
    """The median step between different times; 0 for a track that has only one time."""
    steps = tracks.steps(seconds)
    (pace,) = tracks.quantiles(np.where(steps > 0, steps, np.nan), 0.5)
    return np.asarray(pace)


def find_counters(tracks: Tracks, values: Floats, seconds: Floats) -> Mask:
    steps = np.where(tracks.steps(seconds) > 0, tracks.steps(values), 0.0)
    rises, falls = tracks.sums(steps > 0), tracks.sums(steps < 0)
    rising = rises >= np.maximum(_FEWEST_RISES, _RISES_FOR_A_FALL * falls)
    return np.asarray(rising & (tracks.sums(values < 0) == 0))


def learn(
    tracks: Tracks,
    values: Floats,
    *,
    seconds: Floats,
    wall: Floats | None,
    habits: Habits,
    memory: Memory,
    most_windows: int,
) -> Learnt:
    """Fill in `habits`, which has each track's pace and direction. `wall` is None for a counter."""
    habits.known[:] = True
    (habits.centre[:],) = tracks.quantiles(values, 0.5)
    usual, cycles = tracks.each(habits.centre), Cycles.flat(len(tracks.ids))
    line = trend(tracks, values)  # it would pass for a cycle with a step at midnight
    if wall is not None:
        cycles, expected = fit_cycles(tracks, values - usual - line, wall=wall, pace=habits.pace)
        usual = usual + expected
    least = least_span(tracks, values, centre=habits.centre, line=line)
    habits.band[:] = _FIRST_BAND * least
    signals = Signals(tracks, values, usual=usual, seconds=seconds, habits=habits, memory=memory)
    _learn_sizes(tracks, signals, habits=habits, least=least)
    findings, shapes = signals.findings(), {}
    if wall is not None:
        habits.routine[:], allowance = fit_routine(tracks, findings, wall)
        findings = allowing(findings, allowance)
    periods = find_periods(tracks.padded(signals.departure)) * (habits.direction == 0)
    periods[(cycles.kind > 0) & (periods * habits.pace > DAY / 3)] = 0  # left over from the cycle
    for place in np.flatnonzero(periods).tolist():
        cells = slice(tracks.starts[place], tracks.starts[place] + tracks.lengths[place])
        shapes[place], oddness = fit_shape(
            signals.departure[cells], int(periods[place]), most=most_windows, rare=RARE
        )
        findings.shape[cells][-len(oddness) :] = oddness
    return Learnt(cycles, shapes, findings=findings, departure=signals.departure)


def _learn_sizes(tracks: Tracks, signals: Signals, *, habits: Habits, least: Floats) -> None:
    """The order matters: each signal is worked out from the habits that are learnt before it."""
    habits.creeping[:] = creeps(tracks, signals.departure)
    learn_forecast(tracks, signals, habits=habits, least=least)
    apart = np.abs(signals.departure - signals.base) / signals.spread
    habits.band[:] = reach(tracks, apart).rare + least
    least /= habits.error
    (habits.noise_usual[:],) = tracks.quantiles(signals.noise, 0.5)
    louder = signals.noise - tracks.each(habits.noise_usual)
    habits.noise_span[:] = reach(tracks, louder).span.clip(0.0) + least
    if habits.creeping.any():
        habits.shift_usual[:] = tracks.quantiles(signals.drift, 0.5)[0] * habits.creeping
    drift = np.abs(signals.drift - tracks.each(habits.shift_usual))
    habits.shift_span[:] = reach(tracks, drift).span + least
    for span in (habits.noise_span, habits.shift_span):
        span *= 1 + FEWEST_CELLS / tracks.lengths  # few cells understate what is rare
    habits.error_band[:] = reach(tracks, signals.miss).rare + least
    after = stuck_after(tracks, signals.repeats)
    habits.stuck_after[:] = np.where(habits.direction, np.inf, after)
