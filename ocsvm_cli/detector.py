"""The one front door: everything that the commands do, on frames, arrays and files."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.conventions import Estimator
from ocsvm_cli.detection.defaults import NOVELTY, RANKING, Purpose
from ocsvm_cli.detection.inspection import DEFAULT_DELTA, Description, describe, describe_with_bound
from ocsvm_cli.detection.model import Cut, Model
from ocsvm_cli.detection.replacement import check_replacement
from ocsvm_cli.detection.sample import Sample, read_sample
from ocsvm_cli.detection.saved import load_model, save_model
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.errors import InputError, NotFittedError
from ocsvm_cli.features.batch import Counts
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.state_file import locked
from ocsvm_cli.pipeline.evaluation import Evaluation, Measures
from ocsvm_cli.pipeline.flood import Flood
from ocsvm_cli.pipeline.ranking import DEFAULT_TOP, Depth, Ranking, Worst, shortlists
from ocsvm_cli.pipeline.replay import Replay
from ocsvm_cli.pipeline.result import Result, join_results
from ocsvm_cli.pipeline.run import Request, Run
from ocsvm_cli.pipeline.source import Files, Piece, Source
from ocsvm_cli.pipeline.sweep import DEFAULT_NUS, Grid, Sweep, sweep
from ocsvm_cli.table.table import Table

if TYPE_CHECKING:
    import pandas as pd

    from ocsvm_cli.pipeline.state import State
    from ocsvm_cli.pipeline.watch import Watch

Columns: TypeAlias = str | int | Sequence[str | int] | None
Path: TypeAlias = str | os.PathLike[str]


@dataclass(kw_only=True, eq=False, repr=False)
class Detector(Estimator):
    """An anomaly detector for tables.

    Wherever a method takes `data`, that is a frame (pandas, polars or Arrow), an array, or the
    path of a file that the commands can read. A column is given by name or by position from 1.

    Parameters
    ----------
    alarm_rate : The share of new normal rows to flag. Default: 0.01, unless `nu` is given.
    nu : Alone, the paper's method: at most this share of the training rows is outside.
    kernel : "rbf", "linear", "poly" or "sigmoid".
    gamma : A number, "auto" (1 / features) or "scale" (1 / total variance).
    width : The paper's kernel width, 1 / gamma.
    degree, coef0 : The power of the poly kernel, and the constant in poly and sigmoid.
    tol : The solver's tolerance, as in LIBSVM. Default: 0.001.
    max_iter : Stop after this many steps, with a warning; 0 is no cap.
    scale : "auto", "standard", "robust", "minmax" or "none".
    max_train_rows : Train on a seeded sample of this many rows; 0 is all.
    columns : Use only these.
    ignore : Carry these along without modelling them.
    label : A class label, appended as unscaled 0/1 indicators.
    by : Each value of these columns has its own normal.
    time : The column of times. Each row is then judged against its past.
    only_high, only_low : In these columns, only moves in that direction count against a row.
    na : More words or numbers that mean missing.
    on_bad_row : "fail", "skip" the row, or "flag" it as an anomaly.
    delimiter, decimal, header : How files are written. None works it out from each file.
    encoding : Of text files. Default: UTF-8.
    skip_lines : Lines to pass over at the top of each file.
    sheet : Of a workbook, by name or position.
    """

    alarm_rate: float | None = None
    nu: float | None = None
    kernel: str = "rbf"
    gamma: float | str | None = None
    width: float | None = None
    degree: int = 3
    coef0: float = 0.0
    tol: float | None = None
    max_iter: int = 0
    scale: str = "auto"
    max_train_rows: int | None = None
    columns: Columns = None
    ignore: Columns = None
    label: str | int | None = None
    by: Columns = None
    time: str | int | None = None
    only_high: Columns = None
    only_low: Columns = None
    na: str | Sequence[str] | None = None
    on_bad_row: str = "fail"
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    skip_lines: int = 0
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        self._model: Model | None = None
        self.counts = Counts()  # of the rows that `fit` or `evaluate` last read
        self.settings.check()
        self._reading()

    def fit(self, data: Any, y: object = None) -> Detector:
        """Learn what is normal from mostly clean rows. `y` is ignored."""
        self._model, sample = _fit(self._source(data).tables(), self.settings, NOVELTY)
        self.counts = sample.counts
        return self

    def score(
        self,
        data: Any,
        y: object = None,
        *,
        alarm_rate: float | None = None,
        threshold: float | None = None,
        explain: bool = False,
        only_anomalies: bool = False,
        state: Path | None = None,
    ) -> pd.DataFrame:
        """The input with `score`, `log_ratio` and `p_value` added, and `reasons` if `explain`.

        `alarm_rate` moves the cut, or `threshold` flags the rows whose score is under it.
        With time, each call goes on from the end of training. With `state`, it goes on from the
        last call that named this file, and passes over the rows that were seen then.
        """
        request = Request(alarm_rate, threshold, explain=explain, only_anomalies=only_anomalies)
        return self._frame(data, request, state)

    def predict(
        self,
        data: Any,
        *,
        alarm_rate: float | None = None,
        threshold: float | None = None,
        explain: bool = False,
        only_anomalies: bool = False,
        incidents: bool = False,
        state: Path | None = None,
    ) -> pd.DataFrame:
        """As `score`, with `prediction` too: 1 for a normal row, -1 for an anomaly.

        With `incidents`, there is instead a row for each problem in a series.
        """
        request = Request(
            alarm_rate,
            threshold,
            True,
            explain=explain,
            only_anomalies=only_anomalies,
            incidents=incidents,
        )
        return self._frame(data, request, state)

    def decision_function(self, data: Any) -> Floats:
        """Each row's `score`, which is negative for an anomaly and NaN for a bad row."""
        result = self._result(data, Request())
        scores = np.full(result.counts.read, np.nan)
        scores[result.rows] = result.added["score"]
        return scores

    def rank(
        self,
        data: Any,
        n: int = DEFAULT_TOP,
        *,
        alarm_rate: float | None = None,
        threshold: float | None = None,
        only_anomalies: bool = False,
        incidents: bool = False,
    ) -> pd.DataFrame:
        """The `n` most atypical rows or `incidents` (0 for all), worst first, with reasons.

        A detector that is not fitted judges the rows by each other, and stays unfitted.
        """
        request = Request(alarm_rate, threshold, only_anomalies=only_anomalies, incidents=incidents)
        result = self.ranking(data, request, Depth(n)).result
        return result.as_frame(None) if incidents else result.as_frame(data, leading=True)

    def evaluate(
        self,
        data: Any,
        truth: str | int,
        normal: Any = None,
        *,
        alarm_rate: float | None = None,
        threshold: float | None = None,
    ) -> Measures:
        """ROC AUC, average precision, precision and recall against the column `truth`."""
        run = self._run(self.model, Request(alarm_rate, threshold))
        evaluation = Evaluation(run, truth, _listed(normal))
        for batch in run.batches(self._source(data).tables(run.model.schema)):
            evaluation.feed(batch)
        self.counts = evaluation.counts
        return evaluation.finish()

    def inspect(self, margin: float | None = None, delta: float = DEFAULT_DELTA) -> Description:
        """What `ocsvm inspect --json` prints."""
        model = self.model
        return describe(model) if margin is None else describe_with_bound(model, margin, delta)

    def sweep(
        self, data: Any, nu: Any = DEFAULT_NUS, width: Any = None, gamma: Any = None
    ) -> pd.DataFrame:
        """One row for each setting of the paper's method."""
        import pandas as pd

        grid = Grid(_listed(nu), _listed(width), _listed(gamma))
        return pd.DataFrame(self.sweeping(data, grid).columns())

    def save(self, path: str | os.PathLike[str], *, force: bool = True) -> None:
        """Write the model, replacing any old file all at once.

        Without `force`, a model of the same columns that was trained on far more is kept.
        """
        if not force:
            check_replacement(self.model, path)
        save_model(self.model, path)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        on_bad_row: str = "fail",
        *,
        na: str | Sequence[str] | None = None,
        **reading: Any,
    ) -> Detector:
        """Open a saved model, with the settings it was fitted with. No code in the file is run.

        The keywords are those of the constructor that say how files are read.
        """
        model = load_model(path)
        settings = model.settings._replace(
            on_bad_row=on_bad_row, na=model.settings.na + _listed(na)
        )
        detector = cls(**settings._asdict(), **reading)
        detector._model = model
        return detector

    # The commands call the next five, which give the same results without pandas.

    @contextmanager
    def remembering(self, request: Request, streaming: bool = False) -> Iterator[State | None]:
        """The state for `stream`, if the model has time. It is saved if the block succeeds.

        `streaming` says that each piece is safely written before the next is asked for.
        """
        run = self._run(self.model, request)
        with locked(request.state) if request.state is not None else nullcontext():
            state = run.new_state() if run.model.series else None
            if state:
                state.streaming = streaming
            yield state
            if state:
                state.save()

    def stream(
        self,
        data: Any,
        request: Request,
        finish: Callable[[Result], Piece],
        state: State | None = None,
    ) -> Generator[Piece, None, None]:
        """`finish` of each result, as its rows arrive. On a cluster, the workers call it."""
        run, source = self._run(self.model, request), self._source(data)
        if state and (request.incidents or request.state):
            state.paused = source.paused
        return source.map(partial(_finished, run, finish, state), run.model.schema)

    def ranking(
        self, data: Any, request: Request, depth: Depth, state: State | None = None
    ) -> Ranking:
        source = self._source(data)
        if self.fitted:
            run = self._run(self.model, request)
            worst = Worst(run, depth)
            if request.incidents:
                state = state or run.new_state()
                batches = run.batches(source.tables(run.model.schema), state)
                return _watch(run, state).ranked(batches, depth)
            with closing(source.map(partial(shortlists, run, depth), run.model.schema)) as parts:
                for shortlist in parts:
                    worst.merge(shortlist)
            return worst.finish()
        if source.scheduler is not None:
            raise InputError("--scheduler needs a model: fit one first, and name it with -m")
        settings = self.settings._replace(alarm_rate=request.alarm_rate or self.alarm_rate)
        settings.check()
        _check_time(settings, request)
        with closing(Replay(source)) as replay:
            model, sample = _fit(replay.first(), settings, RANKING)
            worst = Worst(run := self._run(model, request), depth)
            if request.incidents:
                state = run.new_state()
                state.incidents.silences.expect_nobody()
                return _watch(run, state).ranked([sample.batch], depth)
            for batch in [sample.batch] if sample.whole else run.batches(replay.again()):
                worst.feed(batch)
            return worst.finish()

    def flood(self, request: Request, counts: Counts) -> Flood | None:
        """If a run of `stream` flagged far more rows than the model promised."""
        return self._run(self.model, request).flood(counts)

    def sweeping(self, data: Any, grid: Grid) -> Sweep:
        if self.time is not None:
            raise InputError("sweep is for the paper's method, which knows nothing of time")
        return sweep(self._source(data), self.settings, grid)

    @property
    def settings(self) -> Settings:
        """The keywords that shape a model."""
        given: dict[str, Any] = {
            name: _listed(getattr(self, name)) if default == () else getattr(self, name)
            for name, default in Settings._field_defaults.items()
        }
        return Settings(**given)

    @property
    def fitted(self) -> bool:
        return self._model is not None

    @property
    def model(self) -> Model:
        if self._model is None:
            raise NotFittedError("this Detector is not fitted yet; call fit or Detector.load first")
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return self.fitted

    def _reading(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions._fields}).checked()

    def _source(self, data: Any) -> Source:
        self.settings.check()  # `set_params` may have changed them
        if self.time is not None and isinstance(data, Files) and data.scheduler is not None:
            raise InputError(
                "--scheduler cannot score a model with --time: each row needs the rows before it, "
                "and a cluster scores every file apart; leave out --scheduler"
            )
        return Source(data, self._reading())

    def _run(self, model: Model, request: Request) -> Run:
        _check_time(model.settings, request)
        cut = model.cut(request.alarm_rate, request.threshold)
        given = (
            request.alarm_rate,
            request.threshold,
            model.settings.alarm_rate,
            model.settings.nu,
        )
        if request.incidents and model.tail and all(value is None for value in given):
            cut = Cut(model.tail.incident, model.tail.incident)
        model = model._replace(schema=model.schema.with_na(self.settings.na))
        return Run(model, cut, request=request, on_bad_row=self.on_bad_row)

    def _result(self, data: Any, request: Request, state: State | None = None) -> Result:
        return join_results(list(self.stream(data, request, lambda result: result, state)))

    def _frame(self, data: Any, request: Request, path: Path | None) -> pd.DataFrame:
        request = request._replace(state=None if path is None else os.fspath(path))
        with self.remembering(request) as state:
            result = self._result(data, request, state)
            if request.incidents:
                return result._replace(rows=np.arange(len(result.rows))).as_frame(None)
            return result.as_frame(data)


def _fit(tables: Iterable[Table], settings: Settings, purpose: Purpose) -> tuple[Model, Sample]:
    sample = read_sample(tables, settings, for_later=purpose is NOVELTY)
    if settings.time is not None:
        from ocsvm_cli.detection.series_fitting import fit_with_time

        return fit_with_time(sample, settings, purpose)
    from ocsvm_cli.detection.fitting import fit_model

    return fit_model(sample, settings, purpose), sample


def _check_time(settings: Settings, request: Request) -> None:
    if settings.time is None and (request.incidents or request.state is not None):
        option = "--incidents" if request.incidents else "--state"
        raise InputError(
            f"{option} needs time: name its column with --time when the model is fitted"
        )


def _finished(
    run: Run, finish: Callable[[Result], Piece], state: State | None, tables: Iterable[Table]
) -> Iterator[Piece]:
    if state and run.request.incidents:
        return map(finish, _watch(run, state).results(run.batches(tables, state)))
    return map(finish, run.results(tables, state))


def _watch(run: Run, state: State) -> Watch:
    from ocsvm_cli.pipeline.watch import Watch

    return Watch(run, state)


def _listed(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return (value,) if np.isscalar(value) else tuple(value)
