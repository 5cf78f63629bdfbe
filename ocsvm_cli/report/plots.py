"""The figures of `rank --plot` and `sweep --plot`, drawn with matplotlib."""

from __future__ import annotations

import logging
import math
import os
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import NUMBER
from ocsvm_cli.io.atomic import replacing
from ocsvm_cli.pipeline.ranking import Ranking
from ocsvm_cli.pipeline.sweep import Sweep
from ocsvm_cli.report.pictures import Picture
from ocsvm_cli.text import printable

_FORMATS = ("png", "svg", "pdf")
_BLUE, _RED, _GREY = "#0072b2", "#d55e00", "#8c8c8c"
_MOST_POINTS = 20_000
_MOST_PICTURES = 200
_MOST_MARKED = 20


def check_plot(path: str) -> str:
    """The file's format. Called before the work, so that the work is not wasted."""
    if (kind := os.path.splitext(path)[1][1:].lower()) not in _FORMATS:
        raise InputError(f"--plot must end in .png, .svg or .pdf, not {path!r}")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise InputError(
            '--plot needs matplotlib: in the clone, run pip install ".[plot]"'
        ) from None
    return kind


@contextmanager
def _figure(path: str, width: float, height: float) -> Iterator[Any]:
    kind = check_plot(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A "$" in a column's name is not mathematics.
    with rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, height), dpi=120, layout="constrained")
        yield figure
        with replacing(path) as file:
            figure.savefig(file, format=kind)


def plot_pictures(pictures: list[Picture], path: str) -> None:
    pictures = pictures[:_MOST_PICTURES]
    across = max(1, min(len(pictures), 10))
    down = max(1, math.ceil(len(pictures) / across))
    with _figure(path, 1.25 * across, 1.6 * down) as figure:
        for place, picture in enumerate(pictures, 1):
            axes = figure.add_subplot(down, across, place, xticks=[], yticks=[])
            axes.imshow(picture.ink, cmap="gray_r", vmin=0, vmax=1, interpolation="nearest")
            axes.set_xlabel("\n".join(picture.caption), fontsize=8)


def plot_scores(ranking: Ranking, path: str) -> None:
    """Every row's score in row order, and under it what is to blame for the worst."""
    run, result, levels = ranking
    gaussian, zero = run.model.machine.kernel.gaussian, run.cut.zero
    heights, marked = levels - zero, min(_MOST_MARKED, result.batch.table.height)
    rows = result.added["row"][:marked]
    with _figure(path, 11, 4.2 + 0.21 * marked) as figure:
        axes, key = figure.subplots(2, height_ratios=[3.6, 0.2 + 0.21 * marked])
        # The lowest of each stretch, and an even sample: more points would only overlap.
        step = 1 + len(heights) // _MOST_POINTS
        padded = np.append(
            np.nan_to_num(heights, nan=np.inf), np.full(-len(heights) % step, np.inf)
        )
        starts = np.arange(0, len(heights), step)
        shown = np.union1d(starts, starts + padded.reshape(-1, step).argmin(axis=1))
        axes.plot(shown + 1, heights[shown], ".", ms=3, color=_BLUE, alpha=0.5, rasterized=True)
        axes.axhline(run.cut.alarm - zero, color=_RED, lw=1, label="cut: rows below are flagged")
        axes.plot(rows, heights[rows - 1], "o", mfc="none", color=_RED, label=f"top {marked}")
        if gaussian and np.fmin.reduce(heights, initial=0.0) < -50:
            axes.set_yscale("symlog", linthresh=10)
            axes.yaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="row", ylabel="log_ratio" if gaussian else "score")
        axes.ticklabel_format(axis="x", style="plain")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
        key.set_axis_off()
        key.set_ylim(max(marked, 1) - 0.5, -0.5)
        figure.draw_without_rendering()
        labelled: list[Floats] = []
        for place, row in enumerate(rows.tolist()):
            spot = axes.transData.transform((row, heights[row - 1]))
            if np.isfinite(spot).all() and all(
                np.abs(spot - other).max() > 14 for other in labelled
            ):
                labelled.append(spot)
                point = (row, heights[row - 1])
                axes.annotate(str(place + 1), point, (6, -3), textcoords="offset points")
            why = result.added["reasons"][place] or result.added["error"][place]
            key.text(0.015, place, place + 1, ha="right", va="center", color=_RED)
            key.text(0.025, place, f"row {row}", va="center")
            key.text(0.115, place, textwrap.shorten(printable(why), 135), va="center")


def plot_sweep(sweep: Sweep, path: str) -> None:
    """A panel for each setting on two columns of numbers; otherwise the table as curves."""
    table, nus = sweep.columns(), sweep.nus
    widths = len(sweep.models) // nus
    if [column.role for column in sweep.models[0].schema.used] == [NUMBER, NUMBER]:
        with _figure(path, max(3.3 * nus, 6), 3.4 * widths + 0.3) as figure:
            panels = figure.subplots(widths, nus, squeeze=False, sharex=True, sharey=True).flat
            for place, axes in enumerate(panels):
                _boundary_panel(axes, sweep, place, {name: v[place] for name, v in table.items()})
            handles = panels[0].get_legend_handles_labels()
            figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)
        return
    with _figure(path, 12, 3.4) as figure:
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
        axes.contourf(x, y, field, [0, np.inf], colors=[_BLUE], alpha=0.12)
        axes.contour(x, y, field, [0], colors=[_BLUE], linewidths=1.3)
    outside, support = model.levels(points) < zero, model.copies.own(points).vector >= 0
    axes.plot([], [], color=_BLUE, label="boundary")
    axes.plot(*points[:, ~outside], ".", ms=4, color="#333333", label="inside")
    axes.plot(*points[:, outside], ".", ms=4, color=_RED, label="outlier")
    axes.plot(
        *points[:, support], "o", ms=6, mew=0.6, mfc="none", color=_GREY, label="support vector"
    )
    shares = (
        f"SVs {facts['support_vectors'] / rows:.2f}, outliers {facts['outliers'] / rows:.2f}, "
        f"margin {facts['margin'] or 0:.2f}"
    )
    axes.set_title(f"nu {facts['nu']:g}, width {1 / facts['gamma']:.3g}\n{shares}", fontsize=9)
    across, up = (printable(column.name) for column in model.schema.used)
    axes.set(xlabel=across, ylabel=up)
    axes.label_outer()
