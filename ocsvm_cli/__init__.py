"""The one-class SVM: `Detector` for tables, `OneClassSVMDetector` for bare arrays."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ocsvm_cli.errors import ConvergenceWarning, InputError, NotFittedError, OcsvmWarning

if TYPE_CHECKING:
    from ocsvm_cli.detector import Detector
    from ocsvm_cli.svm.estimator import OneClassSVMDetector

__version__ = "0.2.0"
__all__ = [
    "ConvergenceWarning",
    "Detector",
    "InputError",
    "NotFittedError",
    "OcsvmWarning",
    "OneClassSVMDetector",
]

# Loaded on first use, so that each command pays only for what it needs.
_HOMES = {"Detector": "detector", "OneClassSVMDetector": "svm.estimator"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
