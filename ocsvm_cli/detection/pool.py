"""The distinct rows that the default design learns from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.detection.copies import copies_left_out
from ocsvm_cli.detection.defaults import CALIBRATION_ROWS
from ocsvm_cli.detection.design import draw, missed_choices
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.features.lens import comparable
from ocsvm_cli.features.schema import NUMBER
from ocsvm_cli.svm.duplicates import merge_duplicates

# Features are learnt from as many rows as calibrate the model. Many choices or groups need more:
# this many for each, up to a limit.
_ROWS_FOR_A_CHOICE, _ROWS_FOR_A_GROUP, _MOST_ROWS = 20, 1000, 150_000


class Pool(NamedTuple):
    """In a random order that does not depend on the file's."""

    values: Floats  # without dates
    places: Indices  # of one copy of each, among the sample's values
    counts: Floats
    thinned: Indices  # the counts without a logger's stutter
    fair_counts: Indices  # without the rows that were added for their rare choices

    def take(self, rows: Mask) -> Pool:
        if rows.all():
            return self
        return Pool(self.values[:, rows], *(part[rows] for part in self[1:]))

    def shuffled(self, chosen: Mask | bool = True) -> Indices:
        """Each chosen row's number, as many times as it counts."""
        return _shuffled(np.arange(len(self.counts)), self.thinned * chosen)

    def fair_draw(self) -> Indices:
        """Places among the sample's values, in which each row is as common as in the file."""
        return _shuffled(self.places, self.fair_counts)


def draw_pool(sample: Sample, least: int) -> Pool:
    """With at least that many rows, and a few of each choice and group, if the file has them."""
    used, rows = sample.schema.used, sample.values.shape[1]
    identity = sample.context.identity(sample.schema)
    places = drawn = draw(rows, max(least, learning_rows(sample)))
    if len(drawn) < rows:
        coded = [j for j in range(identity) if j >= len(used) or used[j].role != NUMBER]
        places = np.concatenate([drawn, missed_choices(sample.values[coded], drawn)])
    values = sample.values[:identity, places]
    distinct = merge_duplicates(comparable(values), np.ones(len(places)))
    order = np.random.default_rng(0).permutation(len(distinct.first))
    values, counts = values[:, distinct.first[order]], distinct.weights[order]
    return Pool(
        values=values,
        places=places[distinct.first[order]],
        counts=counts,
        thinned=np.maximum(counts - copies_left_out(values, counts) + 1, 1).astype(np.intp),
        fair_counts=np.bincount(distinct.group[: len(drawn)], minlength=len(order))[order],
    )


def learning_rows(sample: Sample) -> int:
    choices = max(len(column.choices) for column in sample.schema.used)
    return max(calibration_rows(sample), min(_ROWS_FOR_A_CHOICE * choices, _MOST_ROWS))


def calibration_rows(sample: Sample) -> int:
    return max(CALIBRATION_ROWS, min(_ROWS_FOR_A_GROUP * sample.context.standing, _MOST_ROWS))


def _shuffled(rows: Indices, counts: Indices) -> Indices:
    return np.random.default_rng(0).permutation(np.repeat(rows, counts))
