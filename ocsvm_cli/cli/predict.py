from ocsvm_cli.cli.options import READING, SCORING
from ocsvm_cli.cli.session import Session, command
from ocsvm_cli.cli.streaming import stream


@command(*READING, *SCORING, "explain", "incidents", "state", required=("model",))
def predict(session: Session) -> bool:
    """Score every row and decide: prediction is 1 (normal) or -1 (anomaly).

    Examples:
      ocsvm predict today.csv -m web.joblib --only-anomalies --explain
      ocsvm predict today.csv -m web.joblib --alarm-rate 0.001 --fail-on-anomaly
      ocsvm predict metrics.csv -m fleet.joblib --incidents --state fleet.state
    """
    return stream(session, predict=True)
