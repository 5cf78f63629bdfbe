"""The library's front door: everything that the commands do, on frames, arrays and files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ocsvm_cli.detection import inspection
from ocsvm_cli.detection.defaults import RANKING
from ocsvm_cli.detection.fitting import Fitter
from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.errors import InputError, NotFittedError
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.memory import table_from_data
from ocsvm_cli.io.reader import read_all
from ocsvm_cli.pipeline import evaluation, sweep
from ocsvm_cli.pipeline.ranking import Ranking
from ocsvm_cli.pipeline.scoring import Result, Scoring
from ocsvm_cli.table.table import Table

if TYPE_CHECKING:
    import pandas as pd


class Detector:
    """An anomaly detector for tables.

    The settings are the options of `ocsvm fit`, as keywords: nu, alarm_rate, kernel, gamma, width,
    degree, coef0, tol, max_iter, scale, max_train_rows, columns, ignore, label, na, on_bad_row.
    `data` is a DataFrame, an array, or the path of a file that the commands can read.
    """

    def __init__(self, **settings: Any) -> None:
        if unknown := sorted(set(settings) - set(Settings._fields)):
            known = ", ".join(Settings._fields)
            raise InputError(f"unknown setting {unknown[0]!r}; the settings are {known}")
        lists: dict[str, Any] = {
            name: _listed(settings.get(name)) for name in ("columns", "ignore", "na")
        }
        self.settings = Settings(**settings | lists)
        self.settings.check()
        self._model: Model | None = None

    def fit(self, data: Any) -> Detector:
        """Learn what is normal from mostly clean rows."""
        self._model = Fitter(_as_table(data), self.settings).fit()
        return self

    def score(self, data: Any, **options: Any) -> pd.DataFrame:
        """The input with `score`, `log_ratio` and `p_value` added.

        The options are explain, only_anomalies, and alarm_rate or threshold.
        """
        return self._scored(data, self._scoring(**options))

    def predict(self, data: Any, **options: Any) -> pd.DataFrame:
        """As `score`, with `prediction` too: 1 for a normal row, -1 for an anomaly."""
        return self._scored(data, self._scoring(predict=True, **options))

    def rank(self, data: Any, n: int = 20) -> pd.DataFrame:
        """The `n` most atypical rows (0 for all), worst first, with reasons.

        A detector that is not fitted judges the rows by each other, and stays unfitted.
        """
        table, model, values = (
            _as_table(data, self._model and self._model.schema),
            self._model,
            None,
        )
        if model is None:
            fitter = Fitter(table, self.settings, RANKING)
            model, values = fitter.fit(), fitter.values
        ranking = Ranking(
            Scoring(model, model.cut(), on_bad_row=self.settings.on_bad_row), n
        ).check()
        return _as_frame(data, ranking.result(ranking.shortlist(table, values)), leading=True)

    def evaluate(
        self, data: Any, truth: str | int, normal: Any = None, **cut: Any
    ) -> dict[str, Any]:
        """ROC AUC, average precision, precision and recall against the column `truth`."""
        scoring = self._scoring(**cut)
        table = _as_table(data, scoring.model.schema)
        return evaluation.evaluate(scoring, [table], truth, _listed(normal))[0]

    def inspect(
        self, margin: float | None = None, delta: float = inspection.DEFAULT_DELTA
    ) -> dict[str, Any]:
        """What `ocsvm inspect --json` prints."""
        model = self._fitted()
        bound = {} if margin is None else inspection.guarantee(model, margin, delta)
        return inspection.describe(model) | bound

    def sweep(
        self, data: Any, nu: Any = sweep.DEFAULT_NUS, width: Any = None, gamma: Any = None
    ) -> pd.DataFrame:
        """One row for each setting of the paper's method."""
        import pandas as pd

        grid = _listed(nu), _listed(width), _listed(gamma)
        return pd.DataFrame(sweep.sweep(_as_table(data), self.settings, *grid).columns())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, replacing any old file all at once."""
        self._fitted().save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], on_bad_row: str = "fail") -> Detector:
        """Open a saved model, with the settings it was fitted with. No code in the file is run."""
        model = Model.load(path)
        detector = cls(**model.facts["settings"] | {"on_bad_row": on_bad_row})
        detector._model = model
        return detector

    def _fitted(self) -> Model:
        if self._model is None:
            raise NotFittedError("this Detector is not fitted yet; call fit or Detector.load first")
        return self._model

    def _scoring(
        self,
        predict: bool = False,
        *,
        alarm_rate: float | None = None,
        threshold: float | None = None,
        explain: bool = False,
        only_anomalies: bool = False,
    ) -> Scoring:
        model = self._fitted()
        cut = model.cut(alarm_rate, threshold)
        return Scoring(model, cut, predict, explain, only_anomalies, self.settings.on_bad_row)

    def _scored(self, data: Any, scoring: Scoring) -> pd.DataFrame:
        return _as_frame(data, scoring.score(_as_table(data, scoring.model.schema)), leading=False)


def _listed(value: Any) -> Sequence[Any]:
    if value is None:
        return []
    return [value] if np.isscalar(value) else list(value)


def _is_frame(data: Any) -> bool:
    return hasattr(data, "iloc")


def _as_table(data: Any, schema: Schema | None = None) -> Table:
    if isinstance(data, str | os.PathLike):
        return read_all([os.fspath(data)], ReadOptions(), schema)
    table = table_from_data(data)
    return schema.name_columns(table) if schema else table


def _as_frame(data: Any, result: Result, leading: bool) -> pd.DataFrame:
    """The caller's own rows, index and types, beside the added columns."""
    import pandas as pd
    import pyarrow as pa

    if _is_frame(data):
        rows = data if not leading and len(result.rows) == len(data) else data.iloc[result.rows]
    else:
        rows = pa.table(result.table.columns, names=result.table.names).to_pandas()
        rows.index = result.rows
    added = dict(zip(result.added_names, result.added.values(), strict=True))
    parts = [rows, pd.DataFrame(added, index=rows.index)]
    frame: pd.DataFrame = pd.concat(parts[::-1] if leading else parts, axis=1)
    return frame
