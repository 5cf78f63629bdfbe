"""Labelled tables of numbers: what the defaults find beside three peers, and the alarm rate."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.measure import heading, row
from benchmarks.peers import METHODS
from benchmarks.tables import halves, labelled
from ocsvm_cli import Detector
from ocsvm_cli.arrays import Floats

_ADBENCH_ROWS = 10_000
_USUAL_ROWS, _NEW_ROWS, _ANOMALIES = 2000, 1000, 300  # the most from a table of OddBench
_RATES, _FEWEST_FOR_A_RATE = (0.01, 0.05), 2000


class Task(NamedTuple):
    train: Floats
    new: Floats | None  # None to rank the training rows
    truth: Floats


def _novelty(normal: Floats, odd: Floats, half: int, dirt: float = 0.0) -> Task:
    """`half` normal rows to train on, with a share `dirt` of anomalies (at most half of them)."""
    mixed = min(round(dirt * half / (1 - dirt)), len(odd) // 2)
    new = np.vstack([normal[half:], odd[mixed:]])
    truth = np.arange(len(new)) >= len(normal) - half
    return Task(np.vstack([normal[:half], odd[:mixed]]), new, truth)


def _adbench(path: Path) -> dict[str, Task]:
    table, truth = labelled(path, _ADBENCH_ROWS)
    normal, odd = table[truth == 0], table[truth == 1]
    return {
        "rank": Task(table, None, truth),
        "novelty": _novelty(normal, odd, len(normal) // 2),
        "3% dirty": _novelty(normal, odd, len(normal) // 2, 0.03),
    }


def _oddbench(path: Path) -> dict[str, Task]:
    """From a file as it is published, or from one that is cut already."""
    random = np.random.default_rng(0)
    with np.load(path) as file:
        if "normal" in file:
            normal, odd, rate = file["normal"], file["anomalies"], float(file["rate"])
        else:
            table = np.vstack([file["train"], file["test"]])
            truth = np.concatenate([file["train_labels"].ravel(), file["test_labels"].ravel()]) > 0
            normal, odd = (random.permutation(table[rows]) for rows in (~truth, truth))
            rate = truth.mean()
    usual, odd = normal[:_USUAL_ROWS], odd[:_ANOMALIES]
    few = odd[: min(max(round(len(usual) * rate / (1 - rate)), 10), len(usual) // 9)]
    order = random.permutation(len(usual) + len(few))
    ranked = Task(np.vstack([usual, few])[order], None, order >= len(usual))
    half = min(_USUAL_ROWS, len(normal) // 2)
    return {"rank": ranked, "novelty": _novelty(normal[: half + _NEW_ROWS], odd, half)}


def _compare(title: str, tables: list[dict[str, Task]]) -> None:
    print(f"\n{title}: {len(tables)} tables\n")
    heading("method", *(f"{task} {measure}" for task in tables[0] for measure in ("AUC", "AP")))
    for name, method in METHODS.items():
        found = [
            [measure(truth, oddness) for measure in (roc_auc_score, average_precision_score)]
            for tasks in tables
            for train, new, truth in tasks.values()
            for oddness in [method(train, new)]
        ]
        row(name, *(f"{mean:.3f}" for mean in np.reshape(found, (len(tables), -1)).mean(axis=0)))


def _sources(data: Path) -> Iterator[tuple[str, list[dict[str, Task]]]]:
    for part, paths in halves(data / "oddbench", "*.npz"):
        yield f"OddBench, {part}", [_oddbench(path) for path in paths]
    yield "ADBench", [_adbench(path) for path in sorted((data / "benchmark").glob("*.npz"))]


def run(data: Path) -> None:
    for title, tables in _sources(data):
        _compare(title, tables)


def alarm_rates(data: Path) -> None:
    """The share of new normal rows that are flagged, after a fit on as many others."""
    sets = {
        title: [
            (task.train, task.new[~task.truth]) for tasks in tables for task in [tasks["novelty"]]
        ]
        for title, tables in _sources(data)
    }
    mixed = (pd.read_parquet(path) for path in sorted((data / "mixed").glob("*.parquet")))
    shuffled = (table.sample(frac=1, random_state=0) for table in mixed)
    sets["mixed"] = [(table[::2], table[1::2]) for table in shuffled]
    heading(
        "tables",
        "count",
        *(f"{rate:.0%}: {what}" for rate in _RATES for what in ("mean", "under twice")),
    )
    for title, pairs in sets.items():
        met = np.array(
            [
                [(p_values <= rate).mean() for rate in _RATES]
                for train, new in pairs
                if len(train) + len(new) >= _FEWEST_FOR_A_RATE
                for p_values in [Detector().fit(train).score(new).iloc[:, -1]]
            ]
        )
        shares = zip(met.mean(axis=0), (met < 2 * np.array(_RATES)).mean(axis=0), strict=True)
        row(
            title,
            len(met),
            *(text for mean, under in shares for text in (f"{mean:.2%}", f"{under:.0%}")),
        )
