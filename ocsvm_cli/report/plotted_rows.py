"""The rows of one plot: some findings, among a sample of the whole input."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.evidence import Evidence
from ocsvm_cli.detection.wording import number_text
from ocsvm_cli.features.lens import keys_of
from ocsvm_cli.features.schema import GROUP
from ocsvm_cli.report.digest import Digest
from ocsvm_cli.report.figures import clipped

_LARGEST = 1e100  # an axis that reaches farther overflows


class PlottedRows:
    """The `marked` rows come first in `values`. A column is a place among those."""

    def __init__(self, digest: Digest, findings: list[int]) -> None:
        sample, worst = digest.ranking.overview.sample, digest.ranking.result.batch.values
        assert sample is not None
        self.digest, self.model, self.findings = digest, digest.model, findings
        self.marked, worst = np.arange(len(findings)), worst[:, findings]
        # The sample may hold the marked rows too, and each is to be counted once.
        keys, (own, copies) = keys_of(sample), np.unique(keys_of(worst), return_counts=True)
        twice = [np.flatnonzero(keys == key)[:n] for key, n in zip(own, copies, strict=True)]
        values = np.hstack([worst, np.delete(sample, np.concatenate(twice), axis=1)])
        self.values = np.where(np.isinf(values), values, values.clip(-_LARGEST, _LARGEST))
        self.group = len(self.model.schema.used) if self.model.context.groups else None
        counts = digest.ranking.result.counts
        whole = sample.shape[1] == counts.read - counts.rejected
        self.unit = "row" if whole else "sampled row"

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.model, self.values)

    def name(self, place: int) -> str:
        if place == self.group:
            return clipped(
                ", ".join(c.name for c in self.model.schema.columns if c.role == GROUP), 30
            )
        return clipped(self.digest.columns[place].name, 30)

    def label(self, row: int) -> str:
        """Of a marked row."""
        return self.digest.names[self.findings[row]]

    def cell(self, place: int, row: int) -> str:
        """Of a marked row, as typed."""
        column = self.digest.column_of(place)
        return (column is not None and self.digest.cells(column)[self.findings[row]]) or "blank"

    def word(self, place: int, value: float) -> str:
        """A group, a choice or a number as text."""
        if place == self.group and (groups := self.model.context.groups):
            return ", ".join(groups.names[int(value)]) if value >= 0 else "small or new"
        if place in self.model.profile.shares:
            choices = self.digest.columns[place].choices
            return (choices[int(value)] or "blank") if value >= 0 else "new"
        return "blank" if np.isnan(value) else number_text(value)

    def worth_showing(self, codes: Floats, most: int) -> list[float]:
        """The codes of the marked rows, worst first, and then the commonest others."""
        distinct, counts = np.unique(codes, return_counts=True)
        commonest = distinct[np.argsort(-counts, kind="stable")]
        return list(dict.fromkeys([*codes[self.marked].tolist(), *commonest.tolist()]))[:most]
