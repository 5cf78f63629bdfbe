"""Measure a model against a column of true labels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import category_key
from ocsvm_cli.pipeline.scoring import Counts, Scoring, levels_of
from ocsvm_cli.table.cells import distinct_texts
from ocsvm_cli.table.names import listing, select
from ocsvm_cli.table.numbers import is_missing
from ocsvm_cli.table.table import Table

_NORMAL_WORDS = {
    "0",
    "no",
    "n",
    "f",
    "normal",
    "normal.",
    "ok",
    "good",
    "benign",
    "inlier",
}
_ANOMALY_WORDS = {"1", "yes", "anomaly", "outlier"}


def evaluate(
    scoring: Scoring, tables: Iterable[Table], truth: str | int, normal: Sequence[str] = ()
) -> tuple[dict[str, Any], Counts]:
    """`normal` lists the labels of normal rows, where the usual words do not make that plain."""
    counts, every_level, every_label = Counts(), [], []
    labels: dict[str, int] = {}
    for table in tables:
        place = _truth_column(scoring, table, truth)
        values = scoring.read(table)
        texts, codes = distinct_texts(table.columns[place])
        numbers = [labels.setdefault(category_key(text), len(labels)) for text in texts]
        kept = scoring.kept(values)
        every_level.append(np.nan_to_num(levels_of(scoring.model, values), nan=-np.inf)[kept])
        every_label.append(np.array(numbers, dtype=np.intp)[codes][kept])
        counts = counts.plus(Counts.of(table, values, 0))
    levels, label = np.concatenate(every_level), np.concatenate(every_label)
    if not len(levels):
        raise InputError("there are no rows to evaluate")
    present = {key for key, count in zip(labels, np.bincount(label), strict=False) if count}
    anomalous = _anomalous_labels(present, {category_key(str(word)) for word in normal})
    anomaly, flagged = (
        np.isin(label, [labels[key] for key in anomalous]),
        levels < scoring.cut.alarm,
    )
    hits, both = int((anomaly & flagged).sum()), 0 < anomaly.sum() < len(anomaly)
    return {
        "rows": len(levels),
        "rows_rejected": counts.rejected,
        "anomalies": int(anomaly.sum()),
        "flagged": int(flagged.sum()),
        "roc_auc": roc_auc(anomaly, levels) if both else None,
        "average_precision": average_precision(anomaly, levels) if both else None,
        "precision": _share(hits, flagged),
        "recall": _share(hits, anomaly),
        "false_alarm_rate": _share(int(flagged.sum()) - hits, ~anomaly),
        "expected_alarm_rate": scoring.model.calibration.alarm_rate(scoring.cut.alarm),
        "normal_labels": sorted(present - anomalous),
    }, counts


def roc_auc(anomaly: Mask, levels: Floats) -> float:
    """The chance that an anomaly has a lower level than a normal row, a tie counting half."""
    found, false = _by_level(anomaly, levels)
    return float(false @ (np.cumsum(found) - found / 2) / (found.sum() * false.sum()))


def average_precision(anomaly: Mask, levels: Floats) -> float:
    found, false = _by_level(anomaly, levels)
    return float(found @ (np.cumsum(found) / np.cumsum(found + false)) / found.sum())


def _by_level(anomaly: Mask, levels: Floats) -> tuple[Floats, Floats]:
    """How many anomalies and how many normal rows have each distinct level, lowest first."""
    step = np.unique(levels, return_inverse=True)[1]
    return np.bincount(step, anomaly), np.bincount(step, ~anomaly)


def _share(count: int, among: Mask) -> float | None:
    return count / int(among.sum()) if among.any() else None


def _truth_column(scoring: Scoring, table: Table, truth: str | int) -> int:
    places = select([truth], table.names, "--truth")
    if len(places) != 1:
        raise InputError("--truth takes one column")
    if places[0] in scoring.model.schema.places(table):
        name = table.names[places[0]]
        raise InputError(
            f"the model reads column {name!r}, so it would see the answers; fit with -x {name}"
        )
    return places[0]


def _anomalous_labels(labels: set[str], normal: set[str]) -> set[str]:
    shown = listing([repr(label) for label in sorted(labels)])
    if normal:
        if not normal & labels:
            raise InputError(f"--normal matches none of the labels, which are {shown}")
        return labels - normal
    if labels in ({"1", "-1"}, {"-1"}):  # as `predict` writes them
        return {"-1"}
    known = labels & _NORMAL_WORDS or labels <= _ANOMALY_WORDS
    if not known or any(map(is_missing, labels)):
        raise InputError(f"which labels mean normal? They are {shown}; name them with --normal")
    return labels - _NORMAL_WORDS
