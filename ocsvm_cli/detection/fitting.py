"""From a training sample to a model: design the features, solve, calibrate."""

from __future__ import annotations

import time
import warnings

from ocsvm_cli import __version__
from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection import defaults
from ocsvm_cli.detection.adaptive import adaptive_design
from ocsvm_cli.detection.calibration import calibrate
from ocsvm_cli.detection.copies import find_copies
from ocsvm_cli.detection.design import Design, plain_design
from ocsvm_cli.detection.group_levels import fit_group_levels
from ocsvm_cli.detection.model import FitFacts, Model
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.detection.settings import DEFAULT_ALARM_RATE, Settings
from ocsvm_cli.errors import OcsvmWarning
from ocsvm_cli.features.context import NEW_GROUP
from ocsvm_cli.svm.theory import geometry
from ocsvm_cli.threads import by_slices

_LONG_FIT_SECONDS = 60
# Training rows that are scored once more as if their group were new, to calibrate new groups.
_STRANGERS = 3000


def fit_model(sample: Sample, settings: Settings, purpose: defaults.Purpose) -> Model:
    if settings.adaptive:
        return train(sample, adaptive_design(sample, settings, purpose), settings)
    return train(sample, plain_design(sample, settings), settings)


def train(sample: Sample, design: Design, settings: Settings) -> Model:
    parameters = settings.parameters(defaults.NU, design.gamma)
    if parameters.gamma == "auto":
        parameters = parameters._replace(gamma=1 / design.trained_width)
    trained = design.training.train(parameters, _warn_if_long)
    machine, solution = trained.machine, trained.solution
    identity = sample.context.identity(sample.schema)
    copies = find_copies(
        trained.distinct,
        support=solution.support,
        alpha=solution.alpha * parameters.nu * trained.distinct.weights.sum(),
        values=design.values[:identity],
        counts=design.counts,
        left_out=design.left_out,
    )

    def levels_of(values: Floats) -> Floats:
        def of(rows: slice) -> Floats:
            part = values[:, rows]
            return machine.levels(design.encoder.encode(part), copies.own(part[:identity]))

        return by_slices(of, values.shape[1], design.encoder.width)

    levels, group_levels = levels_of(design.held), None
    if (lens := design.encoder.lens) and sample.context.groups:
        strangers = design.held[:, :_STRANGERS].copy()
        strangers[identity - 1] = NEW_GROUP
        codes = lens.group_codes(design.held)
        group_levels = fit_group_levels(
            levels, codes, strangers=levels_of(strangers), size=sample.context.standing + 1
        )
        levels = group_levels.apply(levels, codes)
    return Model(
        settings=settings,
        schema=sample.schema,
        context=sample.context,
        profile=design.profile,
        encoder=design.encoder,
        machine=machine,
        copies=copies,
        relative_scores=settings.adaptive,
        group_levels=group_levels,
        calibration=calibrate(
            levels, design.repeats, machine.kernel.gaussian, gross=design.counted_gross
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
            gross_share=design.gross_share,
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
