"""Say why a row of a series is odd: what was expected then, or how the column is behaving."""

from __future__ import annotations

import math
import time

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.reasons import MOST_REASONS, Reasons
from ocsvm_cli.detection.wording import how_often
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.series.cycles import DAILY
from ocsvm_cli.features.series.signals import Findings
from ocsvm_cli.table.cells import as_text, take
from ocsvm_cli.table.clock_fields import DAY
from ocsvm_cli.table.clocks import COUNTER

# What can be wrong with a cell. Where several hold, the later one says more.
UNSETTLED, LEANING, JUMPED, MISSHAPEN, OUTSIDE, NOISY, STUCK = range(7)
# A column with less of the worst one's blame than this is not named.
LEAST_SHARE = 0.2
_MANY_SWINGS = 0.33  # a spike is two jumps, which stay under this
_UNITS = (("d", DAY), ("h", 3600.0), ("min", 60.0), ("s", 1.0))
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def symptoms(found: Findings) -> Indices:
    """By column of numbers and row."""
    holds = {
        STUCK: found.stuck > 1,
        NOISY: (found.swings > _MANY_SWINGS) & (found.noise > 1),
        OUTSIDE: np.abs(found.measured - found.expected) > found.band * (1 + (found.shape > 1) / 2),
        MISSHAPEN: found.shape > 1,
        JUMPED: ~np.isnan(found.forecast),
        LEANING: np.abs(found.shift) > np.maximum(found.noise, 1),
    }
    return np.select(list(holds.values()), list(holds), UNSETTLED)


class SeriesExplainer:
    def __init__(self, model: Model) -> None:
        assert model.series is not None
        self._model, self._series = model, model.series
        self._numbers = {place: at for at, place in enumerate(model.series.past.numbers.tolist())}

    def blame(self, values: Floats) -> Floats:
        """Rows × used columns: the squared distance from the typical row that each column adds."""
        encoder = self._model.encoder
        squares = np.square(encoder.encode(values) - self._model.typical)
        return encoder.blame(values, squares)[:, : self._series.past.used]

    def reasons(self, batch: Batch, flagged: Mask) -> Reasons:
        """A text for each flagged row in which something is unusual."""
        texts, rows = [""] * batch.height, np.flatnonzero(flagged & ~batch.bad)
        some = batch.keep(rows)
        blamed = np.full((batch.height, MOST_REASONS), -1)
        found, blamed[rows] = self.texts(some, self.blame(some.values))
        for row, text in zip(rows.tolist(), found, strict=True):
            texts[row] = text
        return Reasons(texts, blamed)

    def texts(self, batch: Batch, blame: Floats) -> Reasons:
        """For each row, the columns that have the most of `blame`."""
        worst = np.argsort(-blame, axis=1, kind="stable")[:, :MOST_REASONS]
        top = np.take_along_axis(blame, worst, axis=1)
        named = (top >= LEAST_SHARE * top[:, :1]) & (top > 0)
        places = self._model.schema.places(batch.table)
        phrases = np.full(worst.shape, "", dtype=object)
        for j in set(worst[named].tolist()):
            rows, slots = np.nonzero(named & (worst == j))
            cells = as_text(take(batch.table.columns[places[j]], rows)).to_pylist()
            name, words = (
                self._model.schema.used[j].name,
                self._column(j, cells, batch.values[:, rows]),
            )
            phrases[rows, slots] = [word and f"{name} {word}" for word in words]
        blamed = np.full((len(worst), MOST_REASONS), -1)
        told = np.argsort(phrases == "", axis=1, kind="stable")
        blamed[:, : worst.shape[1]] = np.take_along_axis(
            np.where(phrases == "", -1, worst), told, 1
        )
        return Reasons(["; ".join(filter(None, row)) for row in phrases.tolist()], blamed)

    def _column(self, place: int, cells: list[str], values: Floats) -> list[str]:
        """The words that follow one used column's name, for each of these rows."""
        profile, at, own = self._model.profile, self._numbers.get(place), values[place]
        if at is None:
            pairs = zip(cells, profile.shares[place][own.astype(np.intp)], strict=True)
            return [f"{cell.strip()[:60] or 'blank'} ({how_often(share)})" for cell, share in pairs]
        context = self._series.past.context(values)
        kinds, found = symptoms(Findings(*context.cells[:, at])), context.cells[:, at].T.tolist()
        tracks = self._series.tracks(context.group.astype(np.intp), at)
        return [
            f"blank ({how_often(profile.blank_share[at])})"
            if math.isnan(own[row])
            else self._words(
                cell.strip(), found[row], kind=kinds[row], track=tracks[row], wall=context.wall[row]
            )
            for row, cell in enumerate(cells)
        ]

    def _words(self, cell: str, found: list[float], *, kind: int, track: int, wall: float) -> str:
        """Empty if nothing is unusual about the cell. `found` has its `Findings`."""
        series, habits = self._series, self._series.habits
        noise, shift, _, _, measured, expected, band, forecast, _, repeats = found
        if math.isnan(measured) or (kind == UNSETTLED and noise < 1):
            return ""
        factor, unit = 1.0, ""
        if habits.counter[track]:
            unit, factor = self.rate_unit(float(habits.pace[track]), expected)

        def figure(value: float, fineness: float = band) -> str:
            return _rounded(value * factor, fineness * factor) + unit

        if unit or len(cell) > 10:
            cell = "+" * (bool(unit) and measured >= 0) + figure(measured, band / 3)
        usual = f"about {figure(expected)}{self._when(track, wall)}"
        if kind == STUCK:
            return f"{cell} (stuck for {repeats + 1:.0f} rows{f', {usual}' * bool(unit)})"
        if kind == NOISY:
            times = 1 + noise * habits.noise_span[track] / max(habits.noise_usual[track], 0.5)
            return f"{cell} ({_rounded(times, times)} times as noisy as usual, {usual})"
        if kind == MISSHAPEN:
            return f"{cell} (an unusual shape over the last {series.shapes[track].length} rows)"
        if kind == JUMPED:
            return (
                f"{cell} (about {figure(forecast, abs(measured - forecast))} after the rows before)"
            )
        if kind == LEANING:
            return f"{cell} ({'high' if shift > 0 else 'low'} over the last few rows, {usual})"
        return f"{cell} ({usual if kind == OUTSIDE else 'unsteady over the last few rows'})"

    def _when(self, track: int, wall: float) -> str:
        series = self._series
        kind, moment = series.cycles.kind[track], time.gmtime(wall % (7 * DAY))
        if not kind:
            return " lately" if series.habits.creeping[track] else ""
        hour = time.strftime(" at %H:%M", moment) if series.cycles.slots[track] > 1 else ""
        return hour + (f" on a {_WEEKDAYS[moment.tm_wday]}" if kind > DAILY else "")

    def rate_unit(self, pace: float, rate: float) -> tuple[str, float]:
        """The shortest unit of time in which the usual rise is a few, but no longer than a day."""
        if self._series.clock.kind == COUNTER:
            return "/step", 1.0
        fits = [unit for unit in _UNITS if unit[1] * rate >= 5 and 60 * unit[1] > pace]
        name, seconds = fits[-1] if fits else next((u for u in _UNITS if u[1] <= pace), _UNITS[-1])
        return f"/{name}", seconds


def duration(length: float, kind: str) -> str:
    """A length of time on a clock of this kind, such as "15 min"."""
    if kind == COUNTER:
        return f"{length:,.6g}"
    name, seconds = next((u for u in _UNITS if length >= 2 * u[1] or length == u[1]), _UNITS[-1])
    return f"{length / seconds:.3g} {name}"


def _rounded(value: float, fineness: float) -> str:
    """To a quarter of `fineness` or finer, but with no fewer digits than stand before the point."""
    decimals = max(0, math.ceil(-math.log10(max(fineness, 1e-300) / 4)))
    return f"{round(value, decimals) + 0.0:.12g}"
