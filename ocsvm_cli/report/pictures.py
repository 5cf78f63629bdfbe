"""Ranked rows as pictures, and those pictures in the terminal."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
from rich.cells import set_cell_size
from rich.text import Text

from ocsvm_cli.arrays import Floats
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import LABEL, NUMBER, Schema
from ocsvm_cli.pipeline.result import Result
from ocsvm_cli.text import printable

_GAP = 2
_CAPTION_WIDTH = 16
_SHADES = " ░▒▓█"
_HALVES = " ▀▄█"


class Picture(NamedTuple):
    ink: Floats  # height × width, from 0 to 1
    caption: tuple[str, str]


def image_shape(text: str) -> tuple[int, int]:
    """Height and width from "WxH"."""
    if not (match := re.fullmatch(r"([1-9]\d{0,4})\s*[x×]\s*([1-9]\d{0,4})", text.strip().lower())):
        raise InputError(f"--image must be WIDTHxHEIGHT, such as 16x16, not {text!r}")
    return int(match[2]), int(match[1])


def pictures_of(result: Result, schema: Schema, shape: tuple[int, int]) -> list[Picture]:
    """The model's columns of numbers are the pixels, line by line."""
    roles = np.array([column.role for column in schema.used])
    pixels = result.batch.values[np.flatnonzero(roles == NUMBER)].T
    if pixels.shape[1] != shape[0] * shape[1]:
        raise InputError(
            f"--image {shape[1]}x{shape[0]} needs {shape[0] * shape[1]:,} columns of numbers, but "
            f"there are {pixels.shape[1]:,}; name a class column with --label, drop others with -x"
        )
    # Percentiles, so that one wild pixel cannot bleach every picture.
    known = np.sort(pixels[np.isfinite(pixels)]) if np.isfinite(pixels).any() else np.zeros(1)
    least, most = known[len(known) // 200], known[-1 - len(known) // 200]
    least, most = (least, most) if least < most else (known[0], known[-1])
    ink = np.nan_to_num((pixels - least) / (most - least or 1.0)).clip(0, 1).reshape(-1, *shape)
    labels = np.array(schema.places(result.batch.table))[roles == LABEL].tolist()
    added, pictures = result.added, []
    for row in range(result.batch.table.height):
        label = "".join(
            f" label {printable(result.batch.table.cell(row, j).strip())}" for j in labels
        )
        score = f"{added['score'][row]:.3g}"
        caption = f"#{added['rank'][row]}{label}", f"row {added['row'][row]}: {score}"
        pictures.append(Picture(ink[row], caption))
    return pictures


def picture_grid(pictures: list[Picture], width: int, colour: bool) -> Text:
    """With `colour`, dark ink on its own white paper; without, the terminal's ink and paper."""
    drawn = [_draw(picture.ink, width, colour) for picture in pictures]
    captions = [len(picture.caption[1]) for picture in pictures]
    cell = min(width, max([_CAPTION_WIDTH, *captions, *(len(lines[0]) for lines in drawn)]))
    across = max(1, (width + _GAP) // (cell + _GAP))
    grid = []
    for start in range(0, len(pictures), across):
        cells = [
            [line + " " * (cell - len(line)) for line in lines]
            + [Text(set_cell_size(line, cell)) for line in picture.caption]
            for lines, picture in zip(drawn[start:], pictures[start : start + across], strict=False)
        ]
        grid += [Text(" " * _GAP).join(line) for line in zip(*cells, strict=True)] + [Text()]
    return Text("\n", no_wrap=True).join(grid[:-1])


def _draw(ink: Floats, width: int, colour: bool) -> list[Text]:
    """A character is twice as tall as it is wide, so it holds two pixels, or half of one."""
    if (step := -(-ink.shape[1] // min(width, 64))) > 1:
        ink = np.pad(ink, [(0, -size % step) for size in ink.shape], mode="edge")
        ink = ink.reshape(len(ink) // step, step, -1, step).mean(axis=(1, 3))
    zoom = max(1, min(_CAPTION_WIDTH, width) // max(ink.shape))
    ink = ink.repeat(zoom, axis=0).repeat(zoom, axis=1)
    ink = np.pad(ink, [(0, len(ink) % 2), (0, 0)])
    upper, lower = ink[0::2], ink[1::2]
    if colour:
        greys = (np.rint(255 - 23 * half).astype(int).tolist() for half in (upper, lower))
        return [
            Text.assemble(*(("▀", f"color({a}) on color({b})") for a, b in zip(*line, strict=True)))
            for line in zip(*greys, strict=True)
        ]
    if zoom > 1:
        return [Text("".join(_SHADES[round(2 * v)] for v in line)) for line in upper + lower]
    halves = (upper > 0.4) + 2 * (lower > 0.4)
    return [Text("".join(_HALVES[v] for v in line)) for line in halves]
