import sys

from ocsvm_cli.cli.output import as_json, show
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.detection.inspection import DEFAULT_DELTA, describe, guarantee
from ocsvm_cli.detection.model import Model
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
    model = Model.load(options.model)
    facts = describe(model)
    if options.margin is not None:
        facts |= guarantee(
            model, options.margin, DEFAULT_DELTA if options.delta is None else options.delta
        )
    elif options.delta is not None:
        raise InputError("--delta goes with --margin")
    if options.json:
        print(as_json(facts))
    else:
        show(inspect_lines(facts), sys.stdout)
