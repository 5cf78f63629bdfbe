from pathlib import Path

import numpy as np
import pytest
from rich.cells import cell_len

from ocsvm_cli.report.pictures import Picture, picture_grid
from tests.conftest import DAY, SAMPLES

DIGITS = [SAMPLES / "digits.csv", "--label", "label", "--nu", 0.05, "--image", "8x8"]


@pytest.mark.parametrize("width", [60, 80, 160])
def test_tables_and_pictures_fit_the_terminal(width, ocsvm, model, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    table, grid = (
        ocsvm("rank", DAY, "-m", model, "--format", "table").out,
        ocsvm("rank", *DIGITS).out,
    )
    assert max(map(cell_len, (table + grid).splitlines())) <= width
    assert "latency_ms 912" in table and ("2026-03-09 03:15" in table or width < 100)
    assert all(f"#{rank} label" in grid for rank in range(1, 21))


def test_a_picture_is_drawn_the_right_way_up_with_and_without_colour():
    ink = np.zeros((16, 16))
    ink[0, :3] = ink[15, 15] = 1
    pictures = [Picture(ink, ("#1", "row 5"))]
    lines = picture_grid(pictures, 80, colour=False).plain.splitlines()
    assert (lines[0].rstrip(), lines[7], lines[9].strip()) == ("▀▀▀", " " * 15 + "▄", "row 5")
    assert picture_grid(pictures, 80, colour=True).spans[1].style == "color(232) on color(255)"


@pytest.mark.parametrize(
    ("line", "name", "mark"),
    [
        (["rank", *DIGITS], "a.png", b"\x89PNG"),
        (["sweep", SAMPLES / "toy.csv", "--nu", "0.1,0.5"], "a.svg", b"support vector"),
        (["sweep", DAY, "--nu", "0.1,0.5", "--width", "2,8"], "a.PDF", b"%PDF"),
    ],
)
def test_plots(line, name, mark, ocsvm):
    assert ocsvm(*line, "--plot", name).status == 0
    assert mark in Path(name).read_bytes()
