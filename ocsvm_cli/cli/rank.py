import sys

from ocsvm_cli.cli.options import FITTING, READING, SCORING, Options
from ocsvm_cli.cli.output import print_rich, render, show, style_of, writing
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.cli.signature import DECLARED
from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.detector import Detector
from ocsvm_cli.errors import InputError
from ocsvm_cli.io.writer import Style
from ocsvm_cli.pipeline.ranking import DEFAULT_TOP, Depth, Ranking
from ocsvm_cli.report import plots
from ocsvm_cli.report.pictures import Picture, image_shape, picture_grid, pictures_of
from ocsvm_cli.report.summaries import data_lines


@command(*READING, *FITTING, *SCORING, "model", "top", "image", "plot", "explain", "incidents")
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
    if options.incidents and (options.image or options.plot):
        raise InputError("--image and --plot show rows, so they cannot go with --incidents")
    if options.plot:
        plots.check_plot(options.plot)
    depth = Depth(
        top=DEFAULT_TOP if options.top is None else options.top,
        count_flagged=bool(options.summary),
        keep_levels=bool(options.plot and not options.image),
    )
    with progress(lambda: "Ranking", not options.quiet):
        ranking = _detector(session).ranking(session.files, session.request(), depth)
    result, model = ranking.result, ranking.run.model
    session.counts = result.counts
    pictures = pictures_of(result, model.schema, shape) if shape else None
    if not (options.quiet or options.model):
        show(data_lines(describe(model)), sys.stderr)
    if options.plot and pictures is not None:
        plots.plot_pictures(pictures, options.plot)
    elif options.plot:
        plots.plot_scores(ranking, options.plot)
    _write(options, style, ranking, pictures=pictures)
    return session.alert


def _detector(session: Session) -> Detector:
    if session.options.model is None:
        return session.new_detector()
    for name in FITTING:
        if getattr(session.options, name) is not None:
            flag = DECLARED[name].flags[-1]
            raise InputError(f"{flag} is fixed when a model is fitted, so it cannot go with -m")
    return session.saved_detector()


def _write(
    options: Options, style: Style, ranking: Ranking, pictures: list[Picture] | None
) -> None:
    result, schema = ranking.result, ranking.run.model.schema
    if pictures is not None and (style.format == "table" or not (options.format or options.output)):
        print_rich(
            options,
            lambda console: picture_grid(
                pictures, console.width, console.color_system in ("256", "truecolor")
            ),
        )
    elif style.format == "table" and options.incidents:
        from ocsvm_cli.report.incident_table import incident_table

        print_rich(options, lambda console: incident_table(result))
    elif style.format == "table":
        from ocsvm_cli.report.tables import ranking_table

        print_rich(options, lambda console: ranking_table(result, schema, console.width))
    else:
        written = render(result, style, leading=not options.incidents)
        with writing(options) as write:
            write(style.header(written.names) + written.rows)
