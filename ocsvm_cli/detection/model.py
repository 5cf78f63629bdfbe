"""Everything that `fit` learns, and the scores that follow from it. A model never changes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.calibration import Calibration
from ocsvm_cli.detection.copies import Copies
from ocsvm_cli.detection.group_levels import GroupLevels
from ocsvm_cli.detection.series_cuts import Tail
from ocsvm_cli.detection.settings import Settings, check_alarm_rate
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.block import Encoder
from ocsvm_cli.features.context import Context
from ocsvm_cli.features.profile import Profile
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.svm.machine import Machine, Own
from ocsvm_cli.svm.parameters import is_finite_real
from ocsvm_cli.svm.theory import Geometry
from ocsvm_cli.table.table import Table
from ocsvm_cli.threads import by_slices

if TYPE_CHECKING:
    from ocsvm_cli.features.series.series import Series

_TINY = float(np.finfo(float).tiny)


class DataFacts(NamedTuple):
    """About the training file."""

    rows: int  # the good ones
    rows_rejected: int
    title_lines: int
    missing_codes: tuple[float, ...]
    series_options: str = ""  # that would suit the file, if it is plainly a series


class FitFacts(NamedTuple):
    """About the fit, for people."""

    data: DataFacts
    ocsvm_version: str
    fitted_at: float
    sampled: bool
    nu: float
    tol: float
    converged: bool
    violation: float
    iterations: int
    gross_share: float  # of the rows, set aside as far from all others
    geometry: Geometry


class Cut(NamedTuple):
    """Two levels: where `score` is 0, and under which a row is flagged."""

    zero: float
    alarm: float


class Scores(NamedTuple):
    score: Floats
    log_ratio: Floats
    p_value: Floats


class Model(NamedTuple):
    """A row's *level* is log f for the Gaussian kernel and f for the others."""

    settings: Settings
    schema: Schema
    profile: Profile
    encoder: Encoder
    machine: Machine
    copies: Copies
    calibration: Calibration
    alarm_rate: float | None  # None for the paper's cut, at rho
    typical: Floats  # the mean of the training features
    facts: FitFacts
    context: Context
    relative_scores: bool  # `score` compares distances, and is not the kernel sum minus the cut
    group_levels: GroupLevels | None = None  # with --by
    series: Series | None = None  # these two come with --time
    tail: Tail | None = None

    def parse(self, table: Table) -> Batch:
        return self.context.add_to(Batch(table, *self.schema.read(table)), self.schema)

    def own(self, values: Floats) -> Own | None:
        """The terms of f to leave out, for rows that were trained on."""
        if self.alarm_rate is None or self.series:
            return None
        return self.copies.own(values[: self.context.identity(self.schema)])

    def levels(self, values: Floats, bar: float = np.inf, quick: bool = False) -> Floats:
        """Infinity for a row that a cheap bound proves to lie above `bar`.

        The others are exact, unless `quick` allows the error of `Machine.quick_levels`.
        """
        bounded = bar < np.inf and self.machine.kernel.gaussian
        if bounded and self.group_levels:
            bar = self.group_levels.highest_bar(bar)

        def of(rows: slice) -> Floats:
            features, own = self.encoder.encode(values[:, rows]), self.own(values[:, rows])
            if bounded:
                return self.machine.levels_below(features, own, bar)
            return (self.machine.quick_levels if quick else self.machine.levels)(features, own)

        levels = by_slices(of, values.shape[1], self.encoder.width)
        if not (bounded or np.isfinite(levels).all()):
            raise InputError(f"the {self.machine.kernel.name} kernel overflows on these values")
        if self.group_levels and self.encoder.lens:
            return self.group_levels.apply(levels, self.encoder.lens.group_codes(values))
        return levels

    def cut(self, alarm_rate: float | None = None, threshold: float | None = None) -> Cut:
        """The model's own cut, or one moved to an alarm rate or to a threshold on `score`."""
        check_alarm_rate(alarm_rate)
        if alarm_rate is not None and threshold is not None:
            raise InputError("give an alarm rate or a threshold, not both")
        rate = alarm_rate or self.alarm_rate
        zero = self.level_of(self.machine.rho) if rate is None else self.calibration.cut(rate)
        if self.tail and rate:
            zero = min(zero, self.tail.cut(rate, len(self.calibration.levels)))
        if threshold is None:
            return Cut(zero, zero)
        if not is_finite_real(threshold):
            raise InputError(f"the threshold must be a finite number, not {threshold!r}")
        if not threshold:
            return Cut(zero, zero)
        if self.relative_scores:
            return Cut(zero, 1 - (max(1 - threshold, 0.0) * float(_distance(zero))) ** 2)
        return Cut(zero, self.level_of(self.kernel_sum(zero) + threshold))

    def scores(self, levels: Floats, cut: Cut) -> Scores:
        """All are NaN where the level is, as for a bad row."""
        score, log_ratio = levels - cut.zero, np.full(len(levels), np.nan)
        if self.machine.kernel.gaussian:
            log_ratio = score
            if self.relative_scores:
                score = 1 - _distance(levels) / _distance(cut.zero)
            else:
                score = np.exp(levels) - math.exp(cut.zero)
            # Rounding and underflow must not lose the sign.
            score = np.where(log_ratio < 0, np.minimum(score, -_TINY), np.maximum(score, 0.0))
        p_value = np.where(np.isnan(levels), np.nan, self.calibration.p_values(levels))
        return Scores(score, log_ratio, p_value)

    def kernel_sum(self, level: float) -> float:
        return math.exp(level) if self.machine.kernel.gaussian else level

    def level_of(self, kernel_sum: float) -> float:
        if not self.machine.kernel.gaussian:
            return kernel_sum
        return float(np.log(kernel_sum)) if kernel_sum > 0 else -math.inf


def _distance(levels: Floats | float) -> Floats:
    """About how many kernel widths a row lies from the training rows."""
    distances: Floats = np.sqrt(np.maximum(1 - levels, 0.0))
    return distances
