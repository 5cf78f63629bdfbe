"""What the user asks of a fit. None leaves a setting to the tool."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.features.scaling import SCALES
from ocsvm_cli.features.schema import BAD_ROW_RULES
from ocsvm_cli.svm.parameters import Parameters, is_finite_real, is_integer, is_positive

DEFAULT_ALARM_RATE = 0.01


class Settings(NamedTuple):
    nu: float | None = None
    alarm_rate: float | None = None
    kernel: str = "rbf"
    gamma: float | str | None = None
    width: float | None = None
    degree: int = 3
    coef0: float = 0.0
    tol: float | None = None
    max_iter: int = 0
    scale: str = "auto"
    max_train_rows: int | None = None
    columns: Sequence[str | int] = ()
    ignore: Sequence[str | int] = ()
    label: str | int | None = None
    na: Sequence[str] = ()
    on_bad_row: str = "fail"

    @property
    def calibrated(self) -> bool:
        """False for the paper's method as written, which nu alone asks for."""
        return self.nu is None or self.alarm_rate is not None

    @property
    def scaling(self) -> str:
        adaptive = self.calibrated and self.kernel == "rbf"
        return "standard" if self.scale == "auto" and not adaptive else self.scale

    def parameters(self, nu: float = 1.0, gamma: float | str = "scale") -> Parameters:
        """The solver's parameters, with `nu` and `gamma` standing in for those not given."""
        given = self.gamma if self.width is None else 1 / self.width
        return Parameters(
            self.kernel,
            nu if self.nu is None else self.nu,
            gamma if given is None else given,
            self.degree,
            self.coef0,
            Parameters().tol if self.tol is None else self.tol,
            self.max_iter,
        )

    def check(self) -> None:
        if self.width is not None and not is_positive(self.width):
            raise InputError(f"width must be a positive number, not {self.width!r}")
        if self.width is not None and self.gamma is not None:
            raise InputError("give gamma or width, not both: gamma is 1 / width")
        self.parameters().check()
        check_alarm_rate(self.alarm_rate)
        for name, choices in (("scale", SCALES), ("on_bad_row", BAD_ROW_RULES)):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        rows = self.max_train_rows
        if rows is not None and not (is_integer(rows) and (rows == 0 or rows >= 10)):
            raise InputError(f"max_train_rows must be at least 10, or 0 for all, not {rows!r}")


def check_alarm_rate(rate: float | None) -> None:
    if rate is not None and not (is_finite_real(rate) and 0 < rate < 1):
        raise InputError(f"the alarm rate must be between 0 and 1 (0.01 is 1%), not {rate!r}")
