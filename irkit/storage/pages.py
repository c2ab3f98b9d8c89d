"""Huge pages, with which mapping memory or a file takes a small part of the time."""

import contextlib
import mmap
from collections.abc import Iterable, Iterator

HUGE_PAGE = 1 << 21


def prefer_huge_pages(memory: mmap.mmap) -> None:
    """Ask the system to back a mapping with huge pages."""
    with contextlib.suppress(AttributeError, OSError):  # only Linux has them
        memory.madvise(mmap.MADV_HUGEPAGE)


def in_huge_pages(parts: Iterable[bytes | memoryview]) -> Iterator[memoryview]:
    """Cut a stream of bytes anew, so that each piece but the last is a whole number of huge pages.

    Linux caches a file in pages no larger than the writes that made it.
    """
    pending = bytearray()
    for data in parts:
        part = memoryview(data)
        first = -len(pending) % HUGE_PAGE
        pending += part[:first]
        if len(part) > first:
            end = len(part) - (len(part) - first) % HUGE_PAGE
            yield from (memoryview(pending), part[first:end])
            pending = bytearray(part[end:])
    yield memoryview(pending)
