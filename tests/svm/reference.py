"""Naive kernels, and the optimality conditions checked with them."""

import numpy as np


def kernel_of(model, left, right):
    if model.kernel == "rbf":
        apart = sum((a[:, None] - b) ** 2 for a, b in zip(left.T, right.T, strict=True))
        return np.exp(-model.gamma_ * apart)
    if model.kernel == "linear":
        return left @ right.T
    inner = model.gamma_ * left @ right.T + model.coef0
    return inner**model.degree if model.kernel == "poly" else np.tanh(inner)


def sums_of(model, rows):
    parts = np.array_split(rows, 1 + len(rows) // 200)
    return np.concatenate(
        [kernel_of(model, p, model.support_vectors_) @ model.dual_coef_ for p in parts]
    )


def assert_optimal(model, rows, weights=None):
    weights = np.ones(len(rows)) if weights is None else weights
    total = model.nu * weights.sum()
    alpha = np.zeros(len(rows))
    alpha[model.support_] = model.dual_coef_ * total
    assert abs(model.dual_coef_.sum() - 1) < 1e-8
    assert (model.dual_coef_ > 0).all() and (alpha <= weights * (1 + 1e-9)).all()
    f = sums_of(model, rows) * total
    low = f[alpha < weights * (1 - 1e-9)].min(initial=np.inf)
    assert f[alpha > 0].max() - low <= model.tol + 1e-11 * np.abs(f).max()
    assert weights[model.predict(rows) < 0].sum() <= total * (1 + 1e-9)
