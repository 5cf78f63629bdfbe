"""What the library raises and warns. The command turns these into one line each."""


class InputError(ValueError):
    """A file, table or parameter cannot be used; the message names the cause."""


class NotFittedError(InputError, AttributeError):
    """A model was used before `fit`."""


class OcsvmWarning(UserWarning):
    """The result stands, but the user should know something about it."""


class ConvergenceWarning(OcsvmWarning):
    """The solver stopped before it reached `tol`."""


def explain(error: BaseException) -> str:
    """Any failure, as a sentence for the user."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; --max-train-rows trains on fewer rows, and `score` streams"
    if isinstance(error, OSError):
        return f"cannot write the output: {error.strerror or error}"
    return f"unexpected {type(error).__name__}: {error} (OCSVM_TRACEBACK=1 shows where)"
