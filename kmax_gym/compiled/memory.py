"""How much memory structs take."""

import numpy as np

from kmax_gym.compiled.struct import Struct


def array_bytes(*structs: Struct) -> int:
    """Return the size of the arrays of these structs and of all that they hold. A shared array counts once."""
    values = (each for struct in structs for _, part in struct.structs() for each in vars(part).values())
    return sum({id(each): each.nbytes for each in values if isinstance(each, np.ndarray)}.values())
