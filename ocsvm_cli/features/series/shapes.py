"""For a track that repeats off the calendar: how far its last rows are from any before."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices

LONGEST_WINDOW = 300
_SHORTEST_WINDOW = 8
_POINTS = 16  # a window is averaged down to about this many
_LONGEST_SEARCH = 20_000  # of a track's first cells, for its period
_FEWEST_REPEATS = 5
_SHORTEST_PERIOD = 4  # the forecast's three lags cover any shorter one
# At a period, the autocorrelation must have risen by this much from its lowest, and by more than
# this many of its standard errors.
_LEAST_RISE, _LEAST_ERRORS = 0.25, 8.0
_BLOCK_ROWS = 128


class Shape(NamedTuple):
    period: int  # in rows
    windows: Floats  # a sample of those seen in training
    usual: float  # the median distance
    span: float  # from there to a rare distance

    @property
    def length(self) -> int:
        return window_length(self.period)

    def oddness(self, values: Floats) -> Floats:
        """For each window of `values` that is whole: 0 if it is usual, and 1 if it is rare."""
        found = _distances(_windows(values, self.length), self.windows)
        return np.maximum(found - self.usual, 0.0) / self.span

    def save(self) -> dict[str, Any]:
        return {
            "period": self.period,
            "windows": self.windows,
            "usual": self.usual,
            "span": self.span,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Shape:
        return cls._make(saved[name] for name in ("period", "windows", "usual", "span"))


def window_length(period: int) -> int:
    return min(max(period // 2, _SHORTEST_WINDOW), LONGEST_WINDOW)


def find_periods(grid: Floats) -> Indices:
    """The period of each row of `grid`, which may end in NaN; 0 if it has none."""
    grid = grid[:, :_LONGEST_SEARCH]
    counts = np.count_nonzero(~np.isnan(grid), axis=1)
    lags = grid.shape[1] // _FEWEST_REPEATS
    if lags < 4:
        return np.zeros(len(grid), dtype=np.intp)
    apart = np.nan_to_num(grid - np.nanmean(grid, axis=1, keepdims=True))
    size = 1 << (grid.shape[1] + lags).bit_length()
    power = np.abs(np.fft.rfft(apart, size)) ** 2
    power[:, : _FEWEST_REPEATS * size // (2 * grid.shape[1])] = 0.0  # drift is no period
    echo = np.fft.irfft(power)[:, :lags]
    echo /= echo[:, :1] + 1e-300
    rise = echo - np.minimum.accumulate(echo, axis=1)
    best = rise.max(axis=1)
    # Every multiple of the period is a peak too, so take the first that is nearly the best.
    peaks = (rise[:, :-1] >= 0.8 * best[:, None]) & (echo[:, :-1] >= echo[:, 1:])
    clear = best > np.maximum(_LEAST_RISE, _LEAST_ERRORS / np.sqrt(counts))
    period = peaks.argmax(axis=1)
    return np.where(
        clear & (period >= _SHORTEST_PERIOD) & (period * _FEWEST_REPEATS <= counts), period, 0
    )


def fit_shape(values: Floats, period: int, *, most: int, rare: float) -> tuple[Shape, Floats]:
    """Keeps `most` windows. Also gives each window's oddness without those that overlap it."""
    length = window_length(period)
    windows = _windows(values, length)
    kept = np.sort(np.random.default_rng(0).permutation(len(windows))[:most])
    found = _distances(windows, windows[kept], apart=(kept, length))
    usual, high = np.quantile(found, [0.5, rare]).tolist()
    span = high - usual + 0.01 * float(values.std()) + 1e-300
    return Shape(period, windows[kept], usual, span), np.maximum(found - usual, 0.0) / span


def _windows(values: Floats, length: int) -> Floats:
    """Each stretch of `length` values, averaged down, less its own mean."""
    step = max(1, length // _POINTS)
    means = np.convolve(values, np.full(step, 1 / step), "valid")
    views = np.lib.stride_tricks.sliding_window_view(means, length - step + 1)
    points = views[:, ::-step]
    centred: Floats = points - points.mean(axis=1, keepdims=True)
    return centred


def _distances(windows: Floats, known: Floats, apart: tuple[Indices, int] | None = None) -> Floats:
    """To the nearest of `known`. `apart` gives their places, and how far off they must lie."""
    halves = np.einsum("ij,ij->i", known, known) / 2
    nearest = np.empty(len(windows), dtype=np.intp)
    for start in range(0, len(windows), _BLOCK_ROWS):
        closeness = windows[start : start + _BLOCK_ROWS] @ known.T
        closeness -= halves
        if apart is not None:
            places, gap = apart
            near = slice(*np.searchsorted(places, [start - gap, start + _BLOCK_ROWS + gap]))
            rows = np.arange(start, start + len(closeness))[:, None]
            closeness[:, near][np.abs(rows - places[near]) < gap] = -np.inf
        nearest[start : start + _BLOCK_ROWS] = closeness.argmax(axis=1)
    distances: Floats = np.sqrt(np.square(windows - known[nearest]).mean(axis=1))
    return distances
