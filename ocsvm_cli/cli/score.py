from ocsvm_cli.cli.options import READING, SCORING
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.cli.streaming import stream


@command(*READING, *SCORING, "explain", "state", required=("model",))
def score(session: Session) -> bool:
    """Add score, log_ratio and p_value to every row, as it arrives.

    A negative score means an anomaly.

    Examples:
      ocsvm score today.csv -m web.joblib -o scored.csv
      tail -n +1 -F metrics.csv | ocsvm score -m web.joblib --format jsonl
    """
    return stream(session, predict=False)
