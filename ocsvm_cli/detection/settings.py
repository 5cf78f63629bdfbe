"""What the user asks of a fit. None leaves a setting to the tool."""

from __future__ import annotations

from typing import NamedTuple

from ocsvm_cli.detection.defaults import TRAIN_ROWS
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.scaled import SCALES
from ocsvm_cli.features.schema import BAD_ROW_RULES
from ocsvm_cli.svm.parameters import Parameters, is_finite_real, is_integer, is_positive

DEFAULT_ALARM_RATE = 0.01
_FEWEST_TRAIN_ROWS = 10


class Settings(NamedTuple):
    """`Detector` documents each of these."""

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
    columns: tuple[str | int, ...] = ()
    ignore: tuple[str | int, ...] = ()
    label: str | int | None = None
    by: tuple[str | int, ...] = ()
    time: str | int | None = None
    only_high: tuple[str | int, ...] = ()
    only_low: tuple[str | int, ...] = ()
    na: tuple[str, ...] = ()
    on_bad_row: str = "fail"

    @property
    def calibrated(self) -> bool:
        """False for the paper's method as written, which nu alone asks for."""
        return self.nu is None or self.alarm_rate is not None

    @property
    def adaptive(self) -> bool:
        """Whether the tool chooses the kernel's width and the weights of the rows."""
        return self.calibrated and self.kernel == "rbf"

    @property
    def contextual(self) -> bool:
        """Whether the default features judge each value in its context."""
        return self.adaptive and self.scale == "auto"

    @property
    def training_rows(self) -> int:
        """The most to train on; 0 for all."""
        if self.max_train_rows is not None:
            return self.max_train_rows
        return TRAIN_ROWS if self.nu is None else 0

    @property
    def scaling(self) -> str:
        return "standard" if self.scale == "auto" and not self.adaptive else self.scale

    def parameters(self, nu: float = 1.0, gamma: float | str = "scale") -> Parameters:
        """The solver's parameters, with `nu` and `gamma` standing in for those not given."""
        given = self.gamma if self.width is None else 1 / self.width
        return Parameters(
            kernel=self.kernel,
            nu=nu if self.nu is None else self.nu,
            gamma=gamma if given is None else given,
            degree=self.degree,
            coef0=self.coef0,
            tol=Parameters().tol if self.tol is None else self.tol,
            max_iter=self.max_iter,
        )

    def check(self) -> None:
        if self.width is not None and not is_positive(self.width):
            raise InputError(f"width must be a positive number, not {self.width!r}")
        if self.width is not None and self.gamma is not None:
            raise InputError("give gamma or width, not both: gamma is 1 / width")
        self.parameters().check()
        check_alarm_rate(self.alarm_rate)
        for name, value, choices in (
            ("scale", self.scale, SCALES),
            ("on_bad_row", self.on_bad_row, BAD_ROW_RULES),
        ):
            if value not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.time is not None and (self.kernel, self.scale) != ("rbf", "auto"):
            raise InputError(
                "--time scales its own features for the rbf kernel; leave out --kernel and --scale"
            )
        if (
            (self.by or self.only_high or self.only_low)
            and self.time is None
            and not self.contextual
        ):
            raise InputError(
                "--by, --only-high and --only-low need the default features: leave out --scale and "
                "--kernel, and give --nu only together with --alarm-rate"
            )
        rows = self.max_train_rows
        if rows is not None and not (
            is_integer(rows) and (rows == 0 or rows >= _FEWEST_TRAIN_ROWS)
        ):
            raise InputError(
                f"max_train_rows must be at least {_FEWEST_TRAIN_ROWS}, or 0 for all, not {rows!r}"
            )


def check_alarm_rate(rate: float | None) -> None:
    if rate is not None and not (is_finite_real(rate) and 0 < rate < 1):
        raise InputError(f"the alarm rate must be between 0 and 1 (0.01 is 1%), not {rate!r}")
