"""Whole commands, from the start of the process."""

import gzip
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from pyarrow import parquet

from benchmarks.measure import OCSVM, best_time, heading, process, row
from benchmarks.tables import as_arrow, made_up, write_csv
from ocsvm_cli import Detector

_USPS_SCRIPT = """
import sys, pandas as pd
from sklearn.svm import OneClassSVM
table = pd.read_csv(sys.argv[1])
X = pd.get_dummies(table, columns=["label"]).to_numpy(float)
score = OneClassSVM(nu=0.05, gamma=1 / 128, cache_size=2000).fit(X).decision_function(X)
table.iloc[score.argsort()[:20]].to_csv(sys.stdout)
"""
_FOREST_SCRIPT = """
import sys, pandas as pd
from sklearn.ensemble import IsolationForest
table = pd.read_csv(sys.argv[1])
score = IsolationForest(random_state=0, n_jobs=-1).fit(table).score_samples(table)
table.iloc[score.argsort()[:20]].to_csv(sys.stdout)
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
        paper = ["--label", "label", "--scale", "none", "--nu", 0.05, "--width", 128]
        heading("command", "ocsvm, s", "beside", "its s", "its time ÷ ours")
        for title, ours, other, theirs, runs in (
            ("rank USPS", ["rank", usps, *paper], "pandas, OneClassSVM", [_USPS_SCRIPT, usps], 9),
            (
                "rank 1,000,000 × 10",
                ["rank", large],
                "pandas, IsolationForest",
                [_FOREST_SCRIPT, large],
                3,
            ),
            ("score 10 rows", ["score", ten, "-m", model], "`import numpy`", ["import numpy"], 25),
        ):
            mine, peer = process([OCSVM, *ours, "-q"], runs), process([*python, *theirs], runs)
            row(title, mine.seconds, other, peer.seconds, peer.seconds / mine.seconds)


def formats(_: Path | None) -> None:
    """Each input format, output format and entry point on 200,000 rows of 10 numbers."""
    table = made_up(200_000, 10).round(4)
    frame = as_arrow(table).to_pandas()
    with TemporaryDirectory() as name:
        folder = Path(name)
        plain, model = write_csv(table, folder / "t.csv"), folder / "model.joblib"
        (folder / "t.csv.gz").write_bytes(gzip.compress(plain.read_bytes(), 6))
        frame.to_csv(folder / "comma.csv", sep=";", decimal=",", index=False)
        np.save(folder / "t.npy", table)
        parquet.write_table(as_arrow(table), folder / "t.parquet")
        random = np.random.default_rng(0)
        frame.mask(random.random(table.shape) < 0.02).assign(
            time=pd.date_range("2026-01-01", periods=len(table), freq="s"),
            host=np.char.add("web-", random.integers(30, size=len(table)).astype(str)),
        ).to_csv(folder / "mixed.csv", index=False, quoting=2)
        write_csv(made_up(10_000, 500).round(4), folder / "wide.csv")
        heading("command", "s", "peak MB")
        for line in (
            "fit t.csv -m MODEL",
            "score t.csv -m MODEL",
            "score t.csv.gz -m MODEL",
            "score comma.csv -m MODEL",
            "score t.npy -m MODEL",
            "score t.parquet -m MODEL",
            "score t.csv -m MODEL --format jsonl",
            "predict t.csv -m MODEL --explain",
            "predict t.csv -m MODEL --explain --only-anomalies",
            "rank t.csv -m MODEL",
            "rank t.csv",
            "rank t.csv -n 0",
            "rank mixed.csv",
            "rank wide.csv",
            "sweep t.csv --nu 0.01,0.05 --width 5,10",
        ):
            words = [folder / w if "." in w and w[0].isalpha() else w for w in line.split()]
            usage = process([OCSVM, *(model if w == "MODEL" else w for w in words), "-q"], runs=2)
            row(f"`{line}`", usage.seconds, round(usage.megabytes))
    detector = Detector().fit(frame)
    for title, work in (
        ("Detector().fit(frame)", lambda: Detector().fit(frame)),
        ("detector.predict(frame)", lambda: detector.predict(frame)),
        ("detector.predict(frame[:1])", lambda: detector.predict(frame[:1])),
        ("Detector().rank(frame)", lambda: Detector().rank(frame)),
    ):
        row(f"`{title}`", best_time(work), "")
