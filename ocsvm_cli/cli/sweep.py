import sys
from typing import Any

import numpy as np

from ocsvm_cli.cli.options import READING, SOLVER, number_or_word
from ocsvm_cli.cli.output import print_rich, show, style_of, writing
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.io.reader import read_all
from ocsvm_cli.io.writer import Figures
from ocsvm_cli.pipeline import sweep as sweeping
from ocsvm_cli.report import plots
from ocsvm_cli.report.summaries import data_lines


@command(*READING, *SOLVER, "nus", "widths", "gammas", "output", "format", "plot")
def sweep(session: Session) -> None:
    """Fit the paper's method over a grid of nu and width: a line a setting.

    On two columns of numbers, --plot draws each setting's boundary.

    Examples:
      ocsvm sweep train.csv --nu 0.01,0.05,0.1
      ocsvm sweep toy.csv --scale none --nu 0.5,0.1 --width 0.5,0.1 --plot toy.png
    """
    options = session.options
    style, settings = style_of(options, tables=True), options.settings()
    if options.plot:
        plots.check_plot(options.plot)
    nus = _values(options.nus) or sweeping.DEFAULT_NUS
    with progress(lambda: "Sweeping", not options.quiet):
        table = read_all(session.paths, options.reading())
        swept = sweeping.sweep(
            table, settings, nus, _values(options.widths), _values(options.gammas)
        )
    session.counts, columns = swept.counts, swept.columns()
    if not options.quiet:
        show(data_lines(describe(swept.models[0])), sys.stderr)
    if options.plot:
        plots.plot_sweep(swept, len(nus), options.plot)
    if style.format == "table":
        from ocsvm_cli.report.tables import figures_table

        print_rich(options, lambda _: figures_table(columns))
        return
    figures = [Figures(np.array(values, dtype=float)) for values in columns.values()]
    with writing(options) as write:
        write(style.header(list(columns)) + style.rows(list(columns), figures))


def _values(given: list[str] | None) -> list[Any]:
    return [number_or_word(part.strip()) for text in given or [] for part in text.split(",")]
