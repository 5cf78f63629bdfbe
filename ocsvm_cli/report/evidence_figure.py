"""Lay out panels of evidence: all in the figure of `rank --plot`, or one by one for a page."""

from __future__ import annotations

import io
from typing import Any

from ocsvm_cli.report.column_plots import column_panel
from ocsvm_cli.report.digest import Digest
from ocsvm_cli.report.figures import INK, Panel, clipped, figure_file, label_marks, new_figure
from ocsvm_cli.report.series_plots import SeriesPlots

_MOST_COLUMNS, _MOST_CLOSE_UPS = 6, 8
_MOST_TOLD = 3  # findings whose reasons stand over a panel
_LETTERS_ACROSS = 100  # of those lines
_PANEL_WIDTH, _HEADING_HEIGHT, _LINE_HEIGHT = 6.0, 0.72, 0.16  # in inches
SERIES_LEGEND = "The blue line is the measure, the pale band what was expected, and red a finding."


def plot_evidence(digest: Digest, path: str) -> None:
    summary = [" ".join(digest.summary())]
    strips: list[list[Panel]] = []
    if digest.model.series:
        plots = SeriesPlots(digest)
        panels = plots.close_ups(list(range(digest.height)), _MOST_CLOSE_UPS)
        names = {at: f"#{at + 1}, {plots.start_of(at)}" for p in panels for at in p.findings[:1]}
        if timeline := plots.timeline():
            strips.append([timeline])
            summary.append(SERIES_LEGEND)
    else:
        causes = [cause for cause in digest.causes if cause.place is not None]
        # The worst finding is always shown, and then the columns that are blamed most often.
        causes[1:] = sorted(causes[1:], key=lambda cause: -len(cause.findings))
        panels = [column_panel(digest, cause) for cause in causes[:_MOST_COLUMNS]]
        names = {at: digest.names[at] for p in panels for at in p.findings[:_MOST_TOLD]}

    def told(panel: Panel) -> list[str]:
        lines = (f"{names[at]}: {digest.reasons[at]}" for at in panel.findings if at in names)
        return [clipped(line, _LETTERS_ACROSS) for line in lines]

    strips += [panels[start : start + 2] for start in range(0, len(panels), 2)]
    heights = [max(p.height + _LINE_HEIGHT * len(told(p)) for p in strip) for strip in strips]
    heights.insert(0, _HEADING_HEIGHT)
    across = 2 if len(panels) > 1 else 1.5
    with figure_file(path, across * _PANEL_WIDTH, sum(heights)) as figure:
        heading, *parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat
        letters = int(across * _LETTERS_ACROSS)
        title = clipped(digest.title, int(0.5 * letters))
        heading.text(0.008, 0.88, title, size=13, weight="bold", va="top")
        lines = "\n".join(clipped(line, int(0.9 * letters)) for line in summary)
        heading.text(0.008, 0.52, lines, color=INK, va="top")
        marks = []
        for part, strip in zip(parts, strips, strict=True):
            halved = len(panels) > 1 and strip[0].findings  # the timeline has the whole width
            cells = part.subfigures(1, 2) if halved else [part]
            marks += [_draw(cell, p, told(p)) for cell, p in zip(cells, strip, strict=False)]
        label_marks(figure, marks)


def panel_svg(panel: Panel, width: float) -> str:
    """An <svg> element, for a page."""
    with new_figure(width, panel.height) as figure:
        label_marks(figure, [_draw(figure, panel, [])])
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text := io.StringIO(), format="svg", metadata=unsigned, dpi=160)
    return text.getvalue()[text.getvalue().index("<svg") :]


def _draw(figure: Any, panel: Panel, told: list[str]) -> tuple[Any, Any]:
    """The title and the lines under it start at the figure's edge, however wide the labels are."""
    axes, inches = figure.subplots(), figure.bbox.height / figure.dpi
    left = 0.1 * figure.dpi / figure.bbox.width
    title = clipped(panel.title, int(0.62 * _LETTERS_ACROSS))
    figure.suptitle(title + "\n" * len(told), x=left, ha="left", size=10, weight="bold")
    if told:
        figure.text(
            left, 1 - 0.26 / inches, "\n".join(told), size=8, color=INK, va="top", linespacing=1.45
        )
    return axes, panel.draw(axes)
