import sys

from ocsvm_cli.cli.options import FITTING, READING
from ocsvm_cli.cli.output import as_json, show
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.detection.fitting import Fitter
from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.io.reader import read_all
from ocsvm_cli.report.summaries import fit_lines


@command(
    *READING, *FITTING, "alarm_rate", "json", "summary", required=("model",), writes_model=True
)
def fit(session: Session) -> None:
    """Learn what is normal from mostly clean rows, and save the model.

    Examples:
      ocsvm fit last_week.csv -m web.joblib
      ocsvm fit logs/*.csv.gz -m web.joblib --alarm-rate 0.001 -x status
      ocsvm fit points.npy -m paper.joblib --nu 0.05 --width 0.5 --scale none
    """
    options = session.options
    settings = options.settings()
    with progress(lambda: "Fitting", not options.quiet):
        fitter = Fitter(read_all(session.paths, options.reading()), settings)
        session.model, session.counts = fitter.fit(), fitter.counts
    session.model.save(options.model)
    facts = describe(session.model)
    if options.json:
        print(as_json(facts))
    elif not options.quiet:
        show([*fit_lines(facts), ("Saved", options.model)], sys.stderr)
