import sys

from ocsvm_cli.cli.findings import write_findings
from ocsvm_cli.cli.options import FITTING, READING, SCORING
from ocsvm_cli.cli.output import show, style_of
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.cli.signature import DECLARED
from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.detector import Detector
from ocsvm_cli.errors import InputError
from ocsvm_cli.pipeline.ranking import DEFAULT_TOP, Depth
from ocsvm_cli.report.digest import Digest
from ocsvm_cli.report.figures import check_plot
from ocsvm_cli.report.pictures import image_shape, pictures_of
from ocsvm_cli.report.summaries import data_lines

_SHOWING = ("top", "show", "image", "plot", "explain", "incidents")


@command(*READING, *FITTING, *SCORING, *_SHOWING, "model")
def rank(session: Session) -> bool:
    """Show the most atypical rows, worst first, and why.

    Without -m, the rows are judged by each other.

    Examples:
      ocsvm rank export.csv
      ocsvm rank ledger.xlsx --show invoice,vendor -o findings.html
      ocsvm rank today.csv -m web.joblib -n 5 --plot today.png
      ocsvm rank digits.csv --label label --image 8x8
    """
    options = session.options
    style = style_of(options, tables=True, pages=True)
    shape = None if options.image is None else image_shape(options.image)
    if options.incidents and (options.image or options.show):
        raise InputError("--image and --show are for rows, so they cannot go with --incidents")
    if options.plot:
        check_plot(options.plot)
    page = style.format == "html"
    depth = Depth(
        top=DEFAULT_TOP if options.top is None else options.top,
        count_flagged=page or bool(options.summary),
        repeats=page or style.format == "table" or bool(options.plot),
        evidence=page or bool(options.plot),
    )
    with progress(lambda: "Ranking", not options.quiet):
        ranking = _detector(session).ranking(session.files, session.request(), depth)
    session.counts = ranking.result.counts
    schema = ranking.run.model.schema
    pictures = pictures_of(ranking.result, schema, shape) if shape else None
    digest = Digest(ranking, files=session.files.paths, show=options.show or ())
    if not (options.quiet or options.model):
        show(data_lines(describe(ranking.run.model)), sys.stderr)
    write_findings(options, style, digest, pictures=pictures)
    return session.alert


def _detector(session: Session) -> Detector:
    if session.options.model is None:
        return session.new_detector()
    for name in FITTING:
        if getattr(session.options, name) is not None:
            flag = DECLARED[name].flags[-1]
            raise InputError(f"{flag} is fixed when a model is fitted, so it cannot go with -m")
    return session.saved_detector()
