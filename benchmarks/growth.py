"""Time and memory at ten times the size, for the exact fit and for the defaults."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import OCSVM, heading, process, row
from benchmarks.tables import made_up, named, write_csv


def run(data: Path | None) -> None:
    sizes = [("clusters-10", rows) for rows in (10_000, 100_000, 1_000_000)]
    sizes += [(f"clusters-{columns}", 10_000) for columns in (200, 2000)]
    heading("table", "shape", "`fit --nu 0.05`, s", "MB", "`fit`, s", "MB")
    with TemporaryDirectory() as folder:
        path, model = Path(folder, "t.npy"), Path(folder, "m.joblib")
        for name, rows in sizes:
            np.save(path, table := named(data, name, rows))
            fit = [OCSVM, "fit", path, "-m", model, "-q"]
            exact = process([*fit, "--nu", 0.05], runs=1)
            usual = process(fit, runs=1)
            shape = f"{rows:,} × {table.shape[1]:,}"
            row(
                name,
                shape,
                exact.seconds,
                round(exact.megabytes),
                usual.seconds,
                round(usual.megabytes),
            )
        print()
        _ten_million(Path(folder, "t.csv"), model)


def _ten_million(path: Path, model: Path) -> None:
    heading("10,000,000 × 10, CSV", "s", "MB")
    write_csv(made_up(10_000_000, 10), path)
    for command in (["fit", path, "-m", model], ["rank", path]):
        usage = process([OCSVM, *command, "-q"], runs=1)
        row(f"`{command[0]}`", usage.seconds, round(usage.megabytes))
