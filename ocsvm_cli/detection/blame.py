"""How much each column adds to a row's distance from the training rows."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.model import Model

_LARGEST = 1e140  # whose square is finite


def blame_of(model: Model, values: Floats) -> Floats:
    """For values (columns × rows), the blame as rows × columns.

    For the Gaussian kernel it is the squared distance to the support vectors, weighted by their
    shares of f and split by column. For the others it is how far the column pulls against w.
    """
    machine, features = model.machine, model.encoder.encode(values)
    apart = features - model.typical
    if machine.kernel.gaussian:
        vectors = machine.vectors - model.typical
        means = machine.local_means(features, np.hstack([vectors, vectors**2]), model.own(values))
        mean, square = np.hsplit(means, 2)
        squares = (apart.clip(-_LARGEST, _LARGEST) - mean) ** 2 + (square - mean**2).clip(0.0)
    else:
        squares = (-apart * (machine.alpha @ machine.vectors)).clip(0.0)
    return model.encoder.blame(values, squares)
