import tracemalloc

import numpy as np
import pytest

from ocsvm_cli.svm import products
from ocsvm_cli.svm.kernels import Kernel, centre_of
from ocsvm_cli.svm.products import BLOCK_BYTES, KernelSum, single_error
from ocsvm_cli.threads import limit_threads
from tests.conftest import normal


@pytest.mark.parametrize(("columns", "gamma"), [(1, 0.1), (3, 30.0), (40, 0.5), (500, 0.01)])
def test_single_precision_stays_within_its_bound(columns, gamma):
    rows, kernel = np.random.default_rng(0).standard_t(2, (1500, columns)), Kernel("rbf", gamma)
    lifted, weights = kernel.lift(rows, centre_of(rows)), np.ones(1500)
    exact, single = (
        KernelSum(kernel, lifted, weights, single=flag)(lifted) for flag in (False, True)
    )
    assert (np.abs(single - exact) <= single_error(lifted) * exact).all()


def test_a_product_holds_one_block_a_thread():
    kernel = Kernel("rbf", 0.5)
    lifted = kernel.lift(normal(4000, 2), np.zeros(2))
    product = KernelSum(kernel, lifted, np.ones(4000))
    with limit_threads(2):
        product(lifted)
        tracemalloc.start()
        product(lifted)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 3 * BLOCK_BYTES


def test_sums_by_symmetry_match_plain_ones_over_many_blocks(monkeypatch):
    monkeypatch.setattr(products, "_BLOCK_COLUMNS", 32)
    kernel, rows = Kernel("rbf", 0.5), normal(1001, 2)
    rows[:3] += 100  # too far out for single precision
    weights = np.random.default_rng(1).random(1001)
    expected = np.exp(-0.5 * ((rows[:, None] - rows) ** 2).sum(axis=2)) @ weights
    sums = KernelSum(kernel, kernel.lift(rows, np.zeros(2)), weights, single=True)
    assert sums.at_own_rows() == pytest.approx(expected, rel=1e-4)
