"""Whole commands, from the start of the process. The large table is 1,000,000 × 10."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measure import OCSVM, heading, process, row
from benchmarks.tables import made_up, write_csv

_USPS_SCRIPT = """
import sys, pandas as pd
from sklearn.svm import OneClassSVM
table = pd.read_csv(sys.argv[1])
X = pd.get_dummies(table, columns=["label"]).to_numpy(float)
score = OneClassSVM(nu=0.05, gamma=1 / 128, cache_size=2000).fit(X).decision_function(X)
table.iloc[score.argsort()[:20]].to_csv(sys.stdout)
"""
_FOREST_SCRIPT = """
import sys, joblib, pandas as pd
from sklearn.ensemble import IsolationForest
job, path, model = sys.argv[1:]
table = pd.read_csv(path, engine="pyarrow")
fresh = job in ("fit", "rank")
forest = IsolationForest(random_state=0, n_jobs=-1).fit(table) if fresh else joblib.load(model)
if job == "fit":
    sys.exit(not joblib.dump(forest, model))
with joblib.parallel_config("threading", n_jobs=-1):
    table["score"] = forest.score_samples(table)
if job != "score":
    table = table.nsmallest(20 if job == "rank" else len(table) // 100, "score")
table.to_csv(sys.stdout)
"""


def against_scripts(data: Path | None) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        usps = data / "usps" / "usps_test.csv" if data else folder / "usps.csv"
        if not data:
            digits = pd.DataFrame(np.tanh(made_up(2007, 256)).round(3)).add_prefix("p")
            digits.assign(label=np.arange(2007) % 10).to_csv(usps, index=False)
        table = made_up(1_000_000, 10)
        large, ten = (
            write_csv(table, folder / "large.csv"),
            write_csv(table[:10], folder / "ten.csv"),
        )
        model, python = folder / "model.joblib", [sys.executable, "-c"]
        process([OCSVM, "fit", large, "-m", model, "-q"], runs=1)
        forest = [large, folder / "forest.joblib"]
        process([*python, _FOREST_SCRIPT, "fit", *forest], runs=1)
        paper = ["--label", "label", "--scale", "none", "--nu", 0.05, "--width", 128]
        alerts, script = ["--only-anomalies", "--explain"], "pandas, IsolationForest"
        heading("command", "ocsvm, s", "beside", "its s", "its time ÷ ours")
        for title, ours, other, theirs, runs in (
            (
                "`predict --only-anomalies --explain`",
                ["predict", large, "-m", model, *alerts],
                script,
                [_FOREST_SCRIPT, "predict", *forest],
                3,
            ),
            (
                "`score`",
                ["score", large, "-m", model],
                script,
                [_FOREST_SCRIPT, "score", *forest],
                2,
            ),
            ("`rank`", ["rank", large], script, [_FOREST_SCRIPT, "rank", *forest], 3),
            (
                "`rank`, USPS",
                ["rank", usps, *paper],
                "pandas, OneClassSVM",
                [_USPS_SCRIPT, usps],
                5,
            ),
            (
                "`score`, 10 rows",
                ["score", ten, "-m", model],
                "`import numpy`",
                ["import numpy"],
                15,
            ),
        ):
            mine, peer = process([OCSVM, *ours, "-q"], runs), process([*python, *theirs], runs)
            row(title, mine.seconds, other, peer.seconds, peer.seconds / mine.seconds)
