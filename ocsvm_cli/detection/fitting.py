"""Fit a model to a table: roles, scaling, defaults, the solver, calibration."""

from __future__ import annotations

import time
import warnings

import numpy as np

from ocsvm_cli import __version__
from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection import defaults
from ocsvm_cli.detection.calibration import calibrate, count_gross
from ocsvm_cli.detection.copies import comparable, find_copies, usual_repeats
from ocsvm_cli.detection.model import Model, levels_by, plain
from ocsvm_cli.detection.settings import DEFAULT_ALARM_RATE, Settings
from ocsvm_cli.errors import InputError, OcsvmWarning
from ocsvm_cli.features.roles import Choice, assign_roles
from ocsvm_cli.features.scaling import fit_encoder
from ocsvm_cli.features.schema import NUMBER, bad_row_error
from ocsvm_cli.features.sentinels import missing_codes
from ocsvm_cli.pipeline.scoring import Counts
from ocsvm_cli.svm.duplicates import merge_duplicates
from ocsvm_cli.svm.theory import geometry
from ocsvm_cli.svm.training import TrainingSet
from ocsvm_cli.table.table import Table
from ocsvm_cli.threads import serial_blas

_FEWEST_CALIBRATION_ROWS = 3
_LONG_FIT_SECONDS = 60
_ROWS_FOR_EACH_LEVEL = 5


class Fitter:
    """A table made ready for training, once, for any number of values of nu and gamma."""

    def __init__(
        self, table: Table, settings: Settings, purpose: defaults.Purpose = defaults.NOVELTY
    ) -> None:
        settings.check()
        self._settings = settings
        matrix = self._read(table)
        rows = matrix.shape[1]
        most = settings.max_train_rows
        if most is None:
            most = defaults.TRAIN_ROWS if settings.nu is None else 0
        sampled = 0 < most < rows
        drawn = _draw(rows, max(most, defaults.CALIBRATION_ROWS), shuffle=sampled)
        few = rows <= defaults.CALIBRATION_ROWS
        self._held = matrix if few else matrix[:, drawn[: defaults.CALIBRATION_ROWS]]
        centred = settings.kernel not in ("linear", "poly")
        self._encoder = fit_encoder(self._schema, matrix, settings.scaling, drawn, centred)
        if sampled:
            matrix = matrix[:, self._with_every_level(matrix, drawn[:most])]
        self._facts |= {"rows": rows, "sampled": sampled}

        distinct = merge_duplicates(comparable(matrix), np.ones(matrix.shape[1]))
        self._values, self._counts = matrix[:, distinct.first], distinct.weights
        features, weights = self._encoder.encode(self._values), self._counts
        self._gamma: float | str = "scale"
        self._variance: float | None = None  # of the core, once that is found
        if settings.calibrated and settings.kernel == "rbf":
            with serial_blas:
                features, weights = self._adapt(features, purpose)
        self._typical = np.einsum("i,ij->j", weights, features) / weights.sum()
        self._training = TrainingSet(features, weights)

    def fit(self, **changes: float | str | None) -> Model:
        """`changes` replaces nu, gamma or width."""
        settings = self._settings._replace(**changes)  # type: ignore[arg-type]
        settings.check()
        parameters = settings.parameters(defaults.NU, self._gamma)
        if parameters.gamma == "auto":
            parameters = parameters._replace(gamma=1 / self._encoder.trained_width)
        trained = self._training.train(parameters, _warn_if_long)
        machine, solution = trained.machine, trained.solution
        alpha = solution.alpha * parameters.nu * trained.distinct.weights.sum()
        copies = find_copies(
            trained.distinct,
            solution.support,
            alpha,
            self._values,
            self._counts,
            settings.calibrated,
        )
        levels = np.sort(levels_by(machine, self._encoder, copies.own, self._held))
        gaussian = machine.kernel.gaussian
        gross = count_gross(levels, machine.kernel.gamma * self._variance) if self._variance else 0
        calibration = calibrate(levels[gross:], usual_repeats(self._counts), gaussian)
        facts = self._facts | {
            "ocsvm_version": __version__,
            "fitted_at": time.time(),
            "nu": float(parameters.nu),
            "scale": settings.scaling,
            "tol": float(parameters.tol),
            "settings": settings,
            "converged": solution.converged,
            "violation": solution.violation,
            "iterations": solution.steps,
            "gross_share": gross / len(levels),
            "geometry": geometry(trained, parameters.nu, self._counts),
        }
        rate = float(settings.alarm_rate or DEFAULT_ALARM_RATE) if settings.calibrated else None
        return Model(
            self._schema,
            self._encoder,
            machine,
            copies,
            calibration,
            rate,
            self._typical,
            plain(facts),
        )

    def _read(self, table: Table) -> Floats:
        """The values of the good rows."""
        settings, name = self._settings, table.sources[0].name
        if not table.height:
            raise InputError(f"{name} has no rows")
        fail = settings.on_bad_row == "fail"
        if len(table.faults) == table.height:
            raise InputError(f"{table.where(0)}: {table.faults[0]}")
        choice = Choice(settings.columns, settings.ignore, settings.label, settings.na)
        self._schema, self.values = assign_roles(table, choice)
        matrix = self.values.matrix
        guessing = settings.scaling == "auto" and not settings.na
        if codes := missing_codes(self._schema, matrix) if guessing else []:
            self._schema = self._schema.with_na([f"{code:.0f}" for code in codes])
            matrix[np.isin(matrix, codes)] = np.nan
        self.counts = Counts.of(table, self.values, 0)
        if self.values.causes:
            if fail:
                raise bad_row_error(table, self.values)
            matrix = matrix[:, ~self.values.bad]
        fewest = _FEWEST_CALIBRATION_ROWS if settings.calibrated else 1
        if matrix.shape[1] < fewest:
            raise InputError(
                f"{name} has too few good rows to fit: {matrix.shape[1]}, of {fewest} needed"
            )
        titles = table.sources[0].preamble - table.named
        self._facts = {
            "rows_rejected": len(self.values.causes),
            "title_lines": max(titles, 0),
            "missing_codes": codes,
        }
        return matrix

    def _with_every_level(self, matrix: Floats, sample: Indices) -> Indices:
        """The sample, and a few rows of each level that it happened to miss."""
        extra = [np.zeros(0, dtype=np.intp)]
        for values, column in zip(matrix, self._schema.used, strict=True):
            if column.role != NUMBER:
                rows = np.flatnonzero(~np.isin(values, values[sample]))
                rows = rows[np.argsort(values[rows], kind="stable")]
                earlier = np.arange(len(rows)) - np.searchsorted(values[rows], values[rows])
                extra.append(rows[earlier < _ROWS_FOR_EACH_LEVEL])
        return np.union1d(sample, np.concatenate(extra)[: len(sample) // 4])

    def _adapt(self, features: Floats, purpose: defaults.Purpose) -> tuple[Floats, Floats]:
        """Choose the metric and the width; returns the features and weights to train on."""
        counts = self._counts
        core = defaults.find_core(self._values, features, counts, purpose)
        if self._encoder.squash:
            numbers = features[core, : len(self._encoder.numbers.place)]
            self._encoder = self._encoder._replace(
                mixing=defaults.decorrelation(numbers, counts[core])
            )
            features = self._encoder.encode(self._values)
        self._encoder = self._encoder.usual_within(self._values[:, core])
        self._variance = variance = defaults.core_variance(features, counts, core)
        self._gamma = purpose.sharpness / variance
        if self._settings.nu is not None:  # nu keeps its meaning only if all rows count alike
            return features, counts
        weights = defaults.training_weights(features, counts, core, variance, purpose)
        kept = weights > 0
        self._values, self._counts = self._values[:, kept], counts[kept]
        return features[kept], weights[kept]


def _draw(rows: int, most: int, shuffle: bool) -> Indices:
    """Up to `most` row numbers: a seeded sample in random order, if one is needed."""
    if rows <= most and not shuffle:
        return np.arange(rows)
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def _warn_if_long(seconds: float) -> None:
    if seconds > _LONG_FIT_SECONDS:
        warnings.warn(
            f"this exact fit may take about {seconds / 60:.0f} min; --max-train-rows 50000 would "
            "train on a sample in seconds, and every row can still be scored",
            OcsvmWarning,
            stacklevel=2,
        )
