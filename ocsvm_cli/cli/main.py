"""The entry point, and the only place where errors become exit statuses."""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from ocsvm_cli.errors import InputError, OcsvmWarning, explain
from ocsvm_cli.text import printable

ANOMALIES, ERROR, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
_SIGNALLED = 128  # as in a shell, a signal's number is added to this
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class _Terminated(BaseException):
    """SIGTERM or SIGHUP, as an exception, so that temporary files are removed."""


def run() -> NoReturn:
    """Be the whole process."""
    _reserve_status_1()
    # We hold BLAS to one thread in any case; starting its pool would only cost time.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(200_000)
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, _terminate)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Everything is flushed. Leaving at once spares the wait for threads and for tearing down.
    os._exit(main(sys.argv[1:]))


def main(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", OcsvmWarning)
            warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
            from ocsvm_cli.cli.app import invoke

            found_anomalies = invoke(list(arguments))
            if sys.stdout:
                sys.stdout.flush()
            return ANOMALIES if found_anomalies else 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except _Terminated as stop:
        return _SIGNALLED + int(stop.args[0])
    except BrokenPipeError:
        return PIPE_CLOSED
    except SystemExit as stop:  # shell completion; or rich, when its reader has gone
        with suppress(OSError):
            sys.stdout.flush()
        if isinstance(stop.__context__, BrokenPipeError):
            return PIPE_CLOSED
        return ERROR if stop.code else 0
    except Exception as error:
        if os.environ.get("OCSVM_TRACEBACK") and not isinstance(error, InputError):
            sys.excepthook(type(error), error, error.__traceback__)
        _complain(f"error: {explain(error)}")
        return ERROR


def _complain(text: str) -> None:
    with suppress(OSError):
        if sys.stderr:
            print(f"ocsvm: {printable(text)}", file=sys.stderr, flush=True)


def _reserve_status_1() -> None:
    """Make any exit but our own an error.

    When memory is short, OpenBLAS calls C's exit(1), and so does Python if it cannot even report
    an exception. That would pass for an alert. exit() runs the handler that is set here, and our
    own os._exit() does not.
    """
    with suppress(ImportError, OSError, AttributeError, TypeError):  # no such C library: Windows
        import ctypes

        library = ctypes.CDLL(None)
        library["__cxa_atexit"](library["_exit"], ctypes.c_void_p(ERROR), None)


def _terminate(number: int, _: object) -> None:
    for ending in _ENDING_SIGNALS:  # a second one must not cut the tidying short
        signal.signal(ending, signal.SIG_IGN)
    raise _Terminated(number)
