"""Turn the declared options into the function signature from which typer builds a command."""

import inspect
from dataclasses import fields
from typing import Annotated, Any

import typer

from ocsvm_cli.cli.options import Declaration, Options

DECLARED: dict[str, Declaration] = {
    option.name: option.metadata["declared"] for option in fields(Options) if option.metadata
}
_DATA_HELP = "Files of rows, such as CSV, Excel, JSON or Parquet. With none, or -, standard input."


def with_options(call: Any, names: tuple[str, ...], required: tuple[str, ...]) -> Any:
    """Give a function of keywords the signature that has these options."""
    parameters = [
        _parameter(name, name in required) for name in DECLARED if name in names + required
    ]
    if "data" in names:
        argument = typer.Argument(metavar="DATA", help=_DATA_HELP, show_default=False)
        parameters.insert(0, _keyword("data", Annotated[list[str] | None, argument], None))
    call.__signature__ = inspect.Signature(parameters)
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def _parameter(name: str, required: bool) -> inspect.Parameter:
    option = DECLARED[name]

    def check(value: str | None) -> str | None:
        if value is not None and value not in option.choices:
            raise typer.BadParameter(f"{value!r} is not one of {', '.join(option.choices)}")
        return value

    def complete(incomplete: str) -> list[str]:
        return [choice for choice in option.choices if choice.startswith(incomplete)]

    declared = typer.Option(
        *option.flags,
        metavar=option.metavar,
        help=option.help,
        rich_help_panel=option.panel,
        show_default=False,
        callback=check if option.choices else None,
        autocompletion=complete if option.choices else None,
    )
    default = inspect.Parameter.empty if required else None
    return _keyword(name, Annotated[Options.__annotations__[name], declared], default)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
