"""Every option, declared once. A command lists the ones it takes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ocsvm_cli.features.scaled import SCALES
from ocsvm_cli.features.schema import BAD_ROW_RULES
from ocsvm_cli.svm.kernels import KERNELS

# The panels of --help.
_MODEL, _COLUMNS, _READING, _WRITING, _RUNNING = "Model", "Columns", "Reading", "Writing", "Running"


class Declaration(NamedTuple):
    flags: list[str]
    metavar: str | None
    help: str
    panel: str | None
    choices: tuple[str, ...]


def _option(usage: str, help: str, panel: str | None = None, choices: tuple[str, ...] = ()) -> Any:
    """`usage` is the flags, and then a word for the value if the option takes one."""
    flags = usage.split()
    metavar = None if flags[-1].startswith("-") else flags.pop()
    declared = Declaration(flags, metavar=metavar, help=help, panel=panel, choices=choices)
    return field(default=None, metadata={"declared": declared})


@dataclass(repr=False, eq=False)
class Options:
    """Each is None if it was not given. One named like a keyword of `Detector` is passed to it."""

    data: list[str] | None = None

    model: str | None = _option("-m --model FILE", "The model file.")
    truth: str | None = _option("--truth COL", "The column of true labels.")
    normal: list[str] | None = _option(
        "--normal LABEL",
        "A label that means normal; may be repeated. Default: 0, false, no, normal, ok.",
    )
    margin: float | None = _option(
        "--margin G", "Add the safer threshold -2G and the paper's bound."
    )
    delta: float | None = _option("--delta D", "The chance that the bound fails. Default: 0.05.")

    nu: float | None = _option(
        "--nu X",
        "Alone, the paper's method: at most this share of the training rows is outside.",
        _MODEL,
    )
    alarm_rate: float | None = _option(
        "--alarm-rate R",
        "The share of new normal rows to flag. A fit aims for 0.01 unless --nu is given.",
        _MODEL,
    )
    threshold: float | None = _option(
        "--threshold T", "Flag rows whose score is under T instead of 0.", _MODEL
    )
    kernel: str | None = _option(
        "--kernel NAME", "rbf (default), linear, poly or sigmoid.", _MODEL, choices=KERNELS
    )
    gamma: str | None = _option(
        "--gamma G", "A number, auto (1 / features) or scale (1 / total variance).", _MODEL
    )
    width: float | None = _option("--width C", "The paper's kernel width: gamma = 1 / C.", _MODEL)
    nus: list[str] | None = _option(
        "--nu A,B", "The values of nu. Default: 0.01,0.05,0.1,0.3,0.5.", _MODEL
    )
    widths: list[str] | None = _option(
        "--width C,D", "The kernel widths. Default: the total variance.", _MODEL
    )
    gammas: list[str] | None = _option(
        "--gamma G,H", "The values of gamma, instead of widths.", _MODEL
    )
    degree: int | None = _option("--degree N", "The power of the poly kernel. Default: 3.", _MODEL)
    coef0: float | None = _option(
        "--coef0 X", "The constant in poly and sigmoid. Default: 0.", _MODEL
    )
    tol: float | None = _option(
        "--tol X",
        "The solver's tolerance, as in LIBSVM. Default: 0.001; for sweep, 0.0001.",
        _MODEL,
    )
    max_iter: int | None = _option(
        "--max-iter N", "Stop after N steps, with a warning. Default: no cap.", _MODEL
    )
    scale: str | None = _option(
        "--scale HOW", "auto (default), standard, robust, minmax or none.", _MODEL, choices=SCALES
    )
    max_train_rows: int | None = _option(
        "--max-train-rows N",
        "Train on a seeded sample of N rows; 0 is all. Default: 2500, or all with --nu.",
        _MODEL,
    )

    columns: list[str] | None = _option(
        "-c --columns COLS",
        "Use only these: names or positions from 1, comma-separated or repeated.",
        _COLUMNS,
    )
    ignore: list[str] | None = _option(
        "-x --ignore COLS", "Carry these along without modelling them.", _COLUMNS
    )
    label: str | None = _option(
        "--label COL", "A class label, appended as unscaled 0/1 indicators.", _COLUMNS
    )
    by: list[str] | None = _option(
        "--by COLS",
        "Each value of these columns, such as a host or a vendor, has its own normal.",
        _COLUMNS,
    )
    time: str | None = _option(
        "--time COL",
        "Judge each row against its past. COL holds dates, Unix times or a counter.",
        _COLUMNS,
    )
    only_high: list[str] | None = _option(
        "--only-high COLS", "In these columns only high values count against a row.", _COLUMNS
    )
    only_low: list[str] | None = _option(
        "--only-low COLS", "In these columns only low values count against a row.", _COLUMNS
    )

    delimiter: str | None = _option(
        "-d --delimiter MARK",
        "One character, tab or space. Default: found from the file.",
        _READING,
    )
    decimal: str | None = _option(
        "--decimal MARK", "A point or a comma. Default: found from the file.", _READING
    )
    encoding: str | None = _option(
        "--encoding NAME", "Such as cp1252 or utf-16. Default: UTF-8.", _READING
    )
    header: bool | None = _option(
        "--header/--no-header",
        "Whether the columns have names. Default: found from the file.",
        _READING,
    )
    skip_lines: int | None = _option(
        "--skip-lines N", "Pass over the first N lines of each file.", _READING
    )
    na: list[str] | None = _option(
        "--na WORD", "Another word or number that means missing; may be repeated.", _READING
    )
    on_bad_row: str | None = _option(
        "--on-bad-row RULE",
        "fail (default); skip the row; or flag it as an anomaly.",
        _READING,
        choices=BAD_ROW_RULES,
    )
    sheet: str | None = _option(
        "--sheet NAME", "The workbook's sheet, by name or position.", _READING
    )

    output: str | None = _option(
        "-o --output FILE",
        "Write here, in the format that the name ends in, and only on success.",
        _WRITING,
    )
    format: str | None = _option(
        "--format NAME",
        "csv, tsv, jsonl, json or parquet; for rank also html, and for rank and sweep table.",
        _WRITING,
        choices=("table", "csv", "tsv", "jsonl", "json", "parquet", "html"),
    )
    top: int | None = _option("-n --top N", "How many rows; 0 is all. Default: 20.", _WRITING)
    show: list[str] | None = _option(
        "--show COLS",
        "The input columns to show in the terminal's table and on the page.",
        _WRITING,
    )
    only_anomalies: bool | None = _option(
        "--only-anomalies", "Write only the flagged rows.", _WRITING
    )
    explain: bool | None = _option("--explain", "Add the column of reasons.", _WRITING)
    incidents: bool | None = _option(
        "--incidents", "One line for each problem, in place of rows. Needs time.", _WRITING
    )
    image: str | None = _option(
        "--image WxH", "Draw each row as a picture, W pixels by H.", _WRITING
    )
    plot: str | None = _option("--plot FILE", "Draw a figure: PNG, SVG or PDF.", _WRITING)
    json: bool | None = _option("--json", "Print the summary as JSON.", _WRITING)

    fail_on_anomaly: bool | None = _option(
        "--fail-on-anomaly",
        "Exit with status 1 if a row is flagged, or an incident written.",
        _RUNNING,
    )
    state: str | None = _option(
        "--state FILE", "Go on from the last run, and pass over its rows. Needs time.", _RUNNING
    )
    force: bool | None = _option(
        "--force", "Replace a model even with one trained on far less.", _RUNNING
    )
    summary: str | None = _option(
        "--summary FILE", "Write the run's counts as JSON, also when it fails.", _RUNNING
    )
    quiet: bool | None = _option(
        "-q --quiet", "Print only warnings and errors on standard error.", _RUNNING
    )
    jobs: int | None = _option("-j --jobs N", "Threads to use. Default: all cores.", _RUNNING)
    scheduler: str | None = _option(
        "--scheduler ADDRESS", "Score the files on this Dask cluster.", _RUNNING
    )


SOLVER = ("kernel", "degree", "coef0", "tol", "max_iter", "scale", "max_train_rows")
COLUMNS = ("columns", "ignore", "label")
CONTEXT = ("by", "time", "only_high", "only_low")
FITTING = ("nu", "gamma", "width", *SOLVER, *COLUMNS, *CONTEXT)
CUT = ("alarm_rate", "threshold")
DIALECT = ("delimiter", "decimal", "encoding", "header", "skip_lines", "sheet", "na", "on_bad_row")
READING = ("data", *DIALECT, "quiet", "jobs")
SCORING = (*CUT, "output", "format", "only_anomalies", "fail_on_anomaly", "summary", "scheduler")
