"""What a model is and what it promises, as plain data."""

from __future__ import annotations

import time
from typing import Any

from ocsvm_cli.detection.model import Model
from ocsvm_cli.features.schema import SKIPPED
from ocsvm_cli.svm.theory import Geometry, generalisation_bound

DEFAULT_DELTA = 0.05


def describe(model: Model) -> dict[str, Any]:
    facts, kernel, cut = dict(model.facts), model.machine.kernel, model.cut()
    shape = Geometry(**facts.pop("geometry"))
    return {
        "rows": facts.pop("rows"),
        "training_rows": shape.rows,
        "support_vectors": shape.support_vectors,
        "outliers": shape.outliers,
        "kernel": kernel.name,
        "nu": facts.pop("nu"),
        "gamma": kernel.gamma,
        "degree": kernel.degree,
        "coef0": kernel.coef0,
        "rho": model.machine.rho,
        "w_norm": shape.w_norm,
        "margin": shape.margin,
        "total_slack": shape.total_slack,
        "cut": model.kernel_sum(cut.zero),
        "alarm_rate": model.alarm_rate,
        "expected_alarm_rate": model.calibration.alarm_rate(cut.alarm),
        "calibration_rows": len(model.calibration.levels),
        "columns_used": [column.name for column in model.schema.used],
        "columns_skipped": {c.name: c.why for c in model.schema.columns if c.role == SKIPPED},
        "column_roles": {column.name: column.role for column in model.schema.used},
        **facts,
        "fitted_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(facts["fitted_at"])),
    }


def guarantee(model: Model, margin: float, delta: float) -> dict[str, Any]:
    """The paper's safer cut, rho − 2·margin, and its bound on the new rows that fall below it."""
    machine = model.machine
    shape = Geometry(**model.facts["geometry"])
    bound = generalisation_bound(shape, machine.kernel, margin, delta)
    # --threshold is measured from the model's cut, which is rho only in the paper's method.
    threshold = -2 * margin
    if model.alarm_rate is not None:
        threshold += machine.rho - model.kernel_sum(model.cut().zero)
    return {
        "safety_margin": margin,
        "delta": delta,
        "threshold": threshold,
        "threshold_alarm_rate": model.calibration.alarm_rate(model.cut(threshold=threshold).alarm),
        "threshold_unreachable": machine.kernel.gaussian and 2 * margin >= machine.rho,
        "bound": bound,
        "bound_is_vacuous": bound >= 1,
    }
