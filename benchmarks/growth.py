"""Time and memory at ten times the size, for the exact fit and for the defaults."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import OCSVM, heading, process, row
from benchmarks.solver import bare_loop
from benchmarks.tables import named
from ocsvm_cli import Detector


def run(data: Path | None) -> None:
    sizes = [("clusters-10", rows) for rows in (10_000, 100_000, 1_000_000)]
    sizes += [("normal-10", 1_000_000), ("cover", 286_048)]
    sizes += [(f"clusters-{columns}", 10_000) for columns in (200, 2000)]
    heading("table", "shape", "`fit --nu 0.05`, s", "MB", "bare loop, s", "`fit`, s", "MB")
    with TemporaryDirectory() as folder:
        path, model = Path(folder, "t.npy"), Path(folder, "m.joblib")
        for name, rows in sizes:
            np.save(path, table := named(data, name, rows))
            fit = [OCSVM, "fit", path, "-m", model, "-q"]
            exact = process([*fit, "--nu", 0.05], runs=1)
            vectors = Detector.load(model).inspect()["support_vectors"]
            bare, usual = bare_loop(rows, vectors, table.shape[1]), process(fit, runs=1)
            shape = f"{rows:,} × {table.shape[1]:,}"
            row(
                name,
                shape,
                exact.seconds,
                round(exact.megabytes),
                bare,
                usual.seconds,
                round(usual.megabytes),
            )
