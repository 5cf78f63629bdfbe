"""Learn the habits of some tracks from their training cells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.features.series.cycles import Cycles, fit_cycles
from ocsvm_cli.features.series.habits import PREDICTORS, Habits, Memory
from ocsvm_cli.features.series.routine import allowing, fit_routine
from ocsvm_cli.features.series.shapes import Shape, find_periods, fit_shape
from ocsvm_cli.features.series.signals import Findings, Signals
from ocsvm_cli.features.series.tracks import Tracks, row_quantiles
from ocsvm_cli.table.clock_fields import DAY

FEWEST_CELLS = 20  # for a track to have habits of its own
_RARE = 0.99
# A counter rises at least this often, and this many times for each time that it falls.
_FEWEST_RISES, _RISES_FOR_A_FALL = 5, 20
# A track creeps if the medians of its eighths vary by over this share of what its cells do.
_CREEP_PARTS, _CREEP_SHARE = 8, 0.6
_FORECAST_CELLS = 4000  # of each track, to fit its forecast on
_RIDGE = 10.0  # in squared misses: a prior of about 0.3 on each weight
# No span is narrower than this share of the track's standard deviation, or of its smallest step.
_LEAST_OF_SPREAD, _LEAST_OF_STEP = 0.01, 0.3
# A track whose values repeat less often than this has its two longest runs put down to faults.
_RARELY_REPEATS = 0.1
_FEWEST_CHANGES = 20
_RARE_STEP = 1.0
_LONGEST_TAIL = 4.0
_FEWEST_SPELLS, _SHORT_SPELL, _SPELL = 5, 100, 700
_PEAK_OVER_RARE = 2.0
_WHOLE_OVER_SPELL = 1.5
_GROWTH_SHARE = 0.5


class Learnt(NamedTuple):
    cycles: Cycles
    shapes: dict[int, Shape]  # by place among the tracks
    findings: Findings
    departure: Floats


def find_paces(tracks: Tracks, seconds: Floats) -> Floats:
    """The median step between different times; 0 for a track that has only one time."""
    steps = _steps(tracks, seconds)
    (pace,) = tracks.quantiles(np.where(steps > 0, steps, np.nan), 0.5)
    return np.asarray(pace)


def find_counters(tracks: Tracks, values: Floats, seconds: Floats) -> Mask:
    steps = np.where(_steps(tracks, seconds) > 0, _steps(tracks, values), 0.0)
    rises, falls = tracks.sums(steps > 0), tracks.sums(steps < 0)
    counters: Mask = (rises >= np.maximum(_FEWEST_RISES, _RISES_FOR_A_FALL * falls)) & (
        tracks.sums(values < 0) == 0
    )
    return counters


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
    if wall is not None:
        cycles, expected = fit_cycles(tracks, values - usual, wall=wall, pace=habits.pace)
        usual = usual + expected
    signals = Signals(tracks, values, usual=usual, seconds=seconds, habits=habits, memory=memory)
    habits.creeping[:] = _creeps(tracks, signals.departure)
    least = _least_span(tracks, values, habits.centre)
    _learn_forecast(tracks, signals, habits=habits, least=least)
    habits.band[:] = (
        _rare(tracks, np.abs(signals.departure - signals.base) / signals.spread)[0] + least
    )
    least /= habits.error
    (habits.noise_usual[:],) = tracks.quantiles(signals.noise, 0.5)
    habits.noise_span[:] = _rare(tracks, signals.noise - tracks.each(habits.noise_usual))[1].clip(0.0) + least
    habits.shift_usual[:] = tracks.quantiles(signals.drift, 0.5)[0] * habits.creeping
    drift = np.abs(signals.drift - tracks.each(habits.shift_usual))
    habits.shift_span[:] = _rare(tracks, drift)[1] + least
    habits.error_band[:] = _rare(tracks, signals.miss)[0] + least
    habits.stuck_after[:] = np.where(
        habits.direction, np.inf, _stuck_after(tracks, signals.repeats)
    )

    findings, shapes = signals.findings(), {}
    if wall is not None:
        habits.routine[:], allowance = fit_routine(tracks, findings, wall)
        findings = allowing(findings, allowance)
    periods = find_periods(tracks.padded(signals.departure)) * (habits.direction == 0)
    periods[(cycles.kind > 0) & (periods * habits.pace > DAY / 3)] = 0  # left over from the cycle
    for place in np.flatnonzero(periods).tolist():
        cells = slice(tracks.starts[place], tracks.starts[place] + tracks.lengths[place])
        shapes[place], oddness = fit_shape(
            signals.departure[cells], int(periods[place]), most=most_windows, rare=_RARE
        )
        findings.shape[cells][-len(oddness) :] = oddness
    return Learnt(cycles, shapes, findings=findings, departure=signals.departure)


def _steps(tracks: Tracks, values: Floats) -> Floats:
    steps: Floats = np.diff(values, prepend=np.nan)
    steps[tracks.starts] = np.nan
    return steps


def _rare(tracks: Tracks, sizes: Floats) -> tuple[Floats, Floats]:
    """The size that one cell in a hundred reaches, and one that allows for a heavy tail too.

    Both are medians over spells of the track, so a fault in training widens neither.
    """
    shortest = int(tracks.lengths.min())
    if shortest < _FEWEST_SPELLS * _SHORT_SPELL:
        middle, high, rare = tracks.quantiles(sizes, 0.5, 0.9, _RARE)
        most = np.where(high > middle, middle + _LONGEST_TAIL * (high - middle), np.inf)
        return np.minimum(rare, most), np.minimum(rare, most)
    spells = _spells(tracks, sizes, max(_FEWEST_SPELLS, shortest // _SPELL))
    found = row_quantiles(spells.reshape(-1, spells.shape[2]), _RARE, 1.0)
    rare, peak = np.median(found.reshape(2, *spells.shape[:2]), axis=2)
    rare = tracks.quantiles(sizes, _RARE)[0].clip(max=_WHOLE_OVER_SPELL * rare)
    return rare, np.maximum(rare, peak / _PEAK_OVER_RARE)


def _spells(tracks: Tracks, values: Floats, count: int) -> Floats:
    """Tracks × `count` × cells. The cells of a shorter track are repeated to fill its spells."""
    places = np.arange(tracks.lengths.max() // count * count)
    cells = tracks.starts[:, None] + places * tracks.lengths[:, None] // len(places)
    return values[cells].reshape(len(cells), count, -1)


def _creeps(tracks: Tracks, departure: Floats) -> Mask:
    grid, lengths = _spells(tracks, departure, _CREEP_PARTS), tracks.lengths
    even = grid.reshape(len(grid), -1)
    (medians,) = row_quantiles(even.reshape(len(grid) * _CREEP_PARTS, -1), 0.5)
    low, high = row_quantiles(even, 1 - _RARE, _RARE)[:, :, None]
    chance = np.sqrt(1.6 * _CREEP_PARTS / lengths)  # how much the medians of noise would vary
    wander = medians.reshape(len(grid), -1).std(axis=1)
    creeps: Mask = wander > np.maximum(_CREEP_SHARE, 1.5 * chance) * even.clip(low, high).std(
        axis=1
    )
    return creeps


def _least_span(tracks: Tracks, values: Floats, centre: Floats) -> Floats:
    """A floor under a track's spans, for one that is smooth, coarse or constant."""
    steps = np.abs(_steps(tracks, values))
    moved = steps > 1e-9 * np.abs(values)
    finest = np.minimum.reduceat(np.where(moved, steps, np.inf), tracks.starts)
    low, high = tracks.quantiles(values, 0.0002, 0.9998)
    apart = values.clip(tracks.each(low), tracks.each(high)) - tracks.each(centre)
    least = _LEAST_OF_SPREAD * np.sqrt(tracks.sums(apart**2) / tracks.lengths)
    moves = tracks.sums(moved)
    share = np.minimum(_LEAST_OF_STEP, _RARE_STEP * np.sqrt(moves / tracks.lengths))
    least = np.maximum(least, share * np.where(moves > 2, finest, 0.0))
    return np.where(least > 1e-9 * np.abs(centre), least, 1e-4 * np.where(centre, abs(centre), 1.0))


def _learn_forecast(tracks: Tracks, signals: Signals, *, habits: Habits, least: Floats) -> None:
    """Least squares, reweighted so that the faults in training count for little."""
    count = min(_FORECAST_CELLS, int(tracks.lengths.max()))
    cells = tracks.starts[:, None] + np.arange(count) * tracks.lengths[:, None] // count
    scale = least[:, None]
    target = (signals.departure - signals.base)[cells] / scale
    inputs = np.stack([predictor[cells] for predictor in signals.predictors], axis=1)
    inputs[:, :-1] /= scale[:, None]
    # A wild value must neither be fitted nor, as a predictor of the next, flatten the weights.
    misses, sizes = np.abs(target), np.abs(inputs[:, :3]).max(axis=1)
    trust = np.minimum(1.0, 2 * (row_quantiles(sizes, 0.95).T + 1) / (sizes + 1e-300)) ** 2
    for _ in range(3):
        bar = row_quantiles(misses, 0.9).T + 0.01
        weighted = inputs * (trust / np.maximum(misses / bar, 1.0) ** 2)[:, None]
        normal = weighted @ inputs.transpose(0, 2, 1)
        ridge = _RIDGE * (bar[:, 0] / 1.64) ** 2 + 1e-9 * np.trace(normal, axis1=1, axis2=2)
        normal += ridge[:, None, None] * np.diag([1.0] * (PREDICTORS - 1) + [1e-9])
        weights = np.linalg.solve(normal, weighted @ target[:, :, None])
        misses = np.abs(target - (weights.transpose(0, 2, 1) @ inputs)[:, 0])
    habits.weights[:] = weights[:, :, 0].T
    habits.weights[-1] *= least
    misses = np.minimum(misses, row_quantiles(misses, _RARE).T)
    mean = misses.mean(axis=1) + 0.1
    habits.error[:] = mean * least
    rise = (signals.usual[cells] - habits.centre[:, None]) / scale
    apart = rise - rise.mean(axis=1, keepdims=True)
    slope = (apart * misses).sum(axis=1) / ((apart**2).sum(axis=1) + count)
    habits.growth[:] = _GROWTH_SHARE * slope / habits.error


def _stuck_after(tracks: Tracks, repeats: Floats) -> Floats:
    """Twice the longest run of equal values; never, for a track that seldom changes at all."""
    ends = np.diff(repeats, append=0.0) <= 0
    longest = np.sort(np.nan_to_num(tracks.padded(repeats * ends)), axis=1)[:, -3:]
    changes = tracks.sums(repeats == 0)
    rarely = changes > (1 - _RARELY_REPEATS) * tracks.lengths
    after = 2 * np.where(rarely, longest[:, 0], longest[:, -1]) + 4
    return np.where(changes >= _FEWEST_CHANGES, after, np.inf)
