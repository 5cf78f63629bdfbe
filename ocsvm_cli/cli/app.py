"""Assemble the commands into one typer application."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from ocsvm_cli import __version__
from ocsvm_cli.errors import InputError

COMMANDS = ("rank", "fit", "score", "predict", "inspect", "sweep", "evaluate")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ocsvm {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the odd rows of a table with a one-class SVM, and say why they are odd.

    Examples:
      ocsvm rank export.csv
      ocsvm fit last_week.csv -m web.joblib
      ocsvm predict today.csv -m web.joblib --only-anomalies --explain

    Exit status: 0 done; 1 anomalies found (only with --fail-on-anomaly); 2 any error; 130 interrupted; 141 the reader of the pipe has gone.
    """  # noqa: E501


def build(names: Sequence[str] = COMMANDS) -> Any:
    app = typer.Typer(
        add_completion=len(names) > 1, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_root)
    for name in names:
        app.command(name)(getattr(import_module(f"ocsvm_cli.cli.{name}"), name))
    return typer.main.get_command(app)


def invoke(arguments: list[str]) -> bool:
    """Whether anomalies were found and the user asked to fail on them."""
    if "_OCSVM_COMPLETE" in os.environ:
        build().main(arguments, "ocsvm")
    # Only the command that was asked for is imported.
    command = build(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)
    try:
        # Typer's own `main` would turn a closed pipe into status 1, which means an alert.
        with command.make_context("ocsvm", arguments or ["--help"]) as context:
            return bool(command.invoke(context))
    except typer.Exit as stop:
        sys.exit(stop.exit_code)
    except typer.TyperException as error:
        raise InputError(" ".join(error.format_message().split())) from None
