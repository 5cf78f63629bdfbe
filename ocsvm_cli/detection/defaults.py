"""What the tool chooses when the user does not. No labels are used."""

from __future__ import annotations

from typing import NamedTuple

# With a small nu, anomalies among the training rows would become the boundary.
NU = 0.8
# Scoring takes time in proportion to these. Features and the cut are learnt from more rows.
TRAIN_ROWS = 2_500
CALIBRATION_ROWS = 20_000


class Purpose(NamedTuple):
    doubted: float  # the share of the rows, the oddest at first sight, left out of the core
    sharpness: float  # gamma × the core's total variance
    surprise: float  # the length of a unit of surprise, where the other features have variance 1
    leeway_years: float  # a date this far outside the others is not yet wild
    dirty: bool  # the rows are judged by each other, and no later rows will come


# Mostly clean rows allow a narrow kernel. A model may be used for years.
NOVELTY = Purpose(doubted=0.0, sharpness=12.0, surprise=0.12, leeway_years=10.0, dirty=False)
# In dirty rows a narrow kernel would let anomalies vouch for each other.
RANKING = Purpose(doubted=0.25, sharpness=4.0, surprise=0.5, leeway_years=0.75, dirty=True)
