"""One model with --by beside a model for each group, on the series of NAB in one long file."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.measure import heading, row
from ocsvm_cli import Detector


def run(data: Path) -> None:
    paths = sorted((data / "series" / "NAB").glob("*.parquet"))
    each = [pd.read_parquet(path).assign(metric=path.stem) for path in paths]
    named = [series.rename(columns={series.columns[1]: "value"}) for series in each]
    long = pd.concat(named, ignore_index=True)
    train, new, columns = long[long["train"]], long[~long["train"]], ["time", "metric", "value"]
    together = Detector(by="metric").fit(train[columns]).decision_function(new[columns])
    found = []
    for metric, rows in new.assign(together=together).groupby("metric"):
        own = Detector().fit(train.loc[train["metric"] == metric, ["value"]])
        scores = rows["together"], own.decision_function(rows[["value"]])
        found.append([average_precision_score(rows["anomaly"], -score) for score in scores])
    heading("series", "mean AP with --by", "with a model for each")
    row(len(found), *(f"{mean:.3f}" for mean in np.mean(found, axis=0)))
