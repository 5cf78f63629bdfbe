"""The figures of `rank --image --plot` and `sweep --plot`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ocsvm_cli.features.schema import NUMBER
from ocsvm_cli.pipeline.sweep import Sweep
from ocsvm_cli.report.figures import BLUE, GREY, INK, RED, figure_file
from ocsvm_cli.report.pictures import Picture
from ocsvm_cli.text import printable

_MOST_PICTURES = 200


def plot_pictures(pictures: list[Picture], path: str) -> None:
    pictures = pictures[:_MOST_PICTURES]
    across = max(1, min(len(pictures), 10))
    down = max(1, math.ceil(len(pictures) / across))
    with figure_file(path, 1.25 * across, 1.6 * down) as figure:
        for place, picture in enumerate(pictures, 1):
            axes = figure.add_subplot(down, across, place, xticks=[], yticks=[])
            axes.spines[:].set_visible(True)
            axes.imshow(picture.ink, cmap="gray_r", vmin=0, vmax=1, interpolation="nearest")
            axes.set_xlabel("\n".join(picture.caption), fontsize=8)


def plot_sweep(sweep: Sweep, path: str) -> None:
    """A panel for each setting on two columns of numbers; otherwise the table as curves."""
    table, nus = sweep.columns(), sweep.nus
    widths = len(sweep.models) // nus
    if [column.role for column in sweep.models[0].schema.used] == [NUMBER, NUMBER]:
        with figure_file(path, max(3.3 * nus, 6), 3.4 * widths + 0.3) as figure:
            panels = figure.subplots(widths, nus, squeeze=False, sharex=True, sharey=True).flat
            for place, axes in enumerate(panels):
                _boundary_panel(axes, sweep, place, {name: v[place] for name, v in table.items()})
            handles = panels[0].get_legend_handles_labels()
            figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)
        return
    with figure_file(path, 12, 3.4) as figure:
        names = ("support_vectors", "outliers", "margin", "expected_alarm_rate")
        for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
            for start in range(0, len(sweep.models), nus):
                order = start + np.argsort(table["nu"][start : start + nus])
                x, y = (np.array(table[key], dtype=float)[order] for key in ("nu", name))
                axes.plot(x, y, "o-", label=f"width {1 / table['gamma'][start]:.4g}")
            axes.set(xlabel="nu", title=name)
        figure.axes[0].legend(frameon=False)


def _boundary_panel(axes: Any, sweep: Sweep, place: int, facts: dict[str, Any]) -> None:
    model = sweep.models[place]
    points = sweep.sample.values
    rows, zero = points.shape[1], model.cut().zero
    points = points[:, :: 1 + rows // 5000]
    least, most = np.nanmin(points, axis=1), np.nanmax(points, axis=1)
    border = 0.12 * np.where(most > least, most - least, 1.0)
    x, y = np.meshgrid(*np.linspace(least - border, most + border, 160).T)
    field = model.levels(np.array([x.ravel(), y.ravel()])).reshape(x.shape) - zero
    if field.min() < 0 < field.max():
        axes.contourf(x, y, field, [0, np.inf], colors=[BLUE], alpha=0.12)
        axes.contour(x, y, field, [0], colors=[BLUE], linewidths=1.3)
    outside, support = model.levels(points) < zero, model.copies.own(points).vector >= 0
    axes.plot([], [], color=BLUE, label="boundary")
    axes.plot(*points[:, ~outside], ".", ms=4, color=INK, label="inside")
    axes.plot(*points[:, outside], ".", ms=4, color=RED, label="outlier")
    axes.plot(
        *points[:, support], "o", ms=6, mew=0.6, mfc="none", color=GREY, label="support vector"
    )
    shares = (
        f"SVs {facts['support_vectors'] / rows:.2f}, outliers {facts['outliers'] / rows:.2f}, "
        f"margin {facts['margin'] or 0:.2f}"
    )
    axes.set_title(f"nu {facts['nu']:g}, width {1 / facts['gamma']:.3g}\n{shares}", fontsize=9)
    across, up = (printable(column.name) for column in model.schema.used)
    axes.set(xlabel=across, ylabel=up)
    axes.label_outer()
