"""Named arrays in one immutable, memory-mapped file, with a checksum for each block.

The file holds the arrays, then the blocks' checksums, then a JSON table of contents, then that table's
size. Whoever refers to the file keeps its `Seal`, so a chain of checksums reaches every byte.
"""

import mmap
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from irkit.errors import CorruptionError
from irkit.storage.arrays import Array, Bytes, Ints, concatenated_ranges
from irkit.storage.atomic import durable_write
from irkit.storage.pages import in_huge_pages, prefer_huge_pages

BLOCK = 1 << 16
_SMALL_BLOCK = 1 << 14
_ALIGNMENT = 64
# The states of a block. A kernel cannot verify one, so it marks the block as wanted, and is called again.
UNSEEN, VERIFIED, WANTED = range(3)
_WANTED_MARK = re.compile(bytes([WANTED]))


class Seal(msgspec.Struct, frozen=True):
    """A file's name, size and footer checksum, by which a manifest refers to it."""

    name: str
    size: int
    checksum: int


class Blocks(NamedTuple):
    """The blocks of one array."""

    size: int  # in bytes
    states: Bytes


class _Entry(NamedTuple):
    dtype: str
    offset: int
    size: int
    first_block: int
    block_size: int = 1 << 16  # which indexes of format versions 1 and 2 do not record


class _Contents(msgspec.Struct):
    arrays: dict[str, _Entry]
    checksums_offset: int
    block_count: int


def narrowed(values: Array) -> Array:
    """Convert non-negative whole numbers to the smallest type that holds them."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))), copy=False)


def write_arrays(path: Path, arrays: Mapping[str, Array], read_sparsely: Container[str] = ()) -> Seal:
    """Write named arrays to a new file, and return its seal.

    The arrays that are `read_sparsely` get small blocks, so that little is verified beside what is read.
    """
    entries: dict[str, _Entry] = {}
    checksums: list[int] = []
    parts: list[bytes | memoryview] = []
    offset = 0
    for name, array in arrays.items():
        block = min(BLOCK, _SMALL_BLOCK) if name in read_sparsely else BLOCK
        entries[name] = _Entry(array.dtype.str, offset, array.size, len(checksums), block)
        data = np.ascontiguousarray(array).view(np.uint8).data
        checksums += (checksum(data[begin : begin + block]) for begin in range(0, len(data), block))
        padding = bytes(-len(data) % _ALIGNMENT)
        parts += data, padding
        offset += len(data) + len(padding)
    contents = msgspec.json.encode(_Contents(entries, offset, len(checksums)))
    footer = np.array(checksums, "<u8").tobytes() + contents + len(contents).to_bytes(8, "little")
    with durable_write(path) as file:
        file.writelines(in_huge_pages([*parts, footer]))
    return Seal(path.name, offset + len(footer), checksum(footer))


class ArrayFile:
    """Reads a file of arrays. Opening reads only the footer, and a block is verified on first use."""

    def __init__(self, folder: Path, seal: Seal) -> None:
        self.path = folder / seal.name
        self.seal = seal
        with self.path.open("rb") as file:
            if (size := file.seek(0, 2)) != seal.size:
                raise self._damaged(f"it has {size} bytes instead of {seal.size}")
            # A private mapping makes the arrays writable in type, so no kernel is compiled twice.
            self._memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        self._bytes = np.frombuffer(self._memory, np.uint8)
        self._data = self._bytes.data
        self._contents = self._read_footer()
        self._checksums = self._view("<u8", self._contents.checksums_offset, self._contents.block_count).data
        self._states = bytearray(self._contents.block_count)
        self._whole: dict[str, Array] = {}
        self._visits: Counter[str] = Counter()

    def __contains__(self, name: str) -> bool:
        return name in self._contents.arrays

    def prefer_huge_pages(self) -> None:
        """Have the file read from the disk in huge pages, which are then quick to map in every process."""
        prefer_huge_pages(self._memory)

    def names(self, prefix: str = "") -> list[str]:
        return [name for name in self._contents.arrays if name.startswith(prefix)]

    def unverified(self, name: str) -> Array:
        """Return an array without checking it, to learn its size or type."""
        return self._view(*self._contents.arrays[name][:3])

    def blocks(self, name: str) -> Blocks:
        """Return the size of the array's blocks, and a live view of their states."""
        *_, first, size = self._contents.arrays[name]
        return Blocks(size, np.frombuffer(self._states, np.uint8)[first : first + self._block_count(name)])

    def verify(self, name: str, blocks: Iterable[int]) -> None:
        """Check some of an array's blocks against their checksums, unless that has been done."""
        dtype, offset, items, first, size = self._contents.arrays[name]
        data = self._data[offset : offset + items * np.dtype(dtype).itemsize]
        states, checksums = self._states, self._checksums
        for block in blocks:
            if states[first + block] != VERIFIED:
                if checksum(data[block * size : (block + 1) * size]) != checksums[first + block]:
                    raise self._damaged(f"block {block} of '{name}' fails its checksum")
                states[first + block] = VERIFIED

    def verify_wanted(self, name: str) -> None:
        """Check those of an array's blocks that a kernel has marked as wanted."""
        if WANTED in self._states:
            first = self._contents.arrays[name].first_block
            marks = _WANTED_MARK.finditer(self._states, first, first + self._block_count(name))
            self.verify(name, [mark.start() - first for mark in marks])

    def whole(self, name: str) -> Array:
        """Return an array with all its blocks verified."""
        if name not in self._whole:
            self.verify(name, range(self._block_count(name)))
            self._whole[name] = self.unverified(name)
        return self._whole[name]

    def ranges(self, name: str, begins: Array, ends: Array) -> Array:
        """Return an array with these ranges verified. The caller must not read outside them."""
        if name in self._whole:
            return self._whole[name]
        array = self.unverified(name)
        self._visits[name] += 1
        # By then, working out which blocks to verify has cost as much as verifying them all.
        if self._visits[name] + len(begins) >= self._block_count(name) - 1:
            return self.whole(name)
        items = self._contents.arrays[name].block_size // array.itemsize
        self.verify(name, set(concatenated_ranges(begins // items, -(-ends // items)).tolist()))
        return array

    def take(self, name: str, indexes: Ints) -> Ints:
        array = self._whole[name] if name in self._whole else self.ranges(name, indexes, indexes + 1)
        return array[indexes].astype(np.int64)

    def check(self) -> None:
        """Verify every byte, the padding between arrays too."""
        for name, entry in self._contents.arrays.items():
            end = entry.offset + self.whole(name).nbytes
            if self._bytes[end : end + -end % _ALIGNMENT].any():
                raise self._damaged(f"the padding after '{name}' has changed")

    def _block_count(self, name: str) -> int:
        entry = self._contents.arrays[name]
        return -(-entry.size * np.dtype(entry.dtype).itemsize // entry.block_size)

    def _view(self, dtype: str, offset: int, size: int) -> Array:
        return np.frombuffer(self._bytes, dtype, size, offset)

    def _read_footer(self) -> _Contents:
        size = int.from_bytes(self._bytes[-8:].tobytes(), "little")
        try:
            contents = msgspec.json.decode(self._bytes[-8 - size : -8].data, type=_Contents)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self._damaged("its table of contents cannot be read") from None
        footer = self._bytes[-8 - size - 8 * contents.block_count :]
        if checksum(footer.data) != self.seal.checksum:
            raise self._damaged("its footer fails its checksum")
        return contents

    def _damaged(self, how: str) -> CorruptionError:
        return CorruptionError(f"{self.path} is damaged: {how}. Build the index again.")
