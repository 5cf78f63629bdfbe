"""Measure a model against a column of true labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Batch, Counts
from ocsvm_cli.features.schema import category_key
from ocsvm_cli.pipeline.run import Run
from ocsvm_cli.table.cells import distinct_texts
from ocsvm_cli.table.names import listing, select
from ocsvm_cli.table.spelling import is_missing
from ocsvm_cli.table.table import Table

_NORMAL_WORDS = {"0", "no", "n", "f", "normal", "normal.", "ok", "good", "benign", "inlier"}
_ANOMALY_WORDS = {"1", "yes", "anomaly", "outlier"}


class Measures(TypedDict):
    """What `evaluate --json` prints. A share of no rows is None."""

    rows: int
    rows_rejected: int
    anomalies: int
    flagged: int
    roc_auc: float | None
    average_precision: float | None
    precision: float | None
    recall: float | None
    false_alarm_rate: float | None
    expected_alarm_rate: float
    normal_labels: list[str]


class Evaluation:
    """Remembers the level and the label of each row that it has been fed.

    `normal` lists the labels of normal rows, where the usual words do not make that plain.
    """

    def __init__(self, run: Run, truth: str | int, normal: Sequence[object]) -> None:
        self._run, self._truth = run, truth
        self._normal = {category_key(str(word)) for word in normal}
        self._numbers: dict[str, int] = {}  # of the labels seen
        self._levels: list[Floats] = []
        self._labels: list[Indices] = []
        self.counts = Counts()

    def feed(self, batch: Batch) -> None:
        run, known = self._run, self._numbers
        texts, codes = distinct_texts(batch.table.columns[self._truth_column(batch.table)])
        numbers = [known.setdefault(category_key(text), len(known)) for text in texts]
        kept = run.kept(batch)
        self._levels.append(np.nan_to_num(run.levels(batch), nan=-np.inf)[kept])
        self._labels.append(np.array(numbers, dtype=np.intp)[codes][kept])
        self.counts = self.counts.plus(Counts.of(batch))

    def finish(self) -> Measures:
        run, levels, label = self._run, np.concatenate(self._levels), np.concatenate(self._labels)
        if not len(levels):
            raise InputError("there are no rows to evaluate")
        seen = zip(self._numbers, np.bincount(label), strict=False)
        present = {key for key, count in seen if count}
        anomalous = _anomalous_labels(present, self._normal)
        anomaly = np.isin(label, [self._numbers[key] for key in anomalous])
        flagged = levels < run.cut.alarm
        hits, both = int((anomaly & flagged).sum()), 0 < anomaly.sum() < len(anomaly)
        return {
            "rows": len(levels),
            "rows_rejected": self.counts.rejected,
            "anomalies": int(anomaly.sum()),
            "flagged": int(flagged.sum()),
            "roc_auc": roc_auc(anomaly, levels) if both else None,
            "average_precision": average_precision(anomaly, levels) if both else None,
            "precision": _share(hits, flagged),
            "recall": _share(hits, anomaly),
            "false_alarm_rate": _share(int(flagged.sum()) - hits, ~anomaly),
            "expected_alarm_rate": run.model.calibration.alarm_rate(run.cut.alarm),
            "normal_labels": sorted(present - anomalous),
        }

    def _truth_column(self, table: Table) -> int:
        places = select([self._truth], table.names, "--truth")
        if len(places) != 1:
            raise InputError("--truth takes one column")
        if places[0] in self._run.model.schema.places(table):
            name = table.names[places[0]]
            raise InputError(
                f"the model reads column {name!r}, so it would see the answers; fit with -x {name}"
            )
        return places[0]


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
