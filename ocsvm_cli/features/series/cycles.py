"""What each track usually holds at each time of the day and of the week."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.series.tracks import Tracks, row_quantiles
from ocsvm_cli.table.clock_fields import DAY

NO_CYCLE, DAILY, WEEKENDS, WEEKLY = range(4)
# For each kind of cycle, the curve that each day from Monday to Sunday follows.
_CURVE_OF_DAY = np.array([[0] * 7, [0] * 7, [0] * 5 + [1] * 2, range(7)])
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday
_MOST_SLOTS = 1440
_FEWEST_DAYS = {DAILY: 1.9, WEEKENDS: 6.9, WEEKLY: 20.0}
# Only the latest weeks are learnt from: this many, or more if they hold under `_ENOUGH_SLOTS`.
_WEEKS, _ENOUGH_SLOTS = 8, 20_000
_SMOOTHINGS = (1, 3, 9, 27, 81)  # in slots; none is used that is over an eighth of a day
# A richer kind of cycle must cut the error on days that it has not seen to this share.
_WORTHWHILE = 0.96
# What it leaves may have this many times the values' squared steps. With more, it is only chance.
_MOST_JERKS = 3.0


class Cycles(NamedTuple):
    """By track, but for `curves`. A curve has a value for each of a day's equal slots."""

    kind: Indices
    slots: Indices
    phase: Floats  # seconds from midnight to the middle of the first slot
    first: Indices  # where the track's curves begin
    curves: Floats  # end to end, as departures from the track's centre

    @classmethod
    def flat(cls, count: int) -> Cycles:
        zeros = np.zeros(count, dtype=np.intp)
        return cls(zeros, zeros + 1, np.zeros(count), first=zeros.copy(), curves=np.zeros(1))

    def at(self, track: Indices, wall: Floats) -> Floats:
        kind = self.kind[track]
        if not kind.any():
            return np.zeros(len(track))
        slots = self.slots[track]
        first = self.first[track]

        def value(slot: Indices) -> Floats:
            day = slot // slots
            curve = _CURVE_OF_DAY.reshape(-1)[7 * kind + (day + _EPOCH_WEEKDAY) % 7]
            found: Floats = self.curves[first + (curve - day) * slots + slot]
            return found

        place = np.where(kind > 0, (wall - self.phase[track]) * slots / DAY, 0.0)
        below = np.floor(place)
        low, slot = value(below.astype(np.intp)), below.astype(np.intp) + 1
        return low + (value(slot) - low) * (place - below) if (place > below).any() else low

    def save(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "slots": self.slots,
            "phase": self.phase,
            "first": self.first,
            "curves": self.curves,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Cycles:
        return cls._make(saved[name] for name in ("kind", "slots", "phase", "first", "curves"))


def join_cycles(count: int, parts: Sequence[tuple[Indices, Cycles]]) -> Cycles:
    """The cycles of `count` tracks, from those of the tracks that each part lists."""
    whole, curves, end = Cycles.flat(count), [np.zeros(1)], 1
    for tracks, part in parts:
        whole.kind[tracks], whole.slots[tracks] = part.kind, part.slots
        whole.phase[tracks], whole.first[tracks] = part.phase, part.first + end
        curves.append(part.curves)
        end += len(part.curves)
    return whole._replace(curves=np.concatenate(curves))


def fit_cycles(
    tracks: Tracks, values: Floats, *, wall: Floats, pace: Floats
) -> tuple[Cycles, Floats]:
    """The cycles of centred `values`, and what they expect of each cell without its own day."""
    last = np.maximum.reduceat(wall, tracks.starts)
    days = (last - np.minimum.reduceat(wall, tracks.starts) + pace) / DAY
    slots = np.rint(np.minimum(DAY / pace, 4 * tracks.lengths / days)).clip(1, _MOST_SLOTS)
    weeks = np.minimum(np.ceil(days / 7) + 1, np.maximum(_WEEKS + 1, _ENOUGH_SLOTS // (7 * slots)))
    (phase,) = tracks.quantiles(wall % tracks.each(DAY / slots), 0.5)
    richest = sum(days >= fewest for fewest in _FEWEST_DAYS.values()) * (pace < 2 * DAY)
    slot = np.rint((wall - tracks.each(phase)) * tracks.each(slots / DAY))
    last_day = np.maximum.reduceat(slot, tracks.starts) // slots
    monday = last_day - (last_day + _EPOCH_WEEKDAY) % 7 - 7 * (weeks - 1)
    slot = (slot - tracks.each(monday * slots)).astype(np.intp)

    found, optimism = [], np.zeros(len(values))
    layouts = np.column_stack([slots, weeks, richest]).astype(np.intp)
    for layout in np.unique(layouts[layouts[:, 2] > 0], axis=0):
        alike = (layouts == layout).all(axis=1)
        shape = (int(alike.sum()), 7 * int(layout[1]), int(layout[0]))
        cells = np.flatnonzero(tracks.each(alike) & (slot >= 0))
        places = (tracks.each((np.cumsum(alike) - 1) * shape[1] * shape[2]) + slot)[cells]
        counts = np.bincount(places, minlength=np.prod(shape))
        means = np.bincount(places, values[cells], len(counts)) / np.where(counts, counts, np.nan)
        kind, week, unseen = _choose(means.reshape(shape), richest=int(layout[2]))
        optimism[cells] = (np.tile(week, (1, layout[1], 1)) - unseen).reshape(-1)[places]
        stored = np.diff(_CURVE_OF_DAY[kind], prepend=-1) > 0  # the first day of each curve
        counted = np.where(kind > 0, layout[0], 1)
        stored = stored[:, :, None] & (np.arange(shape[2]) < counted[:, None, None])
        sizes = stored.sum(axis=(1, 2))
        cycles = Cycles(kind, counted, phase[alike], np.cumsum(sizes) - sizes, week[stored])
        found.append((np.flatnonzero(alike), cycles))
    cycles = join_cycles(len(pace), found)
    return cycles, cycles.at(tracks.each(np.arange(len(pace))), wall) - optimism


def _choose(means: Floats, richest: int) -> tuple[Indices, Floats, Floats]:
    """For tracks × days × slots: the best kinds, their weeks, and each day as others predict it."""
    count, _, slots = means.shape
    filled = np.flatnonzero(~np.isnan(means).all(axis=(0, 2)))
    whole_unseen, means = np.zeros(means.shape), means[:, filled]
    cap = row_quantiles(np.abs(means).reshape(count, -1), 0.99)[0, :, None, None]
    blank = np.isnan(means)

    def error(guess: Floats) -> Floats:
        misses = np.minimum(np.abs(means - guess), cap)
        misses[blank] = 0.0
        total: Floats = misses.sum(axis=(1, 2))
        return total

    kind, week, unseen = (
        np.zeros(count, np.intp),
        np.zeros((count, 7, slots)),
        np.zeros(means.shape),
    )
    least, jerks = error(unseen), _jerks(means)
    rough_week, rough_unseen = week.copy(), unseen.copy()
    widths = [width for width in _SMOOTHINGS if width == 1 or 8 * width <= slots]
    for candidate in range(DAILY, richest + 1):
        curves = _CURVE_OF_DAY[candidate]
        for curve in range(curves.max() + 1):
            # Where these days say nothing, the simpler cycle stands.
            if (some := curves[filled % 7] == curve).any():
                median, others = medians_over_days(means[:, some])
                on = curves == curve
                rough_week[:, on] = np.where(np.isnan(median), rough_week[:, on], median)
                rough_unseen[:, some] = np.where(np.isnan(others), rough_unseen[:, some], others)
        least = least * _WORTHWHILE
        bar = least.copy()
        for width in widths:
            guess = _smooth(rough_unseen, width)
            better = (errors := error(guess)) < least
            better[better] = _jerks(means[better] - guess[better]) <= _MOST_JERKS * jerks[better]
            kind[better], least[better], unseen[better] = candidate, errors[better], guess[better]
            week[better] = _smooth(rough_week[better], width)
        least[least == bar] /= _WORTHWHILE
    whole_unseen[:, filled] = unseen
    return kind, week, whole_unseen


def _jerks(means: Floats) -> Floats:
    """For each track, the sum of the squared steps from slot to slot."""
    steps = np.diff(means.reshape(len(means), means.shape[1] * means.shape[2]), axis=1)
    steps[np.isnan(steps)] = 0.0
    return np.asarray(np.einsum("ij,ij->i", steps, steps))


def medians_over_days(means: Floats) -> tuple[Floats, Floats]:
    """Over the days (the middle axis): the median, and for each day that of the other days."""
    ordered = np.sort(means, axis=1)
    count = np.count_nonzero(~np.isnan(means), axis=1, keepdims=True)

    def ranked(rank: Indices) -> Floats:
        return np.take_along_axis(ordered, rank.clip(0, means.shape[1] - 1), axis=1)

    def without_own(rank: Indices) -> Floats:
        return np.where(ranked(rank) >= means, ranked(rank + 1), ranked(rank))

    median = (ranked((count - 1) // 2) + ranked(count // 2)) / 2
    others = (without_own(count // 2 - 1) + without_own((count - 1) // 2)) / 2
    return median, np.where(np.isnan(means), median, np.where(count > 1, others, np.nan))


def _smooth(curves: Floats, width: int) -> Floats:
    """The mean of `width` slots around each, going round midnight."""
    if width == 1:
        return curves
    half = width // 2
    sums = np.concatenate([curves[..., -half - 1 :], curves, curves[..., :half]], -1).cumsum(-1)
    smooth: Floats = (sums[..., width:] - sums[..., :-width]) / width
    return smooth
