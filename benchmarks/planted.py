"""Real tables of numbers and categories, in which a few cells are made wrong and then sought."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, IsolationForest
from sklearn.metrics import average_precision_score

from benchmarks.measure import heading, row
from benchmarks.tables import halves
from ocsvm_cli import Detector

KINDS = ("slip", "number", "category")
_WRONG_SHARE = 0.015
_MOST_CHOICES = 200  # for a forest to predict


def spoil(clean):
    """The table, and for each spoilt row its kind of error and its column.

    A slip is a number times ten or a tenth. The other kinds are the cell of another row.
    """
    random, table, planted = np.random.default_rng(1), clean.copy(), {}
    numbers = list(clean.select_dtypes("number"))
    categories = [name for name in clean if name not in numbers]
    while len(planted) < max(3 * len(KINDS), _WRONG_SHARE * len(clean)):
        kind = KINDS[len(planted) % len(KINDS)]
        name = str(random.choice(categories if kind == "category" else numbers))
        at, other = random.integers(len(clean), size=2).tolist()
        old, new = clean.at[at, name], clean.at[other, name]
        if kind == "slip":
            new = float(f"{old * 10.0 ** random.choice([-1, 1]):.12g}")
        if at not in planted and pd.notna(old) and pd.notna(new) and new != old:
            table.at[at, name], planted[at] = new, (kind, name)
    return table, planted


def _ours(table):
    ranked = Detector().rank(table, n=0).drop(columns=table.columns).sort_index()
    ranked = ranked.rename(columns=lambda name: name.removeprefix("ocsvm_"))
    return -ranked["log_ratio"].to_numpy(), ranked["reasons"].to_numpy()


def _isolation(table):
    coded = pd.get_dummies(table, dtype=float)
    coded = coded.fillna(coded.median())
    return -IsolationForest(random_state=0).fit(coded).score_samples(coded), None


def _column_forests(table):
    """Each column is predicted from the others, out of bag, and the surprises are added up."""
    numbers = table.select_dtypes("number")
    codes = {name: pd.factorize(table[name])[0] for name in table if name not in numbers}
    coded = numbers.fillna(numbers.median()).join(pd.DataFrame(codes, index=table.index))
    total = np.zeros(len(table))
    trees = {"min_samples_leaf": 3, "bootstrap": True, "oob_score": True, "random_state": 0}
    for name, values in coded.items():
        others = coded.drop(columns=name)
        if name in numbers:
            misses = values - ExtraTreesRegressor(40, **trees).fit(others, values).oob_prediction_
            spread = misses.abs().quantile(0.8) / 1.28 + values.std() / 100
            total += 2 * np.log1p((misses / spread) ** 2 / 3)
        elif values.nunique() <= _MOST_CHOICES:
            forest = ExtraTreesClassifier(40, **trees).fit(others, values)
            own = np.searchsorted(forest.classes_, values)
            total -= np.log(forest.oob_decision_function_[np.arange(len(own)), own] + 0.003)
    return np.nan_to_num(np.asarray(total)), None


METHODS = {
    "ocsvm": _ours,
    "a forest for each column": _column_forests,
    "IsolationForest": _isolation,
}


def _figures(table, planted, method):
    oddness, reasons = method(table)
    kinds = np.array([planted.get(at, ("",))[0] for at in range(len(table))])
    among = [np.ones(len(table), dtype=bool), *((kinds == "") | (kinds == kind) for kind in KINDS)]
    precisions = [average_precision_score(kinds[rows] != "", oddness[rows]) for rows in among]
    top = np.argsort(-oddness, kind="stable")[: len(planted)].tolist()
    found = [at for at in top if at in planted and reasons is not None]
    named = [reasons[at].startswith(f"{planted[at][1]} ") for at in found]
    return [*precisions, np.mean(named) if named else np.nan]


def run(data: Path) -> None:
    for part, paths in halves(data / "mixed", "*.parquet"):
        spoilt = [spoil(pd.read_parquet(path)) for path in paths]
        print(f"\nAverage precision, {part}: {len(paths)} tables\n")
        heading("method", "all", *KINDS, "named first")
        for name, method in METHODS.items():
            means = pd.DataFrame([_figures(*pair, method) for pair in spoilt]).mean()
            row(name, *("" if np.isnan(mean) else f"{mean:.3f}" for mean in means))
