"""Detection on labelled series, beside peers: python -m benchmarks.series FOLDER [METHOD ...].

FOLDER holds FAMILY/NAME.parquet, each with `time`, its measures, and the flags `train` and
`anomaly`. A method learns from the training rows without their labels, and then sees each later
row with only its past. Every third file, in the order of their paths, played no part in choosing
the constants, and those files are reported apart. The peers need scikit-learn.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, pairwise_distances_argmin_min

from ocsvm_cli import Detector

ALARM_RATE = 0.001
FLOOD = 0.05  # a series is flooded if more of its normal rows than this are flagged
NEAR = 30  # rows: flags this close are one report, and a report this close to a fault is on time
WINDOW_CELLS = 64


class Verdict(NamedTuple):
    """On the rows after training."""

    oddness: np.ndarray
    flagged: np.ndarray
    reports: list[tuple[int, int]]  # first and last rows


def stretches(flags):
    found = []
    for row in np.flatnonzero(flags).tolist():
        if found and row - found[-1][1] <= NEAR:
            found[-1] = (found[-1][0], row)
        else:
            found.append((row, row))
    return found


def with_time(past, later):
    detector = Detector(time="time").fit(past)
    rows = detector.predict(later, alarm_rate=ALARM_RATE)
    incidents, times = detector.predict(later, incidents=True), later["time"].cummax()
    firsts, lasts = (times.searchsorted(incidents[name]).tolist() for name in ("start", "end"))
    reports = list(zip(firsts, lasts, strict=True))
    return Verdict(-rows["log_ratio"].to_numpy(), rows["prediction"].to_numpy() < 0, reports)


def without_time(past, later):
    rows = Detector(ignore="time").fit(past).predict(later, alarm_rate=ALARM_RATE)
    flagged = rows["prediction"].to_numpy() < 0
    return Verdict(-rows["log_ratio"].to_numpy(), flagged, stretches(flagged))


def isolation_forest(values, trained):
    return -IsolationForest(random_state=0).fit(values[:trained]).score_samples(values)


def rolling_z_score(values, trained):
    recent = pd.DataFrame(values).rolling(60, min_periods=5, closed="left")
    scores = np.abs(values - recent.mean().to_numpy()) / (recent.std().to_numpy() + 0.05)
    return np.nan_to_num(scores).max(axis=1)


def first_difference(values, trained):
    steps = pd.DataFrame(values).diff().fillna(0.0).to_numpy()
    return (np.abs(steps) / (steps[:trained].std(axis=0) + 0.01)).max(axis=1)


def nearest_window(values, trained):
    """Each half of training is measured against the other, and later rows against both."""
    length = max(WINDOW_CELLS // values.shape[1], 1)
    padded = np.pad(values, [(length - 1, 0), (0, 0)], mode="edge")
    windows = sliding_window_view(padded, length, axis=0).reshape(len(values), -1).astype("f4")
    one, other, later = np.split(windows, [trained // 2, trained])
    pairs = ((one, other), (other, one), (later, windows[:trained]))
    return np.concatenate([pairwise_distances_argmin_min(*pair)[1] for pair in pairs])


def judge_by(peer):
    """A peer scores standardised rows, and is cut at its own training scores' quantile."""

    def method(past, later):
        measures = past.drop(columns="time").astype(float)
        both = pd.concat([measures, later[measures.columns]])
        values = (both - measures.mean()) / measures.std(ddof=0).replace(0.0, 1.0)
        known, new = np.split(peer(values.to_numpy(), len(past)), [len(past)])
        flagged = new > np.quantile(known, 1 - ALARM_RATE)
        return Verdict(new, flagged, stretches(flagged))

    return method


PEERS = (isolation_forest, rolling_z_score, first_difference, nearest_window)
METHODS = {"with_time": with_time, "without_time": without_time} | {
    peer.__name__: judge_by(peer) for peer in PEERS
}


def catches(report, fault):
    """It must overlap the fault and begin near it, so that one long report cannot catch all."""
    earliest = fault[0] - max(fault[1] - fault[0], NEAR)
    return earliest <= report[0] <= fault[1] + NEAR and report[1] >= fault[0]


def figures(verdict, anomaly):
    faults = stretches(anomaly)
    hits = [sum(catches(report, fault) for report in verdict.reports) for fault in faults]
    false = sum(not any(catches(report, fault) for fault in faults) for report in verdict.reports)
    caught = np.count_nonzero(hits)
    return {
        "row_ap": average_precision_score(anomaly, verdict.oddness),
        "incident_f1": 2 * caught / (caught + false + len(faults)),
        "reports_each": sum(hits) / caught if caught else np.nan,
        "flooded": float(verdict.flagged[~anomaly].mean() > FLOOD),
    }


def measure(folder, names):
    for number, path in enumerate(sorted(Path(folder).glob("*/*.parquet"))):
        table = pd.read_parquet(path)
        train, anomaly = (table.pop(name).to_numpy(bool) for name in ("train", "anomaly"))
        about = {"family": path.parent.name, "files": "confirm" if number % 3 == 2 else "choose"}
        for name in names:
            verdict = METHODS[name](table[train], table[~train].reset_index(drop=True))
            yield {"method": name, **about, **figures(verdict, anomaly[~train])}


def main(folder, *names):
    each = pd.DataFrame(measure(folder, names or METHODS))
    for keys in (["method"], ["method", "files"]):
        families = each.groupby([*keys, "family"], sort=False).mean(numeric_only=True)
        if keys == ["method"]:
            print(families.round(3).to_string(), end="\n\n")
        print(families.groupby(keys, sort=False).mean().round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
