"""The paper's method over a grid of nu and width."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ocsvm_cli.detection.design import plain_design
from ocsvm_cli.detection.fitting import train
from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.sample import Sample, read_sample
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.errors import InputError
from ocsvm_cli.pipeline.source import Source

# Counts of support vectors are more sensitive to the tolerance than scores are.
TOL = 1e-4
DEFAULT_NUS = (0.01, 0.05, 0.1, 0.3, 0.5)


class Grid(NamedTuple):
    nus: Sequence[float]
    widths: Sequence[float]
    gammas: Sequence[float | str]


class Sweep(NamedTuple):
    models: list[Model]  # width by width, each with every nu
    nus: int
    sample: Sample

    def columns(self) -> dict[str, list[Any]]:
        described = [describe(model) for model in self.models]
        return {
            name: [facts[name] for facts in described]
            for name in (
                "nu",
                "gamma",
                "support_vectors",
                "outliers",
                "rho",
                "margin",
                "expected_alarm_rate",
            )
        }


def sweep(source: Source, settings: Settings, grid: Grid) -> Sweep:
    """The table is parsed, scaled and merged once, and prepared for the kernel once a width."""
    if grid.widths and grid.gammas:
        raise InputError("give gamma or width, not both: gamma is 1 / width")
    if not grid.nus:
        raise InputError("give at least one nu")
    paper = settings._replace(alarm_rate=None, tol=settings.tol or TOL)
    kernels = [paper._replace(width=width, gamma=None) for width in grid.widths]
    kernels += [paper._replace(width=None, gamma=gamma) for gamma in grid.gammas]
    points = [kernel._replace(nu=nu) for kernel in kernels or [paper] for nu in grid.nus]
    for point in points:
        point.check()
    sample = read_sample(source.tables(), points[0])
    design = plain_design(sample, points[0])
    return Sweep([train(sample, design, point) for point in points], len(grid.nus), sample)
