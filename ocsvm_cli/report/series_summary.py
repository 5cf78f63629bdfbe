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
    found = {
        "Daily": facts["daily"],
        "Weekly": facts["weekly"],
        "Periods": [f"{name} ({period})" for name, period in facts["periods"].items()],
        "Counters": facts["counters"],
        "Creeping": facts["creeping"],
    }
    return [("Pace", pace), *((label, listing(names)) for label, names in found.items() if names)]
