"""What the defaults find, beside three peers; the alarm rate; and whether reasons are right."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from benchmarks.measure import heading, row
from benchmarks.tables import labelled
from ocsvm_cli import Detector
from ocsvm_cli.arrays import Floats

_ROWS = 10_000
_RATES = (0.01, 0.05)

# Each gives the oddness of `new`, or of `train` itself when `new` is None.
Method = Callable[[Floats, Floats | None], Floats]


def _ours(train: Floats, new: Floats | None) -> Floats:
    if new is None:
        return -Detector().rank(train, n=0).sort_values("row")["log_ratio"].to_numpy()
    return -Detector().fit(train).score(new)["log_ratio"].to_numpy()


def _forest(train: Floats, new: Floats | None) -> Floats:
    return -IsolationForest(random_state=0).fit(train).score_samples(train if new is None else new)


def _neighbour(train: Floats, new: Floats | None) -> Floats:
    scaler = StandardScaler().fit(train)
    search = NearestNeighbors(n_neighbors=5).fit(scaler.transform(train))
    return search.kneighbors(None if new is None else scaler.transform(new))[0][:, -1]


def _svm(train: Floats, new: Floats | None) -> Floats:
    scaler = StandardScaler().fit(train)
    model = OneClassSVM().fit(scaler.transform(train))
    return -model.decision_function(scaler.transform(train if new is None else new))


METHODS: dict[str, Method] = {
    "ocsvm": _ours,
    "IsolationForest": _forest,
    "5th neighbour": _neighbour,
    "OneClassSVM": _svm,
}


def _split(table: Floats, truth: Floats, dirt: float) -> tuple[Floats, Floats, Floats]:
    """Half the normal rows to train on, with a share `dirt` of anomalies (at most half of them)."""
    normal, odd = table[truth == 0], table[truth == 1]
    half = len(normal) // 2
    mixed = min(round(dirt * half / (1 - dirt)), len(odd) // 2)
    new = np.vstack([normal[half:], odd[mixed:]])
    return np.vstack([normal[:half], odd[:mixed]]), new, np.arange(len(new)) >= len(normal) - half


def _aucs(table: Floats, truth: Floats) -> list[list[float]]:
    tasks = [(table, None, truth), _split(table, truth, 0.0), _split(table, truth, 0.03)]
    return [
        [roc_auc_score(labels, method(train, new)) for method in METHODS.values()]
        for train, new, labels in tasks
    ]


def _promises(table: Floats, truth: Floats) -> list[float]:
    """The alarm rates met, and how often a column pushed 8 SD out is the first reason."""
    train, new, odd = _split(table, truth, 0.0)
    detector, normal = Detector().fit(train), new[~odd]
    rates = [(detector.predict(normal, alarm_rate=r)["prediction"] < 0).mean() for r in _RATES]
    random, spread, pushed = np.random.default_rng(0), train.std(axis=0), normal[:500].copy()
    columns = random.choice(np.flatnonzero(spread > 0), len(pushed))
    steps = 8 * spread[columns] * random.choice([-1, 1], len(pushed))
    pushed[np.arange(len(pushed)), columns] += steps
    reasons = detector.score(pushed, explain=True)["reasons"]
    first = [text.startswith(f"column_{j + 1} ") for text, j in zip(reasons, columns, strict=True)]
    return [*(rates if (truth == 0).sum() >= 2000 else [np.nan] * 2), np.mean(first)]


def _cell(aucs: Floats) -> str:
    texts = [f"{auc:.3f}".lstrip("0") for auc in aucs]
    best = max(texts, key=float)
    return " / ".join(f"**{text}**" if text == best else text for text in texts)


def run(data: Path | None) -> None:
    if data is None:
        print("This needs labelled tables: give --data.")
        return
    paths = sorted((data / "benchmark").glob("*.npz"), key=lambda path: path.stem.lower())
    print(f"ROC AUC of {' / '.join(METHODS)}\n")
    heading("table", "rank", "novelty", "novelty, 3% dirty", "at 1%", "at 5%", "first reason")
    aucs, promises = [], []

    def show(name: str, auc: Floats, shares: Floats) -> None:
        row(name, *map(_cell, auc), *("" if np.isnan(s) else f"{100 * s:.3g}%" for s in shares))

    for path in paths:
        table, truth = labelled(path, _ROWS)
        aucs.append(_aucs(table, truth))
        promises.append(_promises(table, truth))
        show(path.stem, np.array(aucs[-1]), np.array(promises[-1]))
    show("**mean**", np.mean(aucs, axis=0), np.nanmean(promises, axis=0))
