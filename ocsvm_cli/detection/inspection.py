"""What a model is and what it promises, as plain data."""

from __future__ import annotations

import time
from typing import Any, NotRequired, TypedDict

import numpy as np

from ocsvm_cli.detection.directions import find_directions
from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.saved import plain
from ocsvm_cli.detection.series_facts import SeriesFacts, series_facts
from ocsvm_cli.features.schema import GROUP, SKIPPED
from ocsvm_cli.features.surprise import Surprise
from ocsvm_cli.svm.theory import generalisation_bound

DEFAULT_DELTA = 0.05
_UNREACHABLE = -1e150  # a relative score that no row has


class Description(TypedDict):
    """What `inspect --json` prints."""

    rows: int
    training_rows: int
    support_vectors: int
    outliers: int
    kernel: str
    nu: float
    gamma: float
    degree: int
    coef0: float
    rho: float
    w_norm: float
    margin: float | None
    total_slack: float
    cut: float
    alarm_rate: float | None
    expected_alarm_rate: float
    calibration_rows: int
    columns_used: list[str]
    columns_skipped: dict[str, str]
    column_roles: dict[str, str]
    rows_rejected: int
    title_lines: int
    missing_codes: list[float]
    series_options: str
    sampled: bool
    ocsvm_version: str
    fitted_at: str
    scale: str
    tol: float
    settings: dict[str, Any]
    converged: bool
    violation: float
    iterations: int
    gross_share: float
    dates_checked: list[str]  # these are in `columns_skipped` too, since they are not measured
    groups: int  # that --by makes
    small_groups: int  # too small to have a normal of their own
    only_high: list[str]
    only_low: list[str]
    predicted_from: dict[str, list[str]]
    series: SeriesFacts | None
    # With a margin: the paper's safer cut, and its bound.
    safety_margin: NotRequired[float]
    delta: NotRequired[float]
    threshold: NotRequired[float]
    threshold_alarm_rate: NotRequired[float]
    threshold_unreachable: NotRequired[bool]
    bound: NotRequired[float]
    bound_is_vacuous: NotRequired[bool]


def describe(model: Model) -> Description:
    facts, kernel, cut = model.facts, model.machine.kernel, model.cut()
    data, shape, context = facts.data, facts.geometry, model.context
    groups = model.series.groups if model.series and model.settings.by else context.groups
    used = [column.name for column in model.schema.used]
    ways = list(zip(used, find_directions(model.schema, model.settings), strict=True))
    return {
        "rows": data.rows,
        "training_rows": shape.rows,
        "support_vectors": shape.support_vectors,
        "outliers": shape.outliers,
        "kernel": kernel.name,
        "nu": facts.nu,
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
        "columns_used": used,
        "columns_skipped": {c.name: c.why for c in model.schema.columns if c.role == SKIPPED},
        "column_roles": {c.name: c.role for c in model.schema.columns if c.role != SKIPPED},
        "rows_rejected": data.rows_rejected,
        "title_lines": data.title_lines,
        "missing_codes": list(data.missing_codes),
        "series_options": data.series_options,
        "sampled": facts.sampled,
        "ocsvm_version": facts.ocsvm_version,
        "fitted_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(facts.fitted_at)),
        "scale": model.settings.scaling,
        "tol": facts.tol,
        "settings": plain(model.settings._asdict()),
        "converged": facts.converged,
        "violation": facts.violation,
        "iterations": facts.iterations,
        "gross_share": facts.gross_share,
        "dates_checked": [column.name for column in context.date_columns(model.schema).values()],
        "groups": len(groups.names) if groups else 0,
        "small_groups": len(context.groups.names) - context.standing if context.groups else 0,
        "only_high": [name for name, way in ways if way > 0],
        "only_low": [name for name, way in ways if way < 0],
        "predicted_from": _predictors(model),
        "series": model.series and series_facts(model.series, model.schema),
    }


def _predictors(model: Model) -> dict[str, list[str]]:
    """For each column that others help to predict, those others."""
    if not (block := model.encoder.find(Surprise)):
        return {}
    names = [column.name for column in model.schema.used]
    names.append(", ".join(c.name for c in model.schema.columns if c.role == GROUP))
    inputs: dict[int, list[int]] = {}
    for number in (*block.numbers, *block.by_peers.values()):
        keys, places = number.inputs(block.marginals)
        inputs.setdefault(number.place, []).extend([*places, *(key.place for key in keys)])
    for choice in block.choices:
        inputs.setdefault(choice.place, []).extend(one.key.place for one in choice.contexts)
    return {
        names[place]: [names[other] for other in dict.fromkeys(others)]
        for place, others in sorted(inputs.items())
        if others
    }


def describe_with_bound(model: Model, margin: float, delta: float) -> Description:
    """With the paper's safer cut, rho − 2·margin, and its bound on the new rows that fall below."""
    machine = model.machine
    bound = generalisation_bound(model.facts.geometry, machine.kernel, margin, delta=delta)
    # --threshold is measured from the model's cut, which is rho only in the paper's method.
    threshold = -2 * margin
    if model.relative_scores and machine.rho > 2 * margin:
        level = np.array([model.level_of(machine.rho - 2 * margin)])
        threshold = float(model.scores(level, model.cut()).score[0])
    elif model.relative_scores:
        threshold = _UNREACHABLE
    elif model.alarm_rate is not None:
        threshold += machine.rho - model.kernel_sum(model.cut().zero)
    return {
        **describe(model),
        "safety_margin": margin,
        "delta": delta,
        "threshold": threshold,
        "threshold_alarm_rate": model.calibration.alarm_rate(model.cut(threshold=threshold).alarm),
        "threshold_unreachable": machine.kernel.gaussian and 2 * margin >= machine.rho,
        "bound": bound,
        "bound_is_vacuous": bound >= 1,
    }
