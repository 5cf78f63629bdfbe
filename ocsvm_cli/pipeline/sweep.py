"""The paper's method over a grid of nu and width."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ocsvm_cli.detection.fitting import Fitter
from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import Values
from ocsvm_cli.pipeline.scoring import Counts
from ocsvm_cli.table.table import Table

COLUMNS = ("nu", "gamma", "support_vectors", "outliers", "rho", "margin", "expected_alarm_rate")
# Counts of support vectors are more sensitive to the tolerance than scores are.
TOL = 1e-4
DEFAULT_NUS = (0.01, 0.05, 0.1, 0.3, 0.5)


class Sweep(NamedTuple):
    models: list[Model]  # width by width, each with every nu
    values: Values
    counts: Counts

    def columns(self) -> dict[str, list[Any]]:
        described = [describe(model) for model in self.models]
        return {name: [facts[name] for facts in described] for name in COLUMNS}


def sweep(
    table: Table,
    settings: Settings,
    nus: Sequence[float] = DEFAULT_NUS,
    widths: Sequence[float] = (),
    gammas: Sequence[float | str] = (),
) -> Sweep:
    """The table is parsed, scaled and merged once, and prepared for the kernel once a width."""
    if len(widths) and len(gammas):
        raise InputError("give gamma or width, not both: gamma is 1 / width")
    if not len(nus):
        raise InputError("give at least one nu")
    kernels: list[dict[str, Any]] = [{"width": width, "gamma": None} for width in widths]
    kernels += [{"width": None, "gamma": gamma} for gamma in gammas]
    grid: list[dict[str, Any]] = [kernel | {"nu": nu} for kernel in kernels or [{}] for nu in nus]
    for point in grid:
        settings._replace(**point).check()
    fitter = Fitter(table, settings._replace(nu=nus[0], alarm_rate=None, tol=settings.tol or TOL))
    return Sweep([fitter.fit(**point) for point in grid], fitter.values, fitter.counts)
