"""Models and evaluations in words."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ocsvm_cli.detection.inspection import Description
from ocsvm_cli.detection.wording import names_text
from ocsvm_cli.features.schema import GROUP, NUMBER
from ocsvm_cli.features.sentinels import code_text
from ocsvm_cli.pipeline.evaluation import Measures
from ocsvm_cli.report.series_summary import series_lines
from ocsvm_cli.table.names import listing
from ocsvm_cli.text import printable

Line = tuple[str, str]
_MOST_LISTED = 30


def percent(share: float | None) -> str:
    if share is None:
        return "undefined"
    return (
        f"{100 * share:.0f}%" if share >= 0.995 else f"{100 * share:.{3 if share > 0.1 else 2}g}%"
    )


def figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.5g}"


def aligned(lines: Sequence[Line], width: int) -> str:
    """Labels in a column, with their texts wrapped beside them."""
    from textwrap import fill

    indent = max(len(label) for label, _ in lines) + 2
    return "\n".join(
        fill(
            printable(text),
            max(width, indent + 30),
            initial_indent=label.ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
        for label, text in lines
    )


def data_lines(facts: Description, every_column: bool = False) -> list[Line]:
    """What was read, and what was done with each column."""
    rows = f"{facts['rows']:,}"
    if facts["sampled"]:
        rows += "; trained on a seeded sample (--max-train-rows 0 uses all)"
    if titles := facts["title_lines"]:
        rows += f"; passed over {titles} line{'s' * (titles > 1)} above the table"
    return [("Rows", rows), *column_lines(facts, every_column)]


def column_lines(facts: Description, every_column: bool = False) -> list[Line]:
    def listed(names: list[str]) -> str:
        return listing(names, len(names) if every_column else _MOST_LISTED)

    roles, dates = facts["column_roles"], facts["dates_checked"]
    used = [n if role == NUMBER else f"{n} ({role})" for n, role in roles.items() if role != GROUP]
    skipped = [f"{n} ({why})" for n, why in facts["columns_skipped"].items() if n not in dates]
    by = ", ".join(name for name, role in roles.items() if role == GROUP)
    groups = f"{facts['groups']:,} by {by}, each with its own normal"
    if small := facts["small_groups"]:
        groups += f", but for {small:,} with too few rows"
    codes = ", ".join(map(code_text, facts["missing_codes"]))
    options = facts["series_options"]
    lines = [
        ("Used", listed(used)),
        ("Groups", by and groups),
        ("Only high", listed(facts["only_high"])),
        ("Only low", listed(facts["only_low"])),
        ("Dates", listed(dates) + " (checked for impossible and far-off dates)" * bool(dates)),
        ("Skipped", listed(skipped)),
        ("Missing", codes and f"{codes} is taken as a code for no reading (--na '' keeps it)"),
        ("Series", options and f"{options} would judge each row against its past"),
        *(series_lines(facts["series"]) if facts["series"] else []),
    ]
    return [(label, text) for label, text in lines if text]


def relation_lines(facts: Description) -> list[Line]:
    """Which columns predict which."""
    relations = facts["predicted_from"].items()
    texts = [f"{name} from {names_text(others, most=len(others))}" for name, others in relations]
    if (more := len(texts) - _MOST_LISTED) > 1:
        texts[-more:] = [f"and {more:,} more columns"]
    return [("" if at else "Predicts", text) for at, text in enumerate(texts)]


def fit_lines(facts: Description) -> list[Line]:
    return [*data_lines(facts), _model_line(facts), *_alarm_lines(facts)]


def inspect_lines(facts: Description) -> list[Line]:
    """The paper's figures are for those who chose nu or ask for its bound.

    The default nu is large by design, and most normal rows lie under its rho.
    """
    paper = facts["settings"]["nu"] is not None or "bound" in facts
    state = "converged" if facts["converged"] else "NOT converged"
    solver = (
        f"{state} in {facts['iterations']:,} steps; "
        f"violation {facts['violation']:.2g}, tol {facts['tol']:g}"
    )
    return [
        ("Fitted", f"{facts['fitted_at']} by ocsvm {facts['ocsvm_version']}"),
        *data_lines(facts, every_column=len(facts["columns_used"]) <= 100),
        *relation_lines(facts),
        *_alarm_lines(facts),
        ("Scaling", facts["scale"]),
        ("Kernel", _kernel(facts)) if paper else _model_line(facts),
        ("Solver", solver),
        *(_paper_lines(facts) if paper else []),
        *(_guarantee_lines(facts) if "bound" in facts else []),
    ]


def evaluation_lines(facts: Measures) -> list[Line]:
    def three(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.3f}"

    normal = listing(facts["normal_labels"]) or "none"
    return [
        ("Rows", f"{facts['rows']:,}, with {facts['anomalies']:,} anomalies (normal: {normal})"),
        ("ROC AUC", three(facts["roc_auc"])),
        ("Average precision", three(facts["average_precision"])),
        ("Flagged", f"{facts['flagged']:,}"),
        ("Precision", three(facts["precision"])),
        ("Recall", three(facts["recall"])),
        (
            "False alarms",
            f"{percent(facts['false_alarm_rate'])} of normal rows; "
            f"{percent(facts['expected_alarm_rate'])} was expected",
        ),
    ]


def _model_line(facts: Description) -> Line:
    vectors = f"{facts['support_vectors']:,} support vectors"
    return "Model", f"{_kernel(facts)}, nu {facts['nu']:g}; {vectors}"


def _paper_lines(facts: Description) -> list[Line]:
    rows, nu = facts["training_rows"], f"nu is {percent(facts['nu'])}"
    vectors = f"{facts['support_vectors']:,}, {percent(facts['support_vectors'] / rows)}"
    under = f"{facts['outliers']:,} under rho, {percent(facts['outliers'] / rows)} of {rows:,}"
    outliers = "Outliers", f"{under}; {nu}, an upper bound"
    if facts["alarm_rate"]:
        outliers = "Inside the margin", f"{under}; these are not alarms, as the cut is calibrated"
    return [
        ("Support vectors", f"{vectors} of {rows:,} training rows; {nu}, a lower bound"),
        outliers,
        ("rho", figure(facts["rho"])),
        ("‖w‖", figure(facts["w_norm"])),
        ("Margin", f"{figure(facts['margin'])} (rho / ‖w‖)"),
        ("Total slack", figure(facts["total_slack"])),
        ("Cut", figure(facts["cut"]) + (" (calibrated)" if facts["alarm_rate"] else " (rho)")),
    ]


def _kernel(facts: Description) -> str:
    gamma = f"gamma {facts['gamma']:.4g}"
    details = {
        "rbf": f", {gamma} (width {1 / facts['gamma']:.4g})",
        "linear": "",
        "poly": f", {gamma}, degree {facts['degree']}, coef0 {facts['coef0']:g}",
        "sigmoid": f", {gamma}, coef0 {facts['coef0']:g}",
    }
    return str(facts["kernel"] + details[facts["kernel"]])


def _alarm_lines(facts: Description) -> list[Line]:
    asked, expected = facts["alarm_rate"], facts["expected_alarm_rate"]
    text = f"expect {percent(expected)} of new normal rows to be flagged"
    if asked is None and expected > 1.5 * facts["nu"]:
        text += "; nu bounds only the training rows, and --alarm-rate sets this rate"
    elif asked and expected > 1.05 * asked:
        text += (
            f"; {facts['calibration_rows']:,} rows cannot promise less, and {percent(asked)} "
            f"needs {math.ceil(1 / asked) - 1:,} different ones"
        )
    lines = [("Alarms", text)]
    if gross := facts["gross_share"]:
        far = f"{percent(gross)} of the rows, far from all others; rows like them will be flagged"
        lines.append(("Set aside", far))
    return lines


def _guarantee_lines(facts: Description) -> list[Line]:
    threshold = (
        f"--threshold {facts['threshold']:.6g} puts the cut at rho − 2 × {facts['safety_margin']:g}"
    )
    if facts["threshold_unreachable"]:
        threshold += ", which is not above 0, so it would flag nothing; try a smaller --margin"
    else:
        threshold += (
            f"; expect {percent(facts['threshold_alarm_rate'])} of new normal rows under it"
        )
    sure, most = 1 - facts["delta"], percent(facts["bound"])
    bound = f"with probability {sure:g}, at most {most} of new rows fall under it"
    if facts["bound_is_vacuous"]:
        bound = (
            f"{facts['bound']:.3g} at delta {facts['delta']:g}. That is above 1, so the paper's "
            "bound promises nothing here; go by the expected rates above"
        )
    return [("Safer threshold", threshold), ("Bound", bound)]
