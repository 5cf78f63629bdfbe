import sys
from contextlib import closing

import numpy as np

from ocsvm_cli.cli.options import FITTING, OPTIONS, READING, SCORING, Options
from ocsvm_cli.cli.output import print_rich, render, show, style_of, writing
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.cli.streaming import over_files
from ocsvm_cli.detection.defaults import RANKING
from ocsvm_cli.detection.fitting import Fitter
from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.errors import InputError
from ocsvm_cli.io.reader import read_all
from ocsvm_cli.io.writer import Style
from ocsvm_cli.pipeline.ranking import Ranking, Shortlist
from ocsvm_cli.pipeline.scoring import Result, Scoring
from ocsvm_cli.report import plots
from ocsvm_cli.report.pictures import Picture, image_shape, picture_grid, pictures_of
from ocsvm_cli.report.summaries import data_lines


@command(*READING, *FITTING, *SCORING, "model", "top", "image", "plot", "explain")
def rank(session: Session) -> bool:
    """Show the most atypical rows, worst first, and why.

    Without -m, the rows are judged by each other.

    Examples:
      ocsvm rank export.csv
      ocsvm rank today.csv -m web.joblib -n 5 --plot today.png
      ocsvm rank digits.csv --label label --image 8x8
    """
    options = session.options
    style = style_of(options, tables=True)
    shape = None if options.image is None else image_shape(options.image)
    if options.plot:
        plots.check_plot(options.plot)
    with progress(lambda: "Ranking", not options.quiet):
        ranking, shortlist = (
            _by_model(session) if options.model is not None else _by_themselves(session)
        )
        result, session.counts = ranking.result(shortlist), shortlist.counts
    model = ranking.scoring.model
    pictures = pictures_of(result, model.schema, shape) if shape else None
    if not (options.quiet or options.model):
        show(data_lines(describe(model)), sys.stderr)
    if options.plot and pictures is not None:
        plots.plot_pictures(pictures, options.plot)
    elif options.plot:
        plots.plot_scores(
            result, np.concatenate(shortlist.every_level), ranking.scoring, options.plot
        )
    _write(options, style, result, ranking.scoring, pictures)
    return session.alert


def _ranking(options: Options, scoring: Scoring) -> Ranking:
    count = 20 if options.top is None else options.top
    plotted = bool(options.plot and not options.image)
    return Ranking(scoring, count, exhaustive=bool(options.summary), keep_levels=plotted).check()


def _by_model(session: Session) -> tuple[Ranking, Shortlist]:
    for name in FITTING:
        if getattr(session.options, name) is not None:
            flag = OPTIONS[name].flags.split()[-1]
            raise InputError(f"{flag} is fixed when a model is fitted, so it cannot go with -m")
    ranking = _ranking(session.options, session.scoring())
    with closing(over_files(session, ranking.scoring.model.schema, ranking.of_tables)) as parts:
        return ranking, ranking.merge(parts)


def _by_themselves(session: Session) -> tuple[Ranking, Shortlist]:
    options = session.options
    if options.scheduler is not None:
        raise InputError("--scheduler needs a model: fit one first, and name it with -m")
    settings = options.settings()
    table = read_all(session.paths, options.reading())
    fitter = Fitter(table, settings, RANKING)
    ranking = _ranking(options, session.scoring(fitter.fit()))
    return ranking, ranking.shortlist(table, fitter.values)


def _write(
    options: Options, style: Style, result: Result, scoring: Scoring, pictures: list[Picture] | None
) -> None:
    if pictures is not None and (style.format == "table" or not (options.format or options.output)):
        print_rich(
            options,
            lambda console: picture_grid(
                pictures, console.width, console.color_system in ("256", "truecolor")
            ),
        )
    elif style.format == "table":
        from ocsvm_cli.report.tables import ranking_table

        print_rich(
            options, lambda console: ranking_table(result, scoring.model.schema, console.width)
        )
    else:
        with writing(options) as write:
            write(b"".join(render(result, style, leading=True)))
