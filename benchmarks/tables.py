"""The tables that the benchmarks run on."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ocsvm_cli.arrays import Floats

_COLUMNS = {"mnist": 100, "campaign": 62, "shuttle": 9, "pendigits": 16, "usps": 256}


def labelled(path: Path, rows: int) -> tuple[Floats, Floats]:
    """An ADBench table, shuffled with seed 0 and cut."""
    with np.load(path) as file:
        order = np.random.default_rng(0).permutation(len(file["y"]))[:rows]
        return file["X"][order].astype(float), file["y"][order]


def made_up(rows: int, columns: int) -> Floats:
    """Five correlated clusters, with heavy tails."""
    random = np.random.default_rng(columns)
    factors = min(columns, 12)
    hidden = random.standard_t(6, (rows, factors))
    hidden += 2 * random.normal(size=(5, factors))[random.integers(5, size=rows)]
    return hidden @ random.normal(size=(factors, columns)) + random.normal(size=(rows, columns))


def z_scored(table: Floats) -> Floats:
    spread = table.std(axis=0)
    return (table - table.mean(axis=0)) / np.where(spread > 0, spread, 1.0)


def named(data: Path | None, name: str, rows: int) -> Floats:
    """`normal-D` and `clusters-D` are generated, with D columns."""
    kind, _, columns = name.partition("-")
    if kind == "normal":
        return np.random.default_rng(0).normal(size=(rows, int(columns)))
    if kind == "clusters" or data is None:
        return z_scored(made_up(rows, int(columns or _COLUMNS.get(name, 10))))
    if name == "usps":
        digits = np.loadtxt(data / "usps" / "usps_test.csv", delimiter=",", skiprows=1)
        return np.hstack([digits[:, 1:], np.eye(10)[digits[:, 0].astype(int)]])
    return z_scored(labelled(data / "benchmark" / f"{name}.npz", rows)[0])


def as_arrow(table: Floats) -> pa.Table:
    return pa.table({f"x{j}": column for j, column in enumerate(table.round(4).T)})


def write_csv(table: Floats, path: Path) -> Path:
    csv.write_csv(as_arrow(table), path)
    return path


def halves(folder: Path, pattern: str) -> list[tuple[str, list[Path]]]:
    """Every other file, by name, was used to choose the constants. The rest confirm them."""
    paths = sorted(folder.glob(pattern))
    return [("chosen on", paths[::2]), ("confirmed on", paths[1::2])]
