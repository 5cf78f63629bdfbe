"""From a training sample to a model: design the features, solve, calibrate."""

from __future__ import annotations

import time
import warnings

import numpy as np

from ocsvm_cli import __version__
from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection import defaults
from ocsvm_cli.detection.calibration import calibrate, count_gross
from ocsvm_cli.detection.copies import find_copies, usual_repeats
from ocsvm_cli.detection.design import Design, design_table
from ocsvm_cli.detection.model import FitFacts, Model
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.detection.settings import DEFAULT_ALARM_RATE, Settings
from ocsvm_cli.errors import OcsvmWarning
from ocsvm_cli.svm.theory import geometry
from ocsvm_cli.threads import by_slices

_LONG_FIT_SECONDS = 60


def fit_model(sample: Sample, settings: Settings, purpose: defaults.Purpose) -> Model:
    return train(sample, design_table(sample, settings, purpose), settings)


def train(sample: Sample, design: Design, settings: Settings) -> Model:
    parameters = settings.parameters(defaults.NU, design.gamma)
    if parameters.gamma == "auto":
        parameters = parameters._replace(gamma=1 / design.trained_width)
    trained = design.training.train(parameters, _warn_if_long)
    machine, solution = trained.machine, trained.solution
    copies = find_copies(
        trained.distinct,
        support=solution.support,
        alpha=solution.alpha * parameters.nu * trained.distinct.weights.sum(),
        values=design.values,
        counts=design.counts,
        at_scoring=settings.calibrated,
    )

    def held_levels(rows: slice) -> Floats:
        part = design.held[:, rows]
        return machine.levels(design.encoder.encode(part), copies.own(part))

    levels = np.sort(by_slices(held_levels, design.held.shape[1], design.encoder.width))
    gross = count_gross(levels, machine.kernel.gamma * design.variance) if design.variance else 0
    return Model(
        settings=settings,
        schema=sample.schema,
        profile=design.profile,
        encoder=design.encoder,
        machine=machine,
        copies=copies,
        calibration=calibrate(
            levels[gross:], usual_repeats(design.counts), machine.kernel.gaussian
        ),
        alarm_rate=float(settings.alarm_rate or DEFAULT_ALARM_RATE)
        if settings.calibrated
        else None,
        typical=design.typical,
        facts=FitFacts(
            data=sample.facts,
            ocsvm_version=__version__,
            fitted_at=time.time(),
            sampled=design.sampled,
            nu=float(parameters.nu),
            tol=float(parameters.tol),
            converged=bool(solution.converged),
            violation=float(solution.violation),
            iterations=int(solution.steps),
            gross_share=gross / len(levels),
            geometry=geometry(trained, parameters.nu, design.counts),
        ),
    )


def _warn_if_long(seconds: float) -> None:
    if seconds > _LONG_FIT_SECONDS:
        warnings.warn(
            f"this exact fit may take about {seconds / 60:.0f} min; --max-train-rows 50000 would "
            "train on a sample in seconds, and every row can still be scored",
            OcsvmWarning,
            stacklevel=2,
        )
