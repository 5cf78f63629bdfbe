"""What a fit found out about time, in words."""

from __future__ import annotations

from ocsvm_cli.detection.series_facts import SeriesFacts
from ocsvm_cli.table.names import listing


def series_lines(facts: SeriesFacts) -> list[tuple[str, str]]:
    pace = f"a row every {facts['pace_words']}"
    if facts["groups"] > 1:
        pace += f" in each of {facts['groups']:,} groups"
    if facts["date_order"]:
        pace += f"; dates have the {facts['date_order']}"
    if short := facts["short_groups"]:
        pace += f"; {short:,} too short to learn from, and judged by recent rows alone"
    periods = [f"{name} ({period})" for name, period in facts["periods"].items()]
    found = [
        ("Daily", facts["daily"], "judged by the time of day"),
        ("Weekly", facts["weekly"], "judged by the day of the week"),
        ("Periods", periods, "judged by the shape of each cycle"),
        ("Counters", facts["counters"], "judged by the rate of rise"),
        ("Creeping", facts["creeping"], "judged by recent rows"),
    ]
    lines = [(label, f"{listing(names)}: {how}") for label, names, how in found if names]
    return [("Pace", pace), *lines]
