import sys

from ocsvm_cli.cli.options import FITTING, READING
from ocsvm_cli.cli.output import as_json, show
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.report.summaries import fit_lines


@command(
    *READING,
    *FITTING,
    "alarm_rate",
    "json",
    "summary",
    "force",
    required=("model",),
    writes_model=True,
)
def fit(session: Session) -> None:
    """Learn what is normal from mostly clean rows, and save the model.

    Examples:
      ocsvm fit last_week.csv -m web.joblib
      ocsvm fit logs/*.csv.gz -m web.joblib --alarm-rate 0.001 -x status
      ocsvm fit last_month.csv -m fleet.joblib --time timestamp --by host
      ocsvm fit points.npy -m paper.joblib --nu 0.05 --width 0.5 --scale none
    """
    options, detector = session.options, session.new_detector()
    with progress(lambda: "Fitting", not options.quiet):
        session.counts = detector.fit(session.files).counts
    detector.save(path := str(options.model), force=bool(options.force))
    facts = detector.inspect()
    if options.json:
        print(as_json(facts))
    elif not options.quiet:
        show([*fit_lines(facts), ("Saved", path)], sys.stderr)
