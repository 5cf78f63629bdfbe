"""The method's parameters and their ranges."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.svm.kernels import KERNELS


class Parameters(NamedTuple):
    """The method's parameters; see `OneClassSVMDetector`."""

    kernel: str = "rbf"
    nu: float = 0.1
    gamma: float | str = "auto"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    max_iter: int = 0

    def check(self) -> None:
        named = isinstance(self.gamma, str) and self.gamma in ("auto", "scale")
        rules = {
            "kernel": (self.kernel in KERNELS, f"one of {', '.join(KERNELS)}"),
            "nu": (is_finite_real(self.nu) and 0 < self.nu <= 1, "above 0 and at most 1"),
            "gamma": (
                named or (is_positive(self.gamma) and float(self.gamma) < 1e100),
                "'auto', 'scale' or a positive number under 1e100",
            ),
            "degree": (is_integer(self.degree) and self.degree >= 0, "a whole number, 0 or more"),
            "coef0": (is_finite_real(self.coef0), "a finite number"),
            "tol": (is_positive(self.tol), "a positive number"),
            "max_iter": (is_integer(self.max_iter), "a whole number"),
        }
        for name, (holds, wanted) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {wanted}, not {getattr(self, name)!r}")


def is_finite_real(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def is_positive(value: object) -> bool:
    return isinstance(value, Real) and is_finite_real(value) and float(value) > 0


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
