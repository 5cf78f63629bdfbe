"""Say why a row is odd: choose the cells to name, worst first."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.detection.blame import blame_of
from ocsvm_cli.detection.evidence import Evidence
from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.phrases import Phrases
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.threads import slices

MOST_REASONS = 3
COMBINATION = "odd only as a combination"
# A column with less of the worst one's blame than this is not named.
_LEAST_SHARE = 0.15
# A number this many usual ranges outside its own is named whatever else is wrong.
_FAR = 0.25
# Nor is a suspect with less than this share of the surprise of the one named before it.
_LESSER_SURPRISE = 0.4
_NOBODY = -1


class Reasons(NamedTuple):
    texts: list[str]
    blamed: Indices  # rows × MOST_REASONS: the places of the values named, worst first, then -1


class Explainer:
    def __init__(self, model: Model) -> None:
        self._model = model

    def reasons(self, batch: Batch, flagged: Mask) -> Reasons:
        """A text for each row; empty for one that is not flagged and has nothing unusual in it."""
        texts, good = np.full(batch.height, "", dtype=object), np.flatnonzero(~batch.bad)
        blamed = np.full((batch.height, MOST_REASONS), _NOBODY)
        for part in slices(len(good), self._model.encoder.width, fewest=20_000):
            rows = good[part]
            evidence = Evidence(self._model, batch.values[:, rows])
            if not (
                odd := flagged[rows] | (evidence.odd_alone | evidence.suspect).any(axis=0)
            ).all():
                rows = rows[odd]
                evidence = Evidence(self._model, batch.values[:, rows])
            if len(rows):
                texts[rows], blamed[rows] = self._texts(evidence, batch.keep(rows), flagged[rows])
        return Reasons(texts.tolist(), blamed)

    def _texts(self, evidence: Evidence, batch: Batch, flagged: Mask) -> Reasons:
        named, together = _suspects(evidence), np.zeros(batch.height, dtype=bool)
        if len(rest := np.flatnonzero(named[:, 0] == _NOBODY)):
            named[rest], together[rest] = self._by_blame(evidence, rest, flagged[rest])
        phrases, words = np.full(named.shape, "", dtype=object), Phrases(evidence, batch.table)
        for place in np.unique(named[named != _NOBODY]).tolist():
            rows, slots = np.nonzero(named == place)
            phrases[rows, slots] = words.of(place, rows)
        endings = np.where(together, COMBINATION, "").tolist()
        texts = [
            "; ".join(filter(None, (*parts, ending)))
            for parts, ending in zip(phrases.tolist(), endings, strict=True)
        ]
        return Reasons(texts, named)

    def _by_blame(self, evidence: Evidence, rows: Indices, flagged: Mask) -> tuple[Indices, Mask]:
        """The columns to name in rows without a suspect, and whether none is odd by itself."""
        used = len(self._model.schema.used)
        alone = evidence.odd_alone[:used, rows].T
        beyond = np.where(evidence.certain, 1.0, evidence.beyond)[:used, rows].T
        shares = alone.astype(float)
        if flagged.any():
            shares[flagged] = blame_of(self._model, evidence.values[:, rows[flagged]])[:, :used]
            alone[flagged] |= evidence.in_gap[:used, rows[flagged]].T
        # A heavy-tailed column is often far from its neighbours, so distance alone would blame it
        # too readily; how far a value is outside its own column's range counts as well.
        worst = _worst(np.sqrt(shares) * (1 + 4 * beyond))
        top, alone, far = (np.take_along_axis(part, worst, 1) for part in (shares, alone, beyond))
        named = (top >= _LEAST_SHARE * top[:, :1]) | (far > _FAR)
        # Beside a value that is odd by itself, ordinary ones would only distract.
        named &= alone | ~(alone & named).any(axis=1, keepdims=True)
        together = ~(alone & named).any(axis=1)
        named[together, :2] = True
        # The row may be the very model of the others, and flagged only because nu asks for some.
        named[together & (top[:, 0] < 1e-12)] = False
        return _padded(np.where(named, worst, _NOBODY)), together & named.any(axis=1) & (used > 1)


def _suspects(evidence: Evidence) -> Indices:
    """Rows × MOST_REASONS. A suspect that an earlier one explains is not named."""
    guilt, every = evidence.guilt.T.copy(), np.arange(evidence.values.shape[1])
    evident = (evidence.certain | (evidence.beyond > _FAR)).T
    for place in evidence.model.profile.shares:
        evident[:, place] = evidence.values[place] < 0  # never seen
    named = np.full((len(guilt), MOST_REASONS), _NOBODY)
    for slot in range(MOST_REASONS if evidence.block else 0):
        worst = guilt.argmax(axis=1)
        named[:, slot] = np.where(guilt[every, worst] > -np.inf, worst, _NOBODY)
        guilt[(evidence.feeds[worst] | evidence.feeds.T[worst]) & ~evident] = -np.inf
        guilt[every, worst] = -np.inf
        slight = evidence.surprises < _LESSER_SURPRISE * evidence.surprises[worst, every]
        guilt[slight.T & ~evident] = -np.inf
    return named


def _worst(order: Floats) -> Indices:
    return np.argsort(-order, axis=1, kind="stable")[:, :MOST_REASONS]


def _padded(named: Indices) -> Indices:
    return np.pad(named, [(0, 0), (0, MOST_REASONS - named.shape[1])], constant_values=_NOBODY)
