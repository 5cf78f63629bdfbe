"""Fitting and scoring through Python, beside scikit-learn and, if it is installed, ThunderSVM."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.svm import OneClassSVM

from benchmarks.measure import best_time, geometric_mean, heading, row
from benchmarks.tables import named
from ocsvm_cli import OneClassSVMDetector
from ocsvm_cli.threads import thread_count

PEERS: dict[str, Any] = {"scikit-learn": partial(OneClassSVM, cache_size=2000)}
with suppress(ImportError, OSError):
    import thundersvm

    PEERS["ThunderSVM"] = partial(thundersvm.OneClassSVM, n_jobs=thread_count())

_SCORED_ROWS = 10_000


class Case(NamedTuple):
    table: str
    rows: int
    nu: float
    sharpness: float  # gamma × columns
    kernel: str = "rbf"


SEVEN = [
    Case("mnist", 7_603, 0.1, 1),
    Case("magic.gamma", 19_020, 0.1, 1),
    Case("magic.gamma", 19_020, 0.5, 4),
    Case("campaign", 20_000, 0.05, 1),
    Case("campaign", 20_000, 0.5, 4),
    Case("shuttle", 49_097, 0.05, 1),
    Case("cover", 50_000, 0.1, 1),
]
FIVE_MORE = [
    Case("donors", 50_000, 0.1, 1),
    Case("cover", 20_000, 0.9, 1),
    Case("cover", 10_000, 0.1, 16),
    Case("clusters-30", 30_000, 0.2, 1),
    Case("clusters-300", 10_000, 0.1, 1),
]
# The default settings, narrow kernels, wide tables and the other kernels.
GRID = [
    Case("clusters-10", 5_000, 0.8, 4),
    Case("clusters-10", 5_000, 0.8, 40),
    Case("normal-2", 5_000, 0.8, 40),
    Case("usps", 2_007, 0.05, 266 / 128),
    Case("campaign", 5_000, 0.5, 32),
    Case("normal-2", 20_000, 0.05, 8),
    Case("clusters-2000", 2_000, 0.1, 1),
    *(Case("clusters-10", 10_000, 0.1, 1, kernel) for kernel in ("linear", "poly", "sigmoid")),
]


def _time(data: Path | None, case: Case) -> dict[str, float]:
    table = named(data, case.table, case.rows)
    if case.kernel in ("linear", "poly"):
        table = table - table.min(axis=0) + 1
    settings = {"kernel": case.kernel, "nu": case.nu, "gamma": case.sharpness / table.shape[1]}
    some, fit, score = table[:_SCORED_ROWS], {}, {}
    for name, make in {"ocsvm": OneClassSVMDetector, **PEERS}.items():
        model = make(
            **settings | {"kernel": "polynomial"}
            if (name, case.kernel) == ("ThunderSVM", "poly")
            else settings
        )
        fit[name] = best_time(partial(model.fit, table))
        score[name] = best_time(partial(model.decision_function, some))
    ratios = {
        "fit against scikit-learn": fit["scikit-learn"] / fit["ocsvm"],
        "fit against the fastest peer": min(fit[name] for name in PEERS) / fit["ocsvm"],
        "scoring against scikit-learn": score["scikit-learn"] / score["ocsvm"],
        "scoring against the fastest peer": min(score[name] for name in PEERS) / score["ocsvm"],
    }
    _, fit_gain, _, score_gain = ratios.values()
    name = case.table if case.kernel == "rbf" else f"{case.table}, {case.kernel}"
    shape = f"{len(table):,} × {table.shape[1]:,}"
    gains = f"{fit_gain:.3g}×", f"{score_gain:.3g}×"
    row(name, shape, case.nu, float(case.sharpness), *fit.values(), *gains)
    return ratios


def _table(data: Path | None, cases: list[Case]) -> list[dict[str, float]]:
    heading("table", "shape", "nu", "gamma·d", "ocsvm, s", *PEERS, "fit", "scoring")
    return [_time(data, case) for case in cases]


def headline(data: Path | None) -> None:
    results = _table(data, SEVEN + FIVE_MORE)
    print()
    heading("geometric mean", "first seven", "all twelve")
    for name in results[0]:
        ratios = [result[name] for result in results]
        row(name, geometric_mean(ratios[: len(SEVEN)]), geometric_mean(ratios))


def grid(data: Path | None) -> None:
    _table(data, GRID)
