"""A spinner on the terminal for work that takes more than a moment."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 0.7


@contextmanager
def progress(doing: Callable[[], str], wanted: bool) -> Iterator[None]:
    """Show what `doing` says until the block ends, and leave no trace."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield
        return
    done, began = threading.Event(), time.monotonic()

    def spin() -> None:
        if done.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        spinner, console = Spinner("dots"), Console(stderr=True)
        with Live(spinner, console=console, transient=True, redirect_stdout=False):
            while not done.is_set():
                spinner.update(text=f"{doing()} ({time.monotonic() - began:.0f} s)")
                done.wait(0.2)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
