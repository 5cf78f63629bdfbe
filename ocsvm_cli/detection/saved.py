"""The saved form of a model, written out field by field so that no rename can change it."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ocsvm_cli.detection.calibration import Calibration
from ocsvm_cli.detection.copies import Copies
from ocsvm_cli.detection.group_levels import GroupLevels
from ocsvm_cli.detection.migrations import migrate
from ocsvm_cli.detection.model import DataFacts, FitFacts, Model
from ocsvm_cli.detection.saved_schema import load_schema, save_schema
from ocsvm_cli.detection.series_cuts import Tail
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.block import Block, Encoder
from ocsvm_cli.features.context import Context
from ocsvm_cli.features.dates import Dates
from ocsvm_cli.features.indicators import Blanks, Choices, Firsts
from ocsvm_cli.features.kinds import Kinds
from ocsvm_cli.features.lens import Lens
from ocsvm_cli.features.profile import Profile
from ocsvm_cli.features.scaled import Scaled
from ocsvm_cli.features.series.block import Past
from ocsvm_cli.features.series.series import Series
from ocsvm_cli.features.shapes import Shapes
from ocsvm_cli.features.surprise import Surprise
from ocsvm_cli.io.atomic import replacing
from ocsvm_cli.io.saved_file import SavedFormat
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.machine import Machine
from ocsvm_cli.svm.theory import Geometry

Saved = dict[str, Any]

MODEL_FORMAT = SavedFormat("model", version=2, remedy="restore it, or fit it again")
_BLOCKS: dict[str, Callable[[Saved], Block]] = {
    "scaled": Scaled.load,
    "blanks": Blanks.load,
    "choices": Choices.load,
    "firsts": Firsts.load,
    "kinds": Kinds.load,
    "dates": Dates.load,
    "past": Past.load,
}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """The bytes are read back first, so a model that would not open never replaces one."""
    data = MODEL_FORMAT.pack(plain(_model_fields(model)))
    try:
        _model_from(MODEL_FORMAT.unpack(data, path), path)
    except InputError:
        raise InputError(f"this model would not open again, so {path} is left as it was") from None
    with replacing(path) as file:
        file.write(data)


def load_model(path: str | os.PathLike[str]) -> Model:
    return _model_from(MODEL_FORMAT.read(path), path)


def plain(value: Any) -> Any:
    """With tuples as lists, and NumPy's scalars as Python's."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _model_fields(model: Model) -> Saved:
    machine, copies, calibration = model.machine, model.copies, model.calibration
    return {
        # Settings are saved under their keywords, which are public and so never renamed.
        "settings": model.settings._asdict(),
        "schema": save_schema(model.schema),
        "profile": model.profile.save(),
        "blocks": [block.save() for block in model.encoder.blocks],
        "lens": model.encoder.lens and model.encoder.lens.save(),
        "context": model.context.save(),
        "relative_scores": model.relative_scores,
        "group_levels": model.group_levels and model.group_levels.save(),
        "kernel": {
            "name": machine.kernel.name,
            "gamma": machine.kernel.gamma,
            "degree": machine.kernel.degree,
            "coef0": machine.kernel.coef0,
        },
        "machine": {"vectors": machine.vectors, "alpha": machine.alpha, "rho": machine.rho},
        "copies": {"keys": copies.keys, "vector": copies.vector, "share": copies.share},
        "calibration": {
            "levels": calibration.levels,
            "repeats": calibration.repeats,
            "gross": calibration.gross,
        },
        "alarm_rate": model.alarm_rate,
        "typical": model.typical,
        "facts": _facts_fields(model.facts),
        "series": model.series and model.series.save(),
        "tail": model.tail and model.tail.save(),
    }


def _model_from(saved: Saved, path: str | os.PathLike[str]) -> Model:
    try:
        saved = migrate(saved)
        given, machine, copies = saved["kernel"], saved["machine"], saved["copies"]
        kernel = Kernel(given["name"], given["gamma"], degree=given["degree"], coef0=given["coef0"])
        settings: Saved = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in saved["settings"].items()
        }
        return Model(
            settings=Settings(**settings),
            schema=load_schema(saved["schema"]),
            profile=Profile.load(saved["profile"]),
            encoder=_encoder_from(saved),
            context=Context.load(saved["context"]),
            relative_scores=saved["relative_scores"],
            group_levels=saved["group_levels"] and GroupLevels.load(saved["group_levels"]),
            machine=Machine(kernel, machine["vectors"], machine["alpha"], rho=machine["rho"]),
            copies=Copies(copies["keys"], copies["vector"], copies["share"]),
            calibration=Calibration(
                saved["calibration"]["levels"],
                saved["calibration"]["repeats"],
                saved["calibration"]["gross"],
            ),
            alarm_rate=saved["alarm_rate"],
            typical=saved["typical"],
            facts=_facts_from(saved["facts"]),
            series=Series.load(saved["series"]) if saved.get("series") else None,
            tail=Tail.load(saved["tail"]) if saved.get("tail") else None,
        )
    except (KeyError, TypeError, ValueError, IndexError, AttributeError):
        raise MODEL_FORMAT.damaged(path) from None


def _encoder_from(saved: Saved) -> Encoder:
    loaders, lens = dict(_BLOCKS), saved["lens"] and Lens.load(saved["lens"])
    if lens:
        loaders["shapes"] = partial(Shapes.load, marginals=lens.marginals)
        loaders["surprise"] = partial(Surprise.load, marginals=lens.marginals)
    return Encoder(tuple(loaders[block["kind"]](block) for block in saved["blocks"]), lens)


def _facts_fields(facts: FitFacts) -> Saved:
    data, shape = facts.data, facts.geometry
    return {
        "rows": data.rows,
        "rows_rejected": data.rows_rejected,
        "title_lines": data.title_lines,
        "missing_codes": data.missing_codes,
        "series_options": data.series_options,
        "ocsvm_version": facts.ocsvm_version,
        "fitted_at": facts.fitted_at,
        "sampled": facts.sampled,
        "nu": facts.nu,
        "tol": facts.tol,
        "converged": facts.converged,
        "violation": facts.violation,
        "iterations": facts.iterations,
        "gross_share": facts.gross_share,
        "geometry": {
            "rows": shape.rows,
            "support_vectors": shape.support_vectors,
            "outliers": shape.outliers,
            "w_norm": shape.w_norm,
            "margin": shape.margin,
            "total_slack": shape.total_slack,
            "radius": shape.radius,
        },
    }


def _facts_from(saved: Saved) -> FitFacts:
    shape = saved["geometry"]
    return FitFacts(
        data=DataFacts(
            rows=saved["rows"],
            rows_rejected=saved["rows_rejected"],
            title_lines=saved["title_lines"],
            missing_codes=tuple(saved["missing_codes"]),
            series_options=saved.get("series_options", ""),
        ),
        ocsvm_version=saved["ocsvm_version"],
        fitted_at=saved["fitted_at"],
        sampled=saved["sampled"],
        nu=saved["nu"],
        tol=saved["tol"],
        converged=saved["converged"],
        violation=saved["violation"],
        iterations=saved["iterations"],
        gross_share=saved["gross_share"],
        geometry=Geometry(
            rows=shape["rows"],
            support_vectors=shape["support_vectors"],
            outliers=shape["outliers"],
            w_norm=shape["w_norm"],
            margin=shape["margin"],
            total_slack=shape["total_slack"],
            radius=shape["radius"],
        ),
    )
