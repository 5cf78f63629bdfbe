import sys
from typing import Any

import numpy as np

from ocsvm_cli.cli.options import COLUMNS, READING, SOLVER
from ocsvm_cli.cli.output import Written, print_rich, show, style_of, writing_rows
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session, command, number_or_word
from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.io.writer import cells_of
from ocsvm_cli.pipeline.sweep import DEFAULT_NUS, Grid
from ocsvm_cli.report.figures import check_plot
from ocsvm_cli.report.plots import plot_sweep
from ocsvm_cli.report.summaries import data_lines


@command(*READING, *SOLVER, *COLUMNS, "nus", "widths", "gammas", "output", "format", "plot")
def sweep(session: Session) -> None:
    """Fit the paper's method over a grid of nu and width: a line a setting.

    On two columns of numbers, --plot draws each setting's boundary.

    Examples:
      ocsvm sweep train.csv --nu 0.01,0.05,0.1
      ocsvm sweep toy.csv --scale none --nu 0.5,0.1 --width 0.5,0.1 --plot toy.png
    """
    options = session.options
    style, detector = style_of(options, tables=True), session.new_detector()
    if options.plot:
        check_plot(options.plot)
    grid = Grid(
        _values(options.nus) or DEFAULT_NUS, _values(options.widths), _values(options.gammas)
    )
    with progress(lambda: "Sweeping", not options.quiet):
        swept = detector.sweeping(session.files, grid)
    session.counts, columns = swept.sample.counts, swept.columns()
    if not options.quiet:
        show(data_lines(describe(swept.models[0])), sys.stderr)
    if options.plot:
        plot_sweep(swept, options.plot)
    if style.format == "table":
        from ocsvm_cli.report.tables import figures_table

        print_rich(options, lambda _: figures_table(columns))
        return
    names, cells = list(columns), [cells_of(np.array(values)) for values in columns.values()]
    with writing_rows(options, style) as put:
        put(Written(names, style.rows(names, cells), session.counts))


def _values(given: list[str] | None) -> list[Any]:
    return [number_or_word(part.strip()) for text in given or [] for part in text.split(",")]
