"""What the library raises and warns. The command turns these into one line each."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar


class InputError(ValueError):
    """A file, table or parameter cannot be used; the message names the cause."""


class NotFittedError(InputError, AttributeError):
    """A model was used before `fit`."""


class OcsvmWarning(UserWarning):
    """The result stands, but the user should know something about it."""


class ConvergenceWarning(OcsvmWarning):
    """The solver stopped before it reached `tol`."""


# A cluster's worker sets this to collect a task's warnings; `catch_warnings` is not for threads.
warning_sink: ContextVar[Callable[[OcsvmWarning], None] | None] = ContextVar("sink", default=None)


def warn(text: str) -> None:
    """For a warning that may arise while rows are read or scored."""
    if sink := warning_sink.get():
        sink(OcsvmWarning(text))
    else:
        warnings.warn(text, OcsvmWarning, stacklevel=3)


def explain(error: BaseException) -> str:
    """Any failure, as a sentence for the user."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; --max-train-rows trains on fewer rows, and `score` streams"
    if isinstance(error, OSError):
        return f"cannot write the output: {error.strerror or error}"
    return f"unexpected {type(error).__name__}: {error} (OCSVM_TRACEBACK=1 shows where)"
