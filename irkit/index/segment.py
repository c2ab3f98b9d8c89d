"""One immutable file of documents: writing it from analysed content, and reading it back."""

import sys
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irkit.index.codec import read_varint, unpack
from irkit.index.content import Content, FieldExtents
from irkit.index.hashing import UNKNOWN, Hashes
from irkit.index.inversion import invert
from irkit.index.text import StoredText, read_pieces
from irkit.jit import kernel
from irkit.storage.arrayfile import ArrayFile, Seal, narrowed, write_arrays
from irkit.storage.arrays import Array, Bytes, Floats, Ints, UInts, concatenated_ranges, offsets_of
from irkit.storage.strings import Strings

_STRIDE = 1024  # counts are unpacked this many at a time, a whole number of the codec's blocks


class Lists(NamedTuple):
    """Some terms' lists in one segment: which of the wanted terms, and where its packed bytes are."""

    slots: Ints
    begins: Ints
    ends: Ints
    sizes: Ints


def write_segment(path: Path, content: Content, vocabulary: Strings) -> Seal:
    arrays = invert(content, vocabulary) | {
        "ids": content.ids.data,
        "ids.sizes": narrowed(np.diff(content.ids.offsets)),
        "spans": narrowed(content.spans),
        "lengths": narrowed(content.lengths),
        "hashes": content.hashes,
    }
    for name, extents in content.fields.items():
        columns = extents._replace(docs=np.diff(extents.docs, prepend=0))._asdict()
        values = columns.pop("values")
        arrays |= {f"field.{column}.{name}": narrowed(array) for column, array in columns.items()}
        if not np.isnan(values).all():
            arrays[f"field.values.{name}"] = values
    return write_arrays(path, arrays | (content.text.arrays() if content.text else {}))


class Segment:
    """Documents and terms are numbered within the segment."""

    def __init__(self, folder: Path, seal: Seal) -> None:
        self.file = ArrayFile(folder, seal)
        self.size = len(self.file.unverified("lengths"))
        self.term_count = len(self.file.unverified("df"))
        self._field_docs: dict[str, UInts] = {}

    @cached_property
    def field_names(self) -> list[str]:
        return [name.removeprefix("field.docs.") for name in self.file.names("field.docs.")]

    def strings(self, name: str) -> Strings:
        return Strings(self.file.whole(name), offsets_of(self.file.whole(f"{name}.sizes")))

    def field(self, name: str, rows: slice = slice(None)) -> FieldExtents:
        docs = self._docs_with(name)[rows].astype(np.int64)
        columns = [self.file.whole(f"field.{column}.{name}")[rows] for column in FieldExtents._fields[1:-1]]
        key = f"field.values.{name}"
        values = self.file.whole(key)[rows] if key in self.file else np.full(len(docs), np.nan)
        return FieldExtents._make([docs, *(column.astype(np.int64) for column in columns), values])

    def field_rows(self, name: str, docs: Ints) -> Ints:
        """Which of the field's occurrences are in these documents."""
        if not len(docs):
            return docs
        owners, wanted = self._docs_with(name), docs.astype(np.uint32)
        return concatenated_ranges(owners.searchsorted(wanted), owners.searchsorted(wanted, "right"))

    def fields_of(self, doc: int) -> dict[str, FieldExtents]:
        bounds = np.array([doc, doc + 1], np.uint32)
        rows = {name: slice(*self._docs_with(name).searchsorted(bounds)) for name in self.field_names}
        return {name: self.field(name, span) for name, span in rows.items() if span.start < span.stop}

    def pieces(self, doc: int) -> list[str]:
        return read_pieces(self.file, doc) if "text.blocks" in self.file else []

    def find(self, stream: str, names: UInts, wanted: Ints, totals: Ints) -> Lists:
        """The wanted terms' postings or positions, whose sizes are added to `totals`.

        `names` gives the segment's terms the ascending numbers that they are wanted by.
        """
        sizes = self.file.whole("df" if stream == "postings" else "cf")
        found = np.empty((4, len(wanted)), np.int64)
        count = _find(names, wanted, self.file.whole(f"{stream}.offsets"), sizes, found, totals)
        return Lists(found[0, :count], found[1, :count], found[2, :count], found[3, :count])

    def read_postings(self, lists: Lists, base: int, cursors: Ints, docs: UInts, counts: Floats) -> None:
        """Append each list, its documents numbered from `base`, at its slot's cursor."""
        data = self.file.ranges("postings", lists.begins, lists.ends)
        _read_postings(data, lists, base, cursors, docs, counts, np.empty(_STRIDE, np.uint32))

    def read_positions(self, lists: Lists, cursors: Ints, positions: UInts) -> None:
        _read_positions(self.file.ranges("positions", lists.begins, lists.ends), lists, cursors, positions)

    def read_vectors(self, docs: Ints, names: UInts, starts: Ints, terms: Ints, counts: Ints) -> None:
        begins, ends = self.file.take("vectors.offsets", docs), self.file.take("vectors.offsets", docs + 1)
        data, by_frequency = self.file.ranges("vectors", begins, ends), self.file.whole("vectors.terms")
        _read_vectors(data, begins, ends, by_frequency, names, starts, terms, counts)

    def content(self, term_numbers: UInts) -> Content:
        """What the segment was written from, with these numbers for its terms."""
        every = np.arange(self.term_count)
        postings, positions = (
            self.find(stream, every.astype(np.uint32), every, np.zeros_like(every))
            for stream in ("postings", "positions")
        )
        docs, counts = np.empty(postings.sizes.sum(), np.uint32), np.empty(postings.sizes.sum())
        self.read_postings(postings, 0, offsets_of(postings.sizes), docs, counts)
        places = np.empty(positions.sizes.sum(), np.uint32)
        self.read_positions(positions, offsets_of(positions.sizes), places)

        spans, lengths = (self.file.whole(name).astype(np.int64) for name in ("spans", "lengths"))
        places += offsets_of(spans).astype(np.uint32)[docs].repeat(counts.astype(np.int64))
        tokens = np.zeros(spans.sum(), np.uint32)
        tokens[places] = term_numbers.repeat(positions.sizes)
        fields = {name: self.field(name) for name in self.field_names}
        text = StoredText.load(self.file) if "text.blocks" in self.file else None
        return Content(self.strings("ids"), tokens, spans, lengths, fields, text, self.hashes())

    def hashes(self) -> Hashes:
        """Of the documents' contents."""
        return self.file.whole("hashes") if "hashes" in self.file else np.full(self.size, UNKNOWN, np.uint64)

    def _docs_with(self, field: str) -> UInts:
        if field not in self._field_docs:
            self._field_docs[field] = self.file.whole(f"field.docs.{field}").cumsum(dtype=np.uint32)
        return self._field_docs[field]


def open_segments(folder: Path, seals: list[Seal]) -> list[Segment]:
    if sys.platform != "win32":  # each mapping holds a descriptor, and the usual soft limit is low
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 4 * len(seals):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if hard > 0 else 4 * len(seals), hard))
    return [Segment(folder, seal) for seal in seals]


@kernel
def _find(names: UInts, wanted: Ints, offsets: UInts, sizes: UInts, out: Array, totals: Ints) -> int:
    count = 0
    for slot in range(len(wanted)):
        low, high = 0, len(names)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if names[middle] < wanted[slot] else (low, middle)
        if low < len(names) and names[low] == wanted[slot]:
            out[0, count], out[1, count] = slot, offsets[low]
            out[2, count], out[3, count] = offsets[low + 1], sizes[low]
            totals[slot] += sizes[low]
            count += 1
    return count


@kernel
def _read_postings(
    data: Bytes, lists: Lists, base: int, cursors: Ints, docs: UInts, counts: Floats, buffer: UInts
) -> None:
    for index in range(len(lists.slots)):
        first = cursors[lists.slots[index]]
        cursors[lists.slots[index]] = end = first + lists.sizes[index]
        offset = unpack(data, lists.begins[index], docs[first:end])
        _add_up_gaps(docs[first:end], base)
        for start in range(first, end, _STRIDE):
            target = counts[start : min(start + _STRIDE, end)]
            offset = unpack(data, offset, buffer[: len(target)])
            for place in range(len(target)):
                target[place] = np.int32(buffer[place] + 1)  # the one integer type that converts in vectors


@kernel
def _add_up_gaps(docs: UInts, base: int) -> None:
    doc = base - 1
    for index in range(len(docs)):
        doc += docs[index] + 1
        docs[index] = doc


@kernel
def _read_positions(data: Bytes, lists: Lists, cursors: Ints, positions: UInts) -> None:
    for index in range(len(lists.slots)):
        first = cursors[lists.slots[index]]
        cursors[lists.slots[index]] = end = first + lists.sizes[index]
        unpack(data, lists.begins[index], positions[first:end])


@kernel
def _read_vectors(
    data: Bytes,
    begins: Ints,
    ends: Ints,
    by_frequency: UInts,
    names: UInts,
    starts: Ints,
    terms: Ints,
    counts: Ints,
) -> None:
    for index in range(len(begins)):
        offset, entry, rank = begins[index], starts[index], -1
        while offset < ends[index]:
            code, offset = read_varint(data, offset)
            rank += (code >> 1) + 1
            terms[entry] = names[by_frequency[rank]]
            counts[entry], offset = read_varint(data, offset) if code & 1 else (1, offset)
            entry += 1
