"""Every option, declared once. A command lists the ones it takes."""

import inspect
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

import typer

from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.features.scaling import SCALES
from ocsvm_cli.features.schema import BAD_ROW_RULES
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.svm.kernels import KERNELS


class Option(NamedTuple):
    flags: str
    kind: Any
    metavar: str | None
    help: str
    choices: tuple[str, ...] = ()


_MODEL = {
    "nu": Option(
        "--nu",
        float,
        "X",
        "Alone, the paper's method: at most this share of the training rows is outside.",
    ),
    "alarm_rate": Option(
        "--alarm-rate",
        float,
        "R",
        "The share of new normal rows to flag. A fit aims for 0.01 unless --nu is given.",
    ),
    "threshold": Option(
        "--threshold", float, "T", "Flag rows whose score is under T instead of 0."
    ),
    "kernel": Option("--kernel", str, "NAME", "rbf (default), linear, poly or sigmoid.", KERNELS),
    "gamma": Option(
        "--gamma", str, "G", "A number, auto (1 / features) or scale (1 / total variance)."
    ),
    "width": Option("--width", float, "C", "The paper's kernel width: gamma = 1 / C."),
    "nus": Option("--nu", list[str], "A,B", "The values of nu. Default: 0.01,0.05,0.1,0.3,0.5."),
    "widths": Option(
        "--width", list[str], "C,D", "The kernel widths. Default: the total variance."
    ),
    "gammas": Option("--gamma", list[str], "G,H", "The values of gamma, instead of widths."),
    "degree": Option("--degree", int, "N", "The power of the poly kernel. Default: 3."),
    "coef0": Option("--coef0", float, "X", "The constant in poly and sigmoid. Default: 0."),
    "tol": Option(
        "--tol",
        float,
        "X",
        "The solver's tolerance, as in LIBSVM. Default: 0.001; for sweep, 0.0001.",
    ),
    "max_iter": Option(
        "--max-iter", int, "N", "Stop after N steps, with a warning. Default: no cap."
    ),
    "scale": Option(
        "--scale", str, "HOW", "auto (default), standard, robust, minmax or none.", SCALES
    ),
    "max_train_rows": Option(
        "--max-train-rows",
        int,
        "N",
        "Train on a seeded sample of N rows; 0 is all. Default: 5000, or all with --nu.",
    ),
}
_COLUMNS = {
    "columns": Option(
        "-c --columns",
        list[str],
        "COLS",
        "Use only these: names or positions from 1, comma-separated or repeated.",
    ),
    "ignore": Option("-x --ignore", list[str], "COLS", "Carry these along without modelling them."),
    "label": Option("--label", str, "COL", "A class label, appended as unscaled 0/1 indicators."),
}
_READING = {
    "delimiter": Option(
        "-d --delimiter", str, "MARK", "One character, tab or space. Default: found from the file."
    ),
    "decimal": Option(
        "--decimal", str, "MARK", "A point or a comma. Default: found from the file."
    ),
    "encoding": Option("--encoding", str, "NAME", "Such as cp1252 or utf-16. Default: UTF-8."),
    "header": Option(
        "--header/--no-header",
        bool,
        None,
        "Whether the columns have names. Default: found from the file.",
    ),
    "skip_lines": Option("--skip-lines", int, "N", "Pass over the first N lines of each file."),
    "na": Option(
        "--na", list[str], "WORD", "Another word or number that means missing; may be repeated."
    ),
    "on_bad_row": Option(
        "--on-bad-row",
        str,
        "RULE",
        "fail (default); skip the row; or flag it as an anomaly.",
        BAD_ROW_RULES,
    ),
}
_WRITING = {
    "output": Option("-o --output", str, "FILE", "Write here, replacing the file only on success."),
    "format": Option(
        "--format",
        str,
        "NAME",
        "csv, tsv or jsonl; for rank and sweep also table, their default on a terminal.",
        ("table", "csv", "tsv", "jsonl"),
    ),
    "top": Option("-n --top", int, "N", "How many rows; 0 is all. Default: 20."),
    "only_anomalies": Option("--only-anomalies", bool, None, "Write only the flagged rows."),
    "explain": Option("--explain", bool, None, "Add the column of reasons."),
    "image": Option("--image", str, "WxH", "Draw each row as a picture, W pixels by H."),
    "plot": Option("--plot", str, "FILE", "Draw a figure: PNG, SVG or PDF."),
    "json": Option("--json", bool, None, "Print the summary as JSON."),
}
_RUNNING = {
    "fail_on_anomaly": Option(
        "--fail-on-anomaly", bool, None, "Exit with status 1 if a row is flagged."
    ),
    "summary": Option(
        "--summary", str, "FILE", "Write the run's counts as JSON, also when it fails."
    ),
    "quiet": Option("-q --quiet", bool, None, "Print only warnings and errors on standard error."),
    "jobs": Option("-j --jobs", int, "N", "Threads to use. Default: all cores."),
    "scheduler": Option("--scheduler", str, "ADDRESS", "Score the files on this Dask cluster."),
}
_GENERAL = {
    "model": Option("-m --model", str, "FILE", "The model file."),
    "truth": Option("--truth", str, "COL", "The column of true labels."),
    "normal": Option(
        "--normal",
        list[str],
        "LABEL",
        "A label that means normal; may be repeated. Default: 0, false, no, normal, ok.",
    ),
    "margin": Option("--margin", float, "G", "Add the safer threshold -2G and the paper's bound."),
    "delta": Option("--delta", float, "D", "The chance that the bound fails. Default: 0.05."),
}
_PANELS = {
    None: _GENERAL,
    "Model": _MODEL,
    "Columns": _COLUMNS,
    "Reading": _READING,
    "Writing": _WRITING,
    "Running": _RUNNING,
}
OPTIONS = {name: option for panel in _PANELS.values() for name, option in panel.items()}

SOLVER = ("kernel", "degree", "coef0", "tol", "max_iter", "scale", "max_train_rows", *_COLUMNS)
FITTING = ("nu", "gamma", "width", *SOLVER)
CUT = ("alarm_rate", "threshold")
READING = ("data", *_READING, "quiet", "jobs")
SCORING = (*CUT, "output", "format", "only_anomalies", "fail_on_anomaly", "summary", "scheduler")


class Options(SimpleNamespace):
    """Every option as an attribute, which is None if it was not given."""

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        return cls(**dict.fromkeys([*OPTIONS, "data"]) | given)

    def settings(self) -> Settings:
        given = {
            name: value for name in Settings._fields if (value := getattr(self, name)) is not None
        }
        if "gamma" in given:
            given["gamma"] = number_or_word(given["gamma"])
        settings = Settings(**given)
        settings.check()
        return settings

    def reading(self) -> ReadOptions:
        given = (self.delimiter, self.decimal, self.encoding, self.header, self.skip_lines or 0)
        return ReadOptions(*given).checked()


def number_or_word(text: str) -> float | str:
    """A word is left for the library to accept or to refuse."""
    try:
        return float(text)
    except ValueError:
        return text


def as_command(call: Any, names: tuple[str, ...], required: tuple[str, ...]) -> Any:
    """Give a function of keywords the signature from which typer builds these options."""
    parameters = [
        _parameter(name, panel, name in required)
        for panel, members in _PANELS.items()
        for name in members
        if name in names + required
    ]
    if "data" in names:
        text = "CSV or TSV (also gzipped), NPY or Parquet. With none, or -, standard input."
        argument = typer.Argument(metavar="DATA", help=text, show_default=False)
        parameters.insert(0, _keyword("data", Annotated[list[str] | None, argument], None))
    call.__signature__ = inspect.Signature(parameters)
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def _parameter(name: str, panel: str | None, required: bool) -> inspect.Parameter:
    option = OPTIONS[name]

    def check(value: str | None) -> str | None:
        if value is not None and value not in option.choices:
            raise typer.BadParameter(f"{value!r} is not one of {', '.join(option.choices)}")
        return value

    def complete(incomplete: str) -> list[str]:
        return [choice for choice in option.choices if choice.startswith(incomplete)]

    declared = typer.Option(
        *option.flags.split(),
        metavar=option.metavar,
        help=option.help,
        rich_help_panel=panel,
        show_default=False,
        callback=check if option.choices else None,
        autocompletion=complete if option.choices else None,
    )
    default = inspect.Parameter.empty if required else None
    return _keyword(name, Annotated[option.kind | None, declared], default)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
