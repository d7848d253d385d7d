"""The array types that a struct field or a kernel argument may have. All are C-contiguous."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numba import types
from numpy.typing import NDArray

Floats: TypeAlias = Annotated[NDArray[np.float64], types.float64[::1]]
Ints: TypeAlias = Annotated[NDArray[np.int64], types.int64[::1]]
Mask: TypeAlias = Annotated[NDArray[np.int8], types.int8[::1]]
Flags: TypeAlias = Annotated[NDArray[np.bool_], types.boolean[::1]]
# Unsigned, so that indexing with one needs no test for a negative index.
Indices: TypeAlias = Annotated[NDArray[np.uint32], types.uint32[::1]]

FloatRows: TypeAlias = Annotated[NDArray[np.float64], types.float64[:, ::1]]
Float32Rows: TypeAlias = Annotated[NDArray[np.float32], types.float32[:, ::1]]
IntRows: TypeAlias = Annotated[NDArray[np.int64], types.int64[:, ::1]]
MaskRows: TypeAlias = Annotated[NDArray[np.int8], types.int8[:, ::1]]
IndexRows: TypeAlias = Annotated[NDArray[np.uint32], types.uint32[:, ::1]]

# In a kernel, marks a number as an index that is not negative, which spares each use a test.
unsigned: Any = np.uint32
# And this makes an index safe to subtract from.
signed: Any = np.int64
