"""Searching ascending arrays from kernels."""

from irkit.jit import kernel, signed, unsigned
from irkit.storage.arrays import UInts


@kernel
def lower_bound(values: UInts, target: int) -> int:
    """How many of the ascending values are below the target. The halving is branch-free."""
    if len(values) == 0:
        return 0
    low, size = unsigned(0), unsigned(len(values))
    while size > 1:
        half = size >> unsigned(1)
        low += half * unsigned(values[low + half - unsigned(1)] < target)
        size -= half
    return signed(low) + (values[low] < target)


@kernel
def advance(values: UInts, start: int, target: int) -> int:
    """The first row from `start` whose value reaches the target, found faster the nearer it is."""
    step = 8
    while start + step < len(values) and values[start + step] < target:
        start += step
        step *= 2
    return start + lower_bound(values[start : start + step], target)
