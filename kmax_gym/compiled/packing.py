"""The kernels' half of `checks.packed`."""

import numpy as np

from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.jit import inline


@inline
def unpack(given: bytes, buffer: Floats) -> None:
    """Copy in the int8 numbers that were given as bytes. With none, `buffer` holds what was given already."""
    for place in range(min(len(given), len(buffer))):
        buffer[place] = np.int8(given[place])
