import numpy as np
import pytest

from ocsvm_cli.features.tallies import Means, Medians, Slots

RANDOM = np.random.default_rng(0)
CODES, VALUES = RANDOM.integers(60, size=200), RANDOM.integers(9, size=200) * 1.0
EVERY = np.arange(200)


def others(row):
    return VALUES[(CODES[row] == CODES) & (row != EVERY)]


def test_a_training_row_is_left_out_of_its_median():
    found, counts = Medians.of(CODES, VALUES, 61).find(CODES, VALUES, np.ones(200, dtype=int))
    assert list(counts) == [len(others(row)) for row in EVERY]
    assert list(found) == [np.median(others(row)) if counts[row] else 0 for row in EVERY]


def test_a_new_row_gets_the_median_of_all():
    found, _ = Medians.of(CODES, VALUES, 61).find(CODES, VALUES, np.zeros(200, dtype=int))
    assert list(found) == [np.median(VALUES[code == CODES]) for code in CODES]


def test_a_training_row_is_left_out_of_its_mean():
    found = Means.of(CODES, VALUES, 61, prior=2.0).find(CODES, VALUES, EVERY)
    assert found == pytest.approx([others(row).sum() / (len(others(row)) + 2) for row in EVERY])


@pytest.mark.parametrize("step", [1, 10**9])
def test_slots_number_the_codes_that_occurred(step):
    slots = Slots(np.array([2, 5, 9]) * step)
    assert list(slots.find(np.array([5, 0, 9, 2, 6, 99]) * step)) == [1, 3, 2, 0, 3, 3]
