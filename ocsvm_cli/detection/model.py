"""Everything that `fit` learns, and the scores that follow from it."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.calibration import Calibration
from ocsvm_cli.detection.copies import Copies
from ocsvm_cli.detection.settings import check_alarm_rate
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.encoding import Encoder, Levels, Numbers
from ocsvm_cli.features.schema import Column, Schema
from ocsvm_cli.io.model_file import read_model, write_model
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.machine import Machine, Own
from ocsvm_cli.svm.parameters import is_finite_real
from ocsvm_cli.threads import by_slices

_TINY = float(np.finfo(float).tiny)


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

    schema: Schema
    encoder: Encoder
    machine: Machine
    copies: Copies
    calibration: Calibration
    alarm_rate: float | None  # None for the paper's cut, at rho
    typical: Floats  # the mean of the training features
    facts: dict[str, Any]  # about the fit, for people

    def own(self, values: Floats) -> Own | None:
        return None if self.alarm_rate is None else self.copies.own(values)

    def levels(self, values: Floats) -> Floats:
        levels = levels_by(self.machine, self.encoder, self.own, values)
        if not np.isfinite(levels).all():
            raise InputError(f"the {self.machine.kernel.name} kernel overflows on these values")
        return levels

    def cut(self, alarm_rate: float | None = None, threshold: float | None = None) -> Cut:
        """The model's own cut, or one moved to an alarm rate or to a threshold on `score`."""
        check_alarm_rate(alarm_rate)
        if alarm_rate is not None and threshold is not None:
            raise InputError("give an alarm rate or a threshold, not both")
        rate = alarm_rate or self.alarm_rate
        zero = self._level(self.machine.rho) if rate is None else self.calibration.cut(rate)
        if threshold is None:
            return Cut(zero, zero)
        if not is_finite_real(threshold):
            raise InputError(f"the threshold must be a finite number, not {threshold!r}")
        return Cut(zero, self._level(self.kernel_sum(zero) + threshold) if threshold else zero)

    def scores(self, levels: Floats, cut: Cut) -> Scores:
        score, log_ratio = levels - cut.zero, np.full(len(levels), np.nan)
        if self.machine.kernel.gaussian:
            log_ratio, score = score, np.exp(levels) - math.exp(cut.zero)
            # Underflow must not lose the sign.
            score = np.where(log_ratio < 0, np.minimum(score, -_TINY), np.maximum(score, 0.0))
        return Scores(score, log_ratio, self.calibration.p_values(levels))

    def kernel_sum(self, level: float) -> float:
        return math.exp(level) if self.machine.kernel.gaussian else level

    def _level(self, kernel_sum: float) -> float:
        if not self.machine.kernel.gaussian:
            return kernel_sum
        return float(np.log(kernel_sum)) if kernel_sum > 0 else -math.inf

    def save(self, path: str | os.PathLike[str]) -> None:
        machine = self.machine
        parts = {"kernel": machine.kernel, "vectors": machine.vectors, "alpha": machine.alpha}
        write_model(plain(self._asdict() | {"machine": parts | {"rho": machine.rho}}), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        saved = read_model(path)
        try:
            schema, encoder, machine = saved["schema"], saved["encoder"], saved["machine"]
            columns = [
                Column(
                    **{k: v for k, v in c.items() if k not in ("levels", "choices")},
                    choices=tuple(c.get("levels", c.get("choices"))),
                )
                for c in schema["columns"]
            ]
            encoder["numbers"] = Numbers(**encoder["numbers"])
            encoder["categories"] = tuple(Levels(**levels) for levels in encoder["categories"])
            return cls(
                Schema(**schema | {"columns": tuple(columns), "na": tuple(schema["na"])}),
                Encoder(**encoder),
                Machine(**machine | {"kernel": Kernel(**machine["kernel"])}),
                Copies(**saved["copies"]),
                Calibration(**saved["calibration"]),
                saved["alarm_rate"],
                saved["typical"],
                saved["facts"],
            )
        except (KeyError, TypeError, ValueError, IndexError):
            raise InputError(f"the model {path} is damaged: parts of it are missing") from None


def levels_by(
    machine: Machine, encoder: Encoder, own: Callable[[Floats], Own | None], values: Floats
) -> Floats:
    """The levels of values, without the terms that `own` finds for them."""

    def of(rows: slice) -> Floats:
        part = values[:, rows]
        return machine.levels(encoder.encode(part), own(part))

    return by_slices(of, values.shape[1], encoder.width)


def plain(value: Any) -> Any:
    """Records as dicts, tuples as lists and NumPy's scalars as Python's."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
