"""The evidence against a category: how rare a choice is, alone or among rows like its own."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.detection.wording import names_text
from ocsvm_cli.features.marginals import Key
from ocsvm_cli.report.digest import counted
from ocsvm_cli.report.figures import BLUE, INK, PALE, RED, Mark, Panel, clipped, number_axis
from ocsvm_cli.report.plotted_rows import PlottedRows

_MOST_BARS, _MOST_CONTEXTS, _MOST_SEGMENTS = 10, 4, 12
_BAR_HEIGHT, _COUNT_HEIGHT = 0.66, 0.19  # in inches: of a bar of shares with its texts, of a count
_LETTERS_ACROSS = 92  # of small text, on a whole bar
_THINNEST = 0.008  # a marked choice is drawn with at least this share, so that it can be seen


class _Context(NamedTuple):
    """The rows that agree with a marked one in some keys."""

    keys: list[Key]
    alike: Mask


def choice_panel(rows: PlottedRows, place: int) -> Panel:
    name, contexts = rows.name(place), _contexts(rows, place)
    if not contexts:
        height = 1.0 + _COUNT_HEIGHT * min(len(np.unique(rows.values[place])), _MOST_BARS)
        title, draw = f"{name}: how often each value occurs", partial(_counts, rows, place)
        return Panel(title, rows.findings, height=height, draw=draw)
    keys = max((context.keys for context in contexts), key=len)
    title = f"{name} by {names_text([rows.name(key.place) for key in keys])}"
    draw = partial(_shares, rows, place, contexts)
    return Panel(title, rows.findings, height=0.4 + _BAR_HEIGHT * len(contexts), draw=draw)


def _contexts(rows: PlottedRows, place: int) -> list[_Context]:
    """For marked rows whose choice is odd where it is, the context that shows it.

    There are none if the worst row's choice is simply rare.
    """
    evidence, codes = rows.evidence, rows.values[place]
    relations = evidence.block.choices if evidence.block else []
    relation = next((one for one in relations if one.place == place), None)
    misplaced = (evidence.parts.context > evidence.parts.rarity)[place] & (codes >= 0)
    if not (relation and misplaced[0]):
        return []
    view, keys = evidence.rows.view, [context.key for context in relation.contexts]
    lines, depths = np.array([view.codes(key) for key in keys]), relation.telling_depths(view)
    contexts: dict[bytes, _Context] = {}
    for row in rows.marked[misplaced[rows.marked]]:
        own = lines[: depths[row], row]
        alike = (lines[: len(own)] == own[:, None]).all(axis=0)
        if (codes[alike] != codes[row]).any():
            contexts.setdefault(own.tobytes(), _Context(keys[: len(own)], alike))
    # The largest other contexts show what the column is usually like.
    codes, counts = np.unique(lines[0], return_counts=True)
    others = [code for code in codes[np.argsort(-counts)] if code not in lines[0, rows.marked]]
    usual = [_Context(keys[:1], lines[0] == code) for code in others[: _MOST_CONTEXTS - 1]]
    return [*contexts.values(), *usual][:_MOST_CONTEXTS] if contexts else []


def _counts(rows: PlottedRows, place: int, axes: Any) -> list[Mark]:
    codes = rows.values[place]
    marked = list(dict.fromkeys(codes[rows.marked].tolist()))[: _MOST_BARS - 3]
    usual = rows.worth_showing(codes, len(rows.marked) + _MOST_BARS)
    choices = [*marked, *(code for code in usual if code not in codes[rows.marked])][:_MOST_BARS]
    choices.sort(key=lambda code: np.count_nonzero(codes == code))
    counts = [int(np.count_nonzero(codes == code)) for code in choices]
    colours = [RED if code in marked else BLUE for code in choices]
    axes.barh(range(len(choices)), counts, color=colours, edgecolor=colours, height=0.65)
    words = []
    for line, (code, count) in enumerate(zip(choices, counts, strict=True)):
        own = rows.marked[codes[rows.marked] == code]
        # All the choices that the model has not seen have one code.
        cells = list(dict.fromkeys(rows.cell(place, row) for row in own))
        words.append(clipped(", ".join(cells) or rows.word(place, code), 24))
        text = f"{count:,}" + f" ({_labels(rows, own)})" * bool(len(own))
        axes.annotate(
            text, (count, line), (4, 0), textcoords="offset points", va="center", size=8
        ).set(color=RED if len(own) else INK, in_layout=False)
    axes.set_yticks(range(len(choices)), words)
    number_axis(axes, "x")
    axes.xaxis.get_major_locator().set_params(integer=True)
    spare = max(_room(axes) / (2 * _COUNT_HEIGHT) - len(choices), 0) / 2
    axes.set(xlabel=f"{rows.unit}s", xlim=(0, 1.15 * max(counts)))
    axes.set_ylim(-0.6 - spare, len(choices) - 0.4 + spare)
    return []


def _shares(rows: PlottedRows, place: int, contexts: list[_Context], axes: Any) -> list[Mark]:
    """A bar for each context, split by choice, with the choices of the marked rows at its end."""
    for line, (keys, alike) in enumerate(contexts):
        own, codes = rows.marked[alike[rows.marked]], rows.values[place, alike]
        odd = np.isin(codes, rows.values[place, own])
        choices, counts = np.unique(codes[~odd], return_counts=True)
        start, end = 0.0, 1 - max(odd.mean(), _THINNEST * bool(len(own)))
        axes.barh(line, end, 0.34, color=PALE)
        for at in np.argsort(-counts, kind="stable")[:_MOST_SEGMENTS]:
            share = counts[at] / len(codes)
            axes.barh(line, share, 0.34, left=start, color=PALE, edgecolor="white", lw=1)
            if (letters := int(share * _LETTERS_ACROSS) - 8) > 3:
                word = f"{clipped(rows.word(place, choices[at]), letters)} ({counts[at]:,})"
                axes.text(start + 0.008, line, word, va="center", size=8, color=INK)
            start += share
        if (rest := len(choices) - _MOST_SEGMENTS) > 0 and (end - start) * _LETTERS_ACROSS > 20:
            axes.text(start + 0.008, line, counted(rest, "other value"), va="center", size=8)
        among = " and ".join(_holding(rows, key, rows.values[key.place, alike]) for key in keys)
        heading = f"{counted(len(codes), rows.unit)} with {among}"
        axes.text(0, line - 0.22, clipped(heading, _LETTERS_ACROSS), size=8, in_layout=False)
        if not len(own):
            continue
        axes.barh(line, 1 - end, 0.34, left=end, color=RED)
        cells = ", ".join(dict.fromkeys(rows.cell(place, row) for row in own))
        text = f"{clipped(cells, 44)}: {_labels(rows, own)}"
        axes.text(1, line + 0.21, text, ha="right", va="top", size=8, color=RED, in_layout=False)
    axes.set(xlim=(0, 1), ylim=(max(len(contexts), _room(axes) / _BAR_HEIGHT) - 0.5, -0.5))
    axes.set_axis_off()
    return []


def _room(axes: Any) -> float:
    """In inches. Beside a taller panel there is more than the bars should fill."""
    return float(axes.figure.bbox.height / axes.figure.dpi - 0.9)


def _holding(rows: PlottedRows, key: Key, values: Floats) -> str:
    """Such as "country JP", or "price from 10 to 20"."""
    if key.ranged and values.min() < values.max():
        return f"{rows.name(key.place)} from {values.min():.4g} to {values.max():.4g}"
    return f"{rows.name(key.place)} {clipped(rows.word(key.place, values[0]), 40)}"


def _labels(rows: PlottedRows, own: Indices) -> str:
    return ", ".join(map(rows.label, own[:2])) + f" and {len(own) - 2} more" * (len(own) > 2)
