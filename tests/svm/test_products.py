import tracemalloc

import numpy as np
import pytest

from ocsvm_cli.svm.kernels import Kernel, centre_of
from ocsvm_cli.svm.machine import Machine, Own
from ocsvm_cli.svm.products import BLOCK_BYTES, KernelSum, rough_error
from ocsvm_cli.threads import limit_threads
from tests.conftest import normal


@pytest.mark.parametrize(("columns", "gamma"), [(1, 0.1), (3, 30.0), (40, 0.5), (500, 0.01)])
def test_single_precision_stays_within_its_bound(columns, gamma):
    rows, kernel = np.random.default_rng(0).standard_t(2, (1500, columns)), Kernel("rbf", gamma)
    lifted, weights = kernel.lift(rows, centre_of(rows)), np.ones(1500)
    exact, rough = (KernelSum(kernel, lifted, weights, flag)(lifted) for flag in (False, True))
    assert (np.abs(rough - exact) <= rough_error(lifted) * exact).all()


def test_a_product_holds_one_block_a_thread():
    kernel = Kernel("rbf", 0.5)
    lifted = kernel.lift(normal(8000, 2), np.zeros(2))
    product = KernelSum(kernel, lifted, np.ones(8000))
    with limit_threads(2):
        product(lifted)
        tracemalloc.start()
        product(lifted)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 3 * BLOCK_BYTES


def test_levels_are_exact_where_the_sum_underflows_or_is_all_own_term():
    vectors = np.array([[0.0], [1.0], [40.0]])
    machine = Machine(Kernel("rbf", 1.0), vectors, np.array([0.25, 0.25, 0.5]), 0.1)
    assert machine.levels(np.array([[1040.0]])) == pytest.approx(np.log(0.5) - 1e6, rel=1e-12)
    own = Own(np.array([2]), np.array([1.0]))
    assert machine.levels(vectors[2:], own) == pytest.approx(np.log(0.25) - 39**2, rel=1e-12)
