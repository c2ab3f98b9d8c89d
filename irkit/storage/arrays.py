"""Names for the array types that cross module borders, and arithmetic on ragged arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Bytes: TypeAlias = NDArray[np.uint8]
UInts: TypeAlias = NDArray[np.uint32]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]


def is_vector(value: object, dtype: type) -> bool:
    """Whether it is a contiguous, one-dimensional array of this type."""
    return (
        isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == dtype and value.flags.contiguous
    )


def read_only(array: Array) -> Array:
    """A view of a one-dimensional, contiguous array that cannot be made writable again."""
    return np.frombuffer(array.data.toreadonly(), array.dtype)


def offsets_of(sizes: ArrayLike) -> Ints:
    """Where each of some consecutive rows starts, and then where the last one ends."""
    sizes = np.asarray(sizes, np.int64)
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def concatenated_ranges(begins: Array, ends: Array) -> Ints:
    """Every number of range(begins[0], ends[0]), then of the next range, and so on."""
    sizes = ends.astype(np.int64) - begins
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) + np.repeat(begins - offsets[:-1], sizes)
