"""The evidence in a table: each blamed column, against what predicts it or as a distribution."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection.evidence import Evidence
from ocsvm_cli.detection.wording import names_text
from ocsvm_cli.features.relations.numbers import NumberRelation
from ocsvm_cli.report.choice_plots import choice_panel
from ocsvm_cli.report.digest import Cause, Digest
from ocsvm_cli.report.figures import (
    BLUE,
    GREY,
    PALE,
    RED,
    Mark,
    Panel,
    clipped,
    date_axis,
    number_axis,
)
from ocsvm_cli.report.plotted_rows import PlottedRows
from ocsvm_cli.table.clock_fields import DAY

_HEIGHT, _LONGEST_LABEL = 2.8, 60
_MOST_MARKED, _MOST_STRIPS, _BINS = 25, 9, 60
_FIRST_DAY, _LAST_DAY = -600_000, 2_500_000  # matplotlib's dates end a little beyond these


def column_panel(digest: Digest, cause: Cause) -> Panel:
    """For a cause that is a column."""
    assert cause.place is not None
    rows, place = PlottedRows(digest, cause.findings[:_MOST_MARKED]), cause.place
    if place in digest.model.profile.shares:
        return choice_panel(rows, place)
    title, draw = _number_panel(rows, place)
    return Panel(title, rows.findings, height=_HEIGHT, draw=draw)


def _number_panel(rows: PlottedRows, place: int) -> tuple[str, Any]:
    name, evidence = rows.name(place), rows.evidence
    alone = name, partial(_histogram, rows, place)
    if place >= len(rows.model.schema.used) or np.isnan(rows.values[place, rows.marked]).all():
        return alone
    relations = evidence.block.numbers if evidence.block else []
    if evidence.block and evidence.told_by_peers[place, 0]:  # as in the worst row's reason
        relations = list(evidence.block.by_peers.values())
    relation = next((one for one in relations if one.place == place and one.steps), None)
    inside = (evidence.beyond[place, rows.marked] == 0).any()
    inputs = []
    if relation and (relation.strong or inside):
        keys, numbers = relation.inputs(evidence.rows.view.marginals)
        inputs = list(dict.fromkeys([*numbers, *(key.place for key in keys)]))
    elif inside and not evidence.block:  # odd only together with the column named next
        inputs = [int(rows.digest.ranking.blamed[rows.findings[0], 1])]
        inputs = [other for other in inputs if other in rows.model.profile.numbers]
    if rows.group is not None and not (relation and relation.strong):
        inputs = [rows.group]
    if relation and len(inputs) > 1:
        grounds = names_text([rows.name(other) for other in inputs])
        return f"{name}, actual against expected", partial(_prediction, rows, relation, grounds)
    if not inputs:
        return alone
    if inputs[0] in rows.model.profile.numbers:
        return f"{name} against {rows.name(inputs[0])}", partial(_scatter, rows, place, inputs[0])
    return f"{name} by {rows.name(inputs[0])}", partial(_strips, rows, place, inputs[0])


def _histogram(rows: PlottedRows, place: int, axes: Any) -> list[Mark]:
    values, profile, label = rows.values[place], rows.model.profile, rows.name(place)
    if place in profile.numbers:
        number_axis(axes, "x", values)
        at = int(np.searchsorted(profile.numbers, place))
        axes.axvspan(profile.low[at], profile.high[at], color=PALE, lw=0)
        label += " (the usual range is shaded)"
    else:
        values = np.where(np.isinf(values), np.nan, values / DAY).clip(_FIRST_DAY, _LAST_DAY)
        date_axis(axes, year=True)
    top = 1.0
    if len(known := values[np.isfinite(values)]):
        scale = axes.xaxis.get_transform()
        counts, edges = np.histogram(scale.transform(known), _edges(scale.transform(known)))
        axes.stairs(counts, scale.inverted().transform(edges), fill=True, color=BLUE)
        top = float(counts.max())
    axes.set(xlabel=label, ylabel=f"{rows.unit}s", ylim=(0, 1.15 * top))
    axes.yaxis.get_major_locator().set_params(integer=True, nbins=5)
    return _mark(rows, place, axes, x=values, y=np.full(len(values), 0.04 * top))


def _edges(values: Floats) -> Floats:
    """Whole numbers fall in the middle of their bins, so that no bin is empty by rounding."""
    least, most = values.min(), values.max()
    width = max((most - least) / _BINS, 1e-9 * abs(most)) or 1.0
    if (values == np.round(values)).all():
        width, least = np.ceil(width), least - 0.5
    edges: Floats = least + width * np.arange(int((most - least) / width) + 2)
    return edges


def _scatter(rows: PlottedRows, place: int, other: int, axes: Any) -> list[Mark]:
    x, y = rows.values[other], rows.values[place]
    number_axis(axes, "x", x)
    number_axis(axes, "y", y)
    axes.set(xlabel=rows.name(other), ylabel=rows.name(place))
    _cloud(axes, x, y)
    return _mark(rows, place, axes, x=x, y=y)


def _prediction(rows: PlottedRows, relation: NumberRelation, grounds: str, axes: Any) -> list[Mark]:
    place, evidence = relation.place, rows.evidence
    x, y = _expected(evidence, relation), rows.values[place]
    number_axis(axes, "xy", np.concatenate([x, y]))
    ends = [np.fmin.reduce(x), np.fmax.reduce(x)]
    axes.plot(ends, ends, color=GREY, lw=0.8, zorder=1)
    axes.set(xlabel=clipped(f"expected from {grounds}", _LONGEST_LABEL), ylabel=rows.name(place))
    _cloud(axes, x, y)
    return _mark(rows, place, axes, x=x, y=y)


def _expected(evidence: Evidence, relation: NumberRelation) -> Floats:
    expected, known = evidence.expected(relation, np.arange(evidence.values.shape[1]))
    return np.where(known, expected, np.nan)


def _strips(rows: PlottedRows, place: int, key: int, axes: Any) -> list[Mark]:
    """A line for each marked row's choice of the `key`, and for the commonest others."""
    x, codes = rows.values[place], rows.values[key]
    choices = rows.worth_showing(codes, _MOST_STRIPS)
    choices.sort(key=lambda code: np.median(np.nan_to_num(x[codes == code])))
    y = np.full(len(x), np.nan)
    for line, code in enumerate(choices):
        y[codes == code] = line
    number_axis(axes, "x", x[~np.isnan(y)])
    _cloud(axes, x, y + np.random.default_rng(0).uniform(-0.22, 0.22, len(y)))
    axes.set_yticks(range(len(choices)), [clipped(rows.word(key, c), 22) for c in choices])
    axes.set(xlabel=rows.name(place), ylim=(-0.6, len(choices) - 0.4))
    return _mark(rows, place, axes, x=x, y=y)


def _cloud(axes: Any, x: Floats, y: Floats) -> None:
    few = len(x) < 1500
    axes.plot(x, y, ".", ms=6 if few else 4, mew=0, color=BLUE, alpha=0.55 if few else 0.3)
    axes.lines[-1].set_rasterized(True)


def _mark(rows: PlottedRows, place: int, axes: Any, *, x: Floats, y: Floats) -> list[Mark]:
    """A marked row that has no place on the axes, as for a blank, is named under them."""
    placed: Indices = rows.marked[np.isfinite(x + y)[rows.marked]]
    axes.plot(x[placed], y[placed], "o", ms=6, color=RED, mec="white", mew=0.6, clip_on=False)
    if missing := [row for row in rows.marked.tolist() if row not in placed]:
        cells = ", ".join(f"{rows.label(row)} ({rows.cell(place, row)})" for row in missing)
        axes.set_xlabel(f"{axes.get_xlabel()}\n{clipped(f'not drawn: {cells}', _LONGEST_LABEL)}")
    return [Mark(x[row], y[row], rows.label(row)) for row in placed]
