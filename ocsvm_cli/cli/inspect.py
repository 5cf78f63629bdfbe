import sys

from ocsvm_cli.cli.output import as_json, show
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.detection.inspection import DEFAULT_DELTA
from ocsvm_cli.errors import InputError
from ocsvm_cli.report.summaries import inspect_lines


@command("margin", "delta", "json", "quiet", required=("model",))
def inspect(session: Session) -> None:
    """Show what a model is and what it promises.

    Examples:
      ocsvm inspect -m web.joblib
      ocsvm inspect -m paper.joblib --margin 0.01 --delta 0.05 --json
    """
    options = session.options
    if options.delta is not None and options.margin is None:
        raise InputError("--delta goes with --margin")
    delta = DEFAULT_DELTA if options.delta is None else options.delta
    facts = session.saved_detector().inspect(options.margin, delta)
    if options.json:
        print(as_json(facts))
    else:
        show(inspect_lines(facts), sys.stdout)
