"""Names that tell the reader what an array holds.

The type checker is not told: NumPy's stubs misjudge results such as a weighted `bincount`.
"""

from typing import Any, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Indices: TypeAlias = Floats
Mask: TypeAlias = Floats
