"""From the cells of some tracks to their features, using only earlier cells.

Training and scoring share these steps. Each is worked out when it is first asked for, so training
can learn the habits that one step needs from the step before it.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.features.series.habits import Habits, Memory
from ocsvm_cli.features.series.tracks import Tracks

# The spans of the moving averages, in rows.
_FAST, _RECENT, _SLOW, _NOISE, _SWINGS = 3, 12, 1000, 4, 8
# After a gap of this many paces, the last few values say nothing about the next.
LONG_GAP = 30
# A counter's rate is taken over a step of between this many paces.
_RATE_STEPS = (0.25, 5.0)
_HOUR = 3600.0
# A track with no habits is not judged until it has had this many cells.
_WARM_UP = 10
# Misses of over this many usual ones are compressed, so that a wild value is soon forgotten.
_MISS_KNEE = 100.0
_MOST_STUCK = 5.0
# A track has moved when its recent mean is this many bands from what is usual.
_MOVED = 2.0
# The last few values count as at most this many times as far off as the latest is.
_REACH = 2.0
# A miss raises the long mean of the misses as if it were at most this many usual ones.
_MOST_MISSES = 5.0
_FARTHEST = 1e6  # bands; a wilder value would take too long to fade from the means
LARGEST = 1e100  # values are held to this, so that their squares can be added up


class Findings(NamedTuple):
    """By cell. The first four are the features: 0 is usual, and 1 is about one row in a hundred."""

    noise: Floats  # the recent misses of the forecast
    shift: Floats  # the last few values, against both training and the last thousand or so
    stuck: Floats
    shape: Floats
    measured: Floats  # the value, or a counter's rise for each unit of time
    expected: Floats
    band: Floats  # about 99% of normal values are within this of `expected`
    forecast: Floats  # NaN unless it missed by far
    swings: Floats  # the share of recent cells that jumped
    repeats: Floats  # how many equal values came just before


def rates(
    tracks: Tracks, values: Floats, *, seconds: Floats, habits: Habits, memory: Memory
) -> Floats:
    """The values, with each counter as its rate; NaN where it has none, as at a restart."""
    if not habits.counter.any():
        return values
    before = tracks.previous(values, memory["reading"])
    step = seconds - tracks.previous(seconds, memory["read_at"])
    pace, rise = tracks.each(habits.pace), values - before
    # A late row has a negative step and a negative rise, and so its true rate.
    restarted = (rise * step < 0) & (
        (step < 0) | (values < before / 2) | (values < 3 * step * tracks.each(habits.centre))
    )
    summer_time = np.abs(step - pace - _HOUR) < np.minimum(pace, _HOUR) / 2
    timely = (np.abs(step) >= _RATE_STEPS[0] * pace) & (np.abs(step) <= _RATE_STEPS[1] * pace)
    rate = rise / np.where(timely & ~restarted & ~(summer_time & (pace <= _HOUR)), step, np.nan)
    return np.where(tracks.each(habits.counter), rate.clip(-LARGEST, LARGEST), values)


class Signals:
    """`habits` has an entry for each of `tracks`. Each step that is taken updates `memory`."""

    def __init__(
        self,
        tracks: Tracks,
        values: Floats,
        *,
        usual: Floats,
        seconds: Floats,
        habits: Habits,
        memory: Memory,
    ) -> None:
        farthest = tracks.each(np.where(habits.known, _FARTHEST * habits.band, np.inf))
        self.values, self.usual = values, usual
        self.departure = (values - usual).clip(-farthest, farthest)
        self._each, self._habits, self._memory = tracks.each, habits, memory
        step = seconds - tracks.previous(seconds, memory["time"])
        gap = LONG_GAP * tracks.each(habits.pace)
        # What is remembered for long survives a gap, but not a return to an earlier time.
        anew = ~(step >= -gap)
        self.breaks: Mask = anew | (step > gap)
        self._far = Tracks(tracks.track, anew)
        self._near = Tracks(tracks.track, self.breaks) if (step > gap).any() else self._far

    @cached_property
    def repeats(self) -> Floats:
        changed = self.values != self._near.previous(self.values, self._memory["value"])
        return self._near.count(changed, self._memory["repeats"])

    @cached_property
    def base(self) -> Floats:
        """The departure that counts as none: 0, or the recent mean of a track that creeps."""
        return np.where(self._creeping, self._recent, 0.0)

    @cached_property
    def predictors(self) -> list[Floats]:
        """From these, the departure less its `base` is forecast."""
        return [
            *(past - self.base for past in (*self._lags, self._fast[0], self._recent)),
            np.where(self._creeping, 0.0, self._slow),
            self.usual - self._near.previous(self.usual, self._memory["usual"], self.usual),
            np.ones(len(self.values)),
        ]

    @cached_property
    def error(self) -> Floats:
        error: Floats = self.departure - self.base
        for weights, predictor in zip(self._habits.weights, self.predictors, strict=True):
            error -= self._each(weights) * predictor
        return error

    @cached_property
    def spread(self) -> Floats:
        """How much wider than on average the misses are at this point of the cycle."""
        rise = self.usual - self._each(self._habits.centre)
        spread: Floats = (1 + self._each(self._habits.growth) * rise).clip(0.5, 3.0)
        return spread

    @cached_property
    def miss(self) -> Floats:
        """The part of the error that counts against the cell, in units of the usual miss."""
        habits, each, departure = self._habits, self._each, self.departure
        miss, size, band = (
            np.abs(self.error),
            np.abs(departure - self.base),
            each(habits.band) * self.spread,
        )
        # After a spike or a shift, the forecast is off. To come back to normal is no fault,
        was_off = np.abs(departure - self.base - self.error) > band
        miss = np.where(was_off & (size < band), np.minimum(miss, size), miss)
        # and to stay where the track has moved to is a matter for `shift` alone.
        moved = np.abs(self._recent) > _MOVED * band
        miss = np.where(moved, np.minimum(miss, np.abs(departure - self._recent)), miss)
        if habits.direction.any():
            way = each(habits.direction)
            miss[(way * self.error < 0) | (way * (departure - self.base) < 0)] = 0.0
        return np.asarray(miss / self._unit)

    @cached_property
    def noise(self) -> Floats:
        compressed = _MISS_KNEE * np.arcsinh(self.miss / _MISS_KNEE)
        return self._near.average(compressed, _NOISE, memory=self._memory["noise"], fresh=1.0)[1]

    @cached_property
    def drift(self) -> Floats:
        """How far the last few values are from their base, in units of the usual miss."""
        reach = _REACH * np.abs(self.departure - self.base) + self._unit
        return np.asarray((self._fast[1] - self.base).clip(-reach, reach) / self._unit)

    def findings(self) -> Findings:
        """`shape` is left at 0."""
        habits, each = self._habits, self._each
        noise = np.maximum(self.noise - each(habits.noise_usual), 0.0) / each(habits.noise_span)
        # Anything between the trained level and the lasting one is normal.
        lasting = np.where(self._creeping, 0.0, self._slow) / self._unit
        shift = self.drift - each(habits.shift_usual)
        shift -= shift.clip(np.minimum(lasting, 0.0), np.maximum(lasting, 0.0))
        shift /= each(habits.shift_span)
        stuck = (2 * self.repeats / each(habits.stuck_after) - 1).clip(0.0, _MOST_STUCK)
        if habits.direction.any():
            shift[each(habits.direction) * shift < 0] = 0.0
        error_band = each(habits.error_band)
        missed = self.miss > error_band
        jumped = missed & (np.abs(self.departure - self._lags[0]) > error_band * self._unit)
        band = each(habits.band) * self.spread
        if not habits.known.all():
            known = each(habits.known)
            band = np.where(known, band, error_band * self._unit)
            trust = np.where(known, 1.0, (1 - _WARM_UP / (self._age + 1)).clip(0.0))
            noise, shift = noise * trust, shift * trust
        return Findings(
            noise=noise,
            shift=shift,
            stuck=stuck,
            shape=np.zeros(len(noise)),
            measured=self.values,
            expected=self.usual + self.base + each(habits.shift_usual * habits.error),
            band=band,
            forecast=np.where(missed, self.usual + self.departure - self.error, np.nan),
            swings=self._near.average(1.0 * jumped, _SWINGS, memory=self._memory["swings"])[1],
            repeats=self.repeats,
        )

    @cached_property
    def _creeping(self) -> Mask:
        return self._each(self._habits.creeping)

    @cached_property
    def _age(self) -> Floats:
        return self._far.count(np.zeros(len(self.values), dtype=bool), self._memory["age"])

    @cached_property
    def _lags(self) -> list[Floats]:
        lags = [self.departure]
        for name in ("lag_1", "lag_2", "lag_3"):
            lags.append(self._near.previous(lags[-1], self._memory[name], self.departure))
        return lags[1:]

    @cached_property
    def _despiked(self) -> Floats:
        """The median of the last three departures, so that one wild value moves no long mean."""
        one, two, _ = self._lags
        return self.departure.clip(np.minimum(one, two), np.maximum(one, two))

    @cached_property
    def _fast(self) -> tuple[Floats, Floats]:
        fresh = np.where(self._creeping, self.departure, 0.0)
        return self._near.average(self.departure, _FAST, memory=self._memory["fast"], fresh=fresh)

    @cached_property
    def _recent(self) -> Floats:
        memory = self._memory["recent"]
        return self._near.average(self._despiked, _RECENT, memory=memory, fresh=self.departure)[0]

    @cached_property
    def _slow(self) -> Floats:
        return self._far.average(self._despiked, _SLOW, memory=self._memory["slow"])[0]

    @cached_property
    def _unit(self) -> Floats:
        """The miss to expect. It follows, by half, a track that has become noisier for good."""
        known, trained = self._each(self._habits.known), self._each(self._habits.error)
        misses = np.minimum(
            np.abs(self.error) / self.spread, np.where(known, _MOST_MISSES * trained, np.inf)
        )
        memory, fresh = self._memory["misses"], trained * known
        lately = self._far.average(misses, _SLOW, memory=memory, fresh=fresh)[0]
        unit: Floats = trained * np.sqrt(np.maximum(lately / trained, 1.0)) * self.spread
        if known.all():
            return unit
        weight = 1 - (1 - 1 / _SLOW) ** np.maximum(self._age, 1.0)
        return np.where(known, unit, np.maximum(lately / weight, trained))
