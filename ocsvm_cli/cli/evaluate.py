import sys

from ocsvm_cli.cli.options import CUT, READING
from ocsvm_cli.cli.output import as_json, show
from ocsvm_cli.cli.progress import progress
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.report.summaries import evaluation_lines


@command(*READING, *CUT, "normal", "json", required=("model", "truth"))
def evaluate(session: Session) -> None:
    """Measure a model against true labels: ROC AUC, precision and recall.

    Examples:
      ocsvm evaluate labelled.csv -m web.joblib --truth fault
      ocsvm evaluate traffic.csv -m net.joblib --truth 42 --normal benign --json
    """
    options, detector = session.options, session.saved_detector()
    session.scored = True
    with progress(lambda: "Evaluating", not options.quiet):
        facts = detector.evaluate(
            session.files,
            str(options.truth),
            options.normal,
            alarm_rate=options.alarm_rate,
            threshold=options.threshold,
        )
    session.counts = detector.counts
    if options.json:
        print(as_json(facts))
    else:
        show(evaluation_lines(facts), sys.stdout)
