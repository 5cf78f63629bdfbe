"""What all figures share: matplotlib under our own settings, colours, axes and labels."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.errors import InputError
from ocsvm_cli.io.atomic import replacing
from ocsvm_cli.text import printable

BLUE, RED, GREY, PALE, INK = "#0072b2", "#c84400", "#8c8c8c", "#cfe3f0", "#333333"
GET_MATPLOTLIB = 'in the clone, run pip install ".[plot]"'
_FORMATS = ("png", "svg", "pdf")
_SETTINGS = {
    "text.parse_math": False,  # a "$" in a column's name is not mathematics
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "ocsvm",
    "font.size": 9,
    "figure.constrained_layout.w_pad": 0.09,
    "figure.constrained_layout.h_pad": 0.06,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}
# Where a label is tried, in points from its mark: to either side, then ever farther up and down.
_SPOTS = [(x, y) for y in (0, 9, -9, 19, -19, 29, 39) for x in (6, -6)]
_CROWDED = 8  # points; of marks that are closer together, only the first is named
# An axis is logarithmic if its largest value is this many times the median.
_LONG_TAIL = 20
_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


class Mark(NamedTuple):
    x: float
    y: float
    label: str


class Panel(NamedTuple):
    """One plot of a figure or a page."""

    title: str
    findings: list[int]  # that it shows, by their places in the ranking
    height: float  # in inches, with its title
    draw: Callable[[Any], list[Mark]]  # on these axes; the marks are labelled after the layout


def has_matplotlib() -> bool:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    # We draw without a backend, and the import fails if this names one that is not installed.
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        return False
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    return True


def check_plot(path: str) -> str:
    """The file's format. Called before the work, so that the work is not wasted."""
    if (kind := os.path.splitext(path)[1][1:].lower()) not in _FORMATS:
        raise InputError(f"--plot must end in .png, .svg or .pdf, not {path!r}")
    if not has_matplotlib():
        raise InputError(f"--plot needs matplotlib: {GET_MATPLOTLIB}")
    return kind


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Any]:
    """In inches. Whatever the user's matplotlibrc says is set aside inside the block."""
    from matplotlib import rc_context, rcParamsDefault
    from matplotlib.figure import Figure

    defaults: Any = {key: rcParamsDefault[key] for key in rcParamsDefault if key != "backend"}
    with warnings.catch_warnings(), rc_context(defaults | _SETTINGS):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure(figsize=(width, height), dpi=120, layout="constrained")


@contextmanager
def figure_file(path: str, width: float, height: float) -> Iterator[Any]:
    kind = check_plot(path)
    with new_figure(width, height) as figure:
        yield figure
        with replacing(path) as file:
            figure.savefig(file, format=kind)


def clipped(text: str, most: int) -> str:
    """Printable text of at most this many characters."""
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def label_marks(figure: Any, marks: Sequence[tuple[Any, list[Mark]]]) -> None:
    """Settle the layout, and then name each of the axes' marks for which there is a free spot."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    pixels = figure.dpi / 72
    for axes, some in marks:
        spots = axes.transData.transform([(mark.x, mark.y) for mark in some] or np.zeros((0, 2)))
        # Left, bottom, right and top of what is in the way.
        taken = [np.concatenate([spot - 3 * pixels, spot + 3 * pixels]) for spot in spots]
        for at, (mark, spot) in enumerate(zip(some, spots, strict=True)):
            if (np.abs(spots[:at] - spot).max(axis=1) < _CROWDED * pixels).any():
                continue
            size = pixels * np.array([5.5 * len(mark.label), 9.0])
            for x, y in _SPOTS:
                corner = spot + pixels * np.array([x, y]) - size * [x < 0, 0.5]
                if _free(box := np.concatenate([corner, corner + size]), axes.bbox.extents, taken):
                    taken.append(box)
                    _annotate(axes, mark, x=x, y=y)
                    break


def number_axis(axes: Any, which: str, values: Floats | None = None) -> None:
    """Label the axes "x", "y" or "xy". If most of the `values` would be squeezed into a sliver,
    the scale is logarithmic on both sides of 0."""
    sizes = np.zeros(0) if values is None else np.abs(values[np.isfinite(values) & (values != 0)])
    for name in which:
        axis = getattr(axes, f"{name}axis")
        if len(sizes) and sizes.max() > _LONG_TAIL * np.median(sizes):
            knee = float(10 ** np.floor(np.log10(np.percentile(sizes, 5))))
            getattr(axes, f"set_{name}scale")("symlog", linthresh=knee)
            axis.get_major_locator().set_params(numticks=9)
            axis.set_major_formatter(lambda value, _: _power_of_ten(value))
        else:
            axis.get_major_locator().set_params(nbins=5)
            axis.set_major_formatter(lambda value, _: f"{value:,.10g}")


def date_axis(axes: Any, *, days: bool = True, year: bool = False) -> None:
    """For an x axis in days since 1970. Without `days`, only times of day are shown."""
    dates: Any = import_module("matplotlib.dates")
    locator = dates.AutoDateLocator(minticks=3, maxticks=9)
    formats = ["%Y", "%b", "%d %b"] if days else ["%H:%M"] * 3
    formatter = dates.ConciseDateFormatter(
        locator,
        formats=[*formats, "%H:%M", "%H:%M", "%S.%f"],
        offset_formats=["", *["%Y"] * 5],
        show_offset=year,
    )
    formatter.zero_formats[2] = formats[2]
    axes.xaxis.set(major_locator=locator, major_formatter=formatter)


def _power_of_ten(value: float) -> str:
    unit, prefix = next((p for p in _PREFIXES if p[0] <= abs(value) < 1e3 * p[0]), (1.0, ""))
    return f"{value / unit:g}{prefix}"


def _free(box: Floats, frame: Floats, taken: list[Floats]) -> bool:
    inside = (box[:2] >= frame[:2]).all() and (box[2:] <= frame[2:]).all()
    return bool(inside) and not any(
        (box[:2] < other[2:]).all() and (other[:2] < box[2:]).all() for other in taken
    )


def _annotate(axes: Any, mark: Mark, *, x: float, y: float) -> None:
    line = {"arrowstyle": "-", "color": RED, "lw": 0.5, "shrinkA": 0, "relpos": (x < 0, 0.5)}
    axes.annotate(
        mark.label,
        (mark.x, mark.y),
        (x, y),
        textcoords="offset points",
        ha="right" if x < 0 else "left",
        va="center",
        color=RED,
        fontsize=8,
        bbox={"fc": "white", "ec": "none", "alpha": 0.7, "pad": 0.5},
        arrowprops=line if y else None,
    )
