"""How far each track usually strays, measured so that the faults in training count for little."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.features.series.tracks import Tracks, row_quantiles

RARE = 0.99
# A track is cut into spells of about this many cells, but no fewer or shorter than these.
_SPELL, _FEWEST_SPELLS, _SHORTEST_SPELL = 700, 5, 100
# A rare size is at most this many times that of the median spell,
_WHOLE_OVER_SPELL = 1.5
# or, with too few spells, this many times as far from the median as the ninth decile is.
_LONGEST_TAIL = 4.0
# A span is widened until the peak of the median spell is at most this many spans.
_PEAK_SPANS = 1.8
# No span is narrower than this share of the track's standard deviation, or of its finest step.
_LEAST_OF_SPREAD, _LEAST_OF_STEP = 0.01, 0.3
_LEAST_OF_CONSTANT = 1e-4
# A standard deviation of over this many times the range of the middle 80% is due to wild values.
_WILD_SPREAD = 5.0
# A track creeps if the medians of its eighths vary by over this share of what its cells do.
_CREEP_SPELLS, _CREEP_SHARE = 8, 0.6
_STEADY_SHARE = 0.85  # of those medians' variance, that a line must explain to be a trend
# A track whose values repeat less often than this has its two longest runs put down to faults.
_RARELY_REPEATS = 0.1
_FEWEST_CHANGES = 20


class Reach(NamedTuple):
    rare: Floats  # the size that one cell in a hundred has
    span: Floats  # the same, widened for a heavy tail


def reach(tracks: Tracks, sizes: Floats) -> Reach:
    middle, high, rare = tracks.quantiles(sizes, 0.5, 0.9, RARE)
    shortest = int(tracks.lengths.min())
    if shortest < _FEWEST_SPELLS * _SHORTEST_SPELL:
        most = np.where(high > middle, middle + _LONGEST_TAIL * (high - middle), np.inf)
        return Reach(np.minimum(rare, most), np.minimum(rare, most))
    spells = _spells(tracks, sizes, max(_FEWEST_SPELLS, shortest // _SPELL))
    found = row_quantiles(spells.reshape(-1, spells.shape[2]), RARE, 1.0)
    in_a_spell, peak = np.median(found.reshape(2, *spells.shape[:2]), axis=2)
    rare = np.minimum(rare, _WHOLE_OVER_SPELL * in_a_spell)
    return Reach(rare, np.maximum(rare, peak / _PEAK_SPANS))


def least_span(tracks: Tracks, values: Floats, *, centre: Floats, line: Floats) -> Floats:
    """A floor under a track's spans, for one that is smooth, coarse or constant."""
    steps = np.abs(tracks.steps(values))
    moved = steps > 1e-9 * np.abs(values)
    moves = tracks.sums(moved)
    finest = np.minimum.reduceat(np.where(moved, steps, np.inf), tracks.starts)
    # The more seldom a coarse track moves, the more one step means.
    share = np.minimum(_LEAST_OF_STEP, np.sqrt(moves / tracks.lengths))
    values = values - line
    low, tenth, ninth, high = tracks.quantiles(values, 0.0002, 0.1, 0.9, 0.9998)
    apart = values.clip(tracks.each(low), tracks.each(high)) - tracks.each(centre)
    spread = np.sqrt(tracks.sums(np.square(apart)) / tracks.lengths)
    spread = np.where(ninth > tenth, np.minimum(spread, _WILD_SPREAD * (ninth - tenth)), spread)
    least = np.maximum(_LEAST_OF_SPREAD * spread, share * np.where(moves > 2, finest, 0.0))
    size = np.abs(centre)
    return np.where(least > 1e-9 * size, least, _LEAST_OF_CONSTANT * np.where(size, size, 1.0))


def creeps(tracks: Tracks, departure: Floats) -> Mask:
    cells = _spells(tracks, departure, _CREEP_SPELLS).reshape(len(tracks.ids), -1)
    (medians,) = row_quantiles(cells.reshape(len(cells) * _CREEP_SPELLS, -1), 0.5)
    low, high = row_quantiles(cells, 1 - RARE, RARE)[:, :, None]
    by_chance = np.sqrt(np.pi / 2 * _CREEP_SPELLS / tracks.lengths)  # for the medians of noise
    most = np.maximum(_CREEP_SHARE, 1.5 * by_chance) * cells.clip(low, high).std(axis=1)
    return np.asarray(medians.reshape(len(cells), -1).std(axis=1) > most)


def trend(tracks: Tracks, values: Floats) -> Floats:
    """By cell, about 0 in the middle: the line along which a track steadily moves, if it does."""
    spells = _spells(tracks, values, _CREEP_SPELLS)
    medians = row_quantiles(spells.reshape(-1, spells.shape[2]), 0.5).reshape(spells.shape[:2])
    medians -= medians.mean(axis=1, keepdims=True)
    places = (np.arange(_CREEP_SPELLS) + 0.5) / _CREEP_SPELLS - 0.5
    rise = medians @ places / (places @ places)
    steady = np.square(rise) * (places @ places) > _STEADY_SHARE * np.square(medians).sum(axis=1)
    along = tracks.position / tracks.each(tracks.lengths) - 0.5
    return np.asarray(tracks.each(rise * steady) * along)


def stuck_after(tracks: Tracks, repeats: Floats) -> Floats:
    """Over twice the longest run of equal values; never, for a track that seldom changes."""
    ends = np.diff(repeats, append=0.0) <= 0
    longest = np.sort(np.nan_to_num(tracks.padded(repeats * ends)), axis=1)[:, -3:]
    changes = tracks.sums(repeats == 0)
    rarely = changes > (1 - _RARELY_REPEATS) * tracks.lengths
    after = 2 * np.where(rarely, longest[:, 0], longest[:, -1]) + 4
    return np.where(changes >= _FEWEST_CHANGES, after, np.inf)


def _spells(tracks: Tracks, values: Floats, count: int) -> Floats:
    """Tracks × `count` × cells. The cells of a shorter track are repeated to fill its spells."""
    length = int(tracks.lengths.max()) // count * count
    if tracks.lengths.min() == tracks.lengths.max():
        return tracks.padded(values)[:, -length:].reshape(len(tracks.ids), count, -1)
    cells = tracks.starts[:, None] + np.arange(length) * tracks.lengths[:, None] // length
    return values.take(cells).reshape(len(cells), count, -1)
