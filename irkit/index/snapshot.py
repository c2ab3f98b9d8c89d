"""A snapshot of an index, read in batches by the numbers of its documents and terms."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irkit.analysis.analyzer import Analyzer
from irkit.analysis.settings import PRESETS
from irkit.errors import CorruptionError, InputError, suggestion
from irkit.formats.vectors import VECTOR_FIELD
from irkit.index.arguments import checked_numbers, checked_text, packed_texts
from irkit.index.hashing import UNKNOWN, Hashes, document_hashes
from irkit.index.lists.stored import StoredLists
from irkit.index.manifest import read_manifest
from irkit.index.numbering import Numbering
from irkit.index.ordering import numbers_in, numbers_in_sorted, positions_in, select
from irkit.index.probing import check_analysis
from irkit.index.segment import open_segments
from irkit.index.shard import Placed, Shard
from irkit.index.sharding import Sharding
from irkit.storage.arrayfile import ArrayFile
from irkit.storage.arrays import Floats, Ints, UInts, offsets_of, read_only
from irkit.storage.strings import Strings

UNLISTED_PRIOR = -1e10
_SURELY_CACHED = 1_000_000_000  # bytes. For a larger index, huge pages could crowd the page cache.


class TermVectors(NamedTuple):
    """Some documents' terms and counts. Those of document `i` are rows `offsets[i]` to `offsets[i + 1]`."""

    offsets: Ints
    terms: Ints
    counts: Ints


class Snapshot:
    """One unchanging state of an index.

    Documents are numbered in the order in which they were added, and terms in the order of their bytes.
    Arguments are checked before a kernel sees them, and the index's own arrays are read-only.
    """

    def __init__(self, path: Path | str) -> None:
        if not isinstance(path, str | PathLike):
            raise InputError(f"An index is opened by the path of its folder, not by {path!r:.80}.")
        self.path = Path(path).absolute()
        self._open()
        self.statistics = self.manifest.statistics
        self.size = self.statistics.documents
        self.fingerprint = self.manifest.fingerprint
        self.analyzer = Analyzer(self.manifest.schema.analyzer)
        self.fields = {name: self.manifest.schema.kind(name) for name in self.statistics.field_lengths}
        self._check_analysis()

    def _check_analysis(self) -> None:
        check_analysis(self.path, self.manifest, self.analyzer, self.segments)
        self.is_weighted = VECTOR_FIELD in self.fields  # whether its documents are sparse vectors
        if self.is_weighted:  # their terms were not analysed, so a query's are not
            self.analyzer = Analyzer(PRESETS["pretokenized"])

    def _open(self) -> None:
        self.manifest = read_manifest(self.path)
        try:
            self._catalog = ArrayFile(self.path, self.manifest.catalog)
            self.segments = open_segments(self.path, self.manifest.segments)
            self._priors = {name: ArrayFile(self.path, seal) for name, seal in self.manifest.priors.items()}
        except FileNotFoundError as error:
            if read_manifest(self.path) == self.manifest:
                raise CorruptionError(f"{error.filename} is missing. Build the index again.") from None
            return self._open()  # a rebuild was published in the meantime
        if sum(seal.size for seal in self.manifest.seals) <= _SURELY_CACHED:
            for file in self._files:
                file.prefer_huge_pages()

    @property
    def state(self) -> tuple[str, ...]:
        """The file names that identify this state. Every change writes a new catalog or prior."""
        return self.manifest.catalog.name, *(seal.name for seal in self.manifest.priors.values())

    @cached_property
    def shards(self) -> list[Shard]:
        """The shards that searches go through."""
        return self._sharding.for_search(self.manifest.shards, self.statistics)

    @cached_property
    def stored_lists(self) -> list[StoredLists | None]:
        """For each shard, the lists that are ready to search."""
        return [StoredLists.of(self._catalog, shard, self.statistics) for shard in self.shards]

    @cached_property
    def numbering(self) -> Numbering:
        """The map from document numbers to places in the segments."""
        return Numbering.load(self._catalog, self.size)

    @cached_property
    def lengths(self) -> UInts:
        """Each document's length, as the models count it."""
        return read_only(self._catalog.whole("lengths"))

    @cached_property
    def id_ranks(self) -> UInts:
        """Each document's rank in the order of the ids' bytes."""
        return read_only(self._catalog.whole("id_ranks"))

    @cached_property
    def df(self) -> Ints:
        """Each term's document frequency."""
        return read_only(self._catalog.whole("df"))

    @cached_property
    def cf(self) -> Ints:
        """Each term's collection frequency."""
        return read_only(self._catalog.whole("cf"))

    def ids(self, docs: ArrayLike) -> Strings:
        """Return the ids of the documents with these numbers."""
        return select(self._ids, self._docs(docs))

    def terms(self, numbers: ArrayLike) -> list[str]:
        """Return the terms with these numbers."""
        return self.packed_terms(numbers).to_list()

    def packed_terms(self, numbers: ArrayLike) -> Strings:
        return select(self._lexicon, checked_numbers(numbers, self.statistics.terms, "term"))

    def find_documents(self, ids: Iterable[str] | Strings) -> Ints:
        """Return the documents' numbers, with -1 for an unknown id."""
        order = self._catalog.whole("id_order")
        return numbers_in(self._ids, order, packed_texts(ids, "document id"))

    def find_terms(self, terms: Iterable[str]) -> Ints:
        """Return the terms' numbers, with -1 for a term that no document has."""
        return numbers_in_sorted(self._lexicon, packed_texts(terms, "term"))

    def terms_starting(self, prefix: str) -> range:
        bounds = packed_texts([checked_text(prefix, "prefix"), prefix + chr(0x10FFFF)], "prefix")
        return range(*positions_in(self._lexicon, None, bounds)[0].tolist())

    def spans(self, docs: ArrayLike) -> Ints:
        """Return how many token positions each document has, counting those of stop words."""
        return self._gather("spans", self._docs(docs))

    def content_hashes(self, docs: ArrayLike) -> Hashes:
        """Return a hash of each document's text and fields, which no rebuild or analyzer alters.

        It is 0 for a document that was indexed in format version 1 without stored text.
        """
        docs = self._docs(docs)
        hashes = self.stored_hashes(docs)
        if self.manifest.schema.store_text and len(unknown := np.flatnonzero(hashes == UNKNOWN)):
            from irkit.index.stored import stored_batches

            for placed, rows, local in self._by_segment(docs[unknown]):
                batches = stored_batches(placed.segment, local)
                hashes[unknown[rows]] = np.concatenate(list(map(document_hashes, batches)))
        return hashes

    def stored_hashes(self, docs: ArrayLike) -> Hashes:
        """Return `content_hashes`, but with 0 for every document indexed in format version 1."""
        docs = self._docs(docs)
        hashes = np.empty(len(docs), np.uint64)
        for placed, rows, local in self._by_segment(docs):
            hashes[rows] = placed.segment.hashes()[local]
        return hashes

    def term_vectors(self, docs: ArrayLike) -> TermVectors:
        """Return each document's terms, in ascending order, and their counts."""
        offsets, terms, counts = self._unsorted_vectors(self._docs(docs), np.int64)
        # Stored order differs from segment to segment, and sums must not.
        order = np.argsort(np.arange(len(offsets) - 1).repeat(np.diff(offsets)) << 32 | terms)
        return TermVectors(offsets, terms[order], counts[order])

    def field_values(self, name: str) -> Floats:
        """Return each document's first value of a numeric or date field, or NaN if it has none."""
        known = [*self.manifest.schema.numeric, *self.manifest.schema.dates]
        if checked_text(name, "field's name") not in known:
            raise InputError(
                f"The index has no numeric or date field {name!r:.80}. {suggestion(name, known)}"
            )
        values = np.full(self.size, np.nan)
        for extents in self._whole.field(name):
            docs, firsts = np.unique(extents.docs, return_index=True)
            values[docs] = extents.values[firsts]
        return values

    def prior(self, name: str, docs: ArrayLike) -> Floats:
        if checked_text(name, "prior's name") not in self._priors:
            raise InputError(f"The index has no prior {name!r:.80}. {suggestion(name, self._priors)}")
        values, docs = self._priors[name].whole("prior"), self._docs(docs)
        return np.where(docs < len(values), values.take(docs, mode="clip"), UNLISTED_PRIOR)

    def check(self) -> None:
        """Verify every byte of every file. Raises `CorruptionError`."""
        for file in self._files:
            file.check()

    @property
    def _files(self) -> list[ArrayFile]:
        return [self._catalog, *(segment.file for segment in self.segments), *self._priors.values()]

    @cached_property
    def _ids(self) -> Strings:
        return self._strings("ids")

    @cached_property
    def _id_views(self) -> tuple[memoryview, memoryview]:
        return self._ids.data.data, self._ids.offsets.data

    @cached_property
    def _lexicon(self) -> Strings:
        return self._strings("terms")

    @cached_property
    def _sharding(self) -> Sharding:
        return Sharding(self.segments, self.numbering, self._catalog.whole)

    @cached_property
    def _whole(self) -> Shard:
        return self._sharding.cut_into(1)[0]

    def _strings(self, name: str) -> Strings:
        return Strings(self._catalog.whole(name), self._catalog.whole(f"{name}.offsets"))

    def _docs(self, numbers: ArrayLike) -> Ints:
        return checked_numbers(numbers, self.size, "document")

    def _unsorted_vectors(self, docs: Ints, dtype: type) -> TermVectors:
        offsets = offsets_of(self._gather("vectors.sizes", docs))
        terms, counts = np.empty(offsets[-1], dtype), np.empty(offsets[-1], dtype)
        for (segment, _, term_numbers), rows, local in self._by_segment(docs):
            segment.read_vectors(local, term_numbers, offsets[rows], terms, counts)
        return TermVectors(offsets, terms, counts)

    def _by_segment(self, docs: Ints) -> Iterator[tuple[Placed, Ints, Ints]]:
        """Group documents by segment: yield each segment, its rows in `docs`, and their numbers in it."""
        slots = self.numbering.slots_of(docs) if self._sharding.is_edited else docs
        owners = self._sharding.bases.searchsorted(slots, "right") - 1
        for owner in np.flatnonzero(np.bincount(owners)).tolist():
            rows = np.flatnonzero(owners == owner)
            yield self._sharding.placed[owner], rows, slots[rows] - self._sharding.placed[owner].base

    def _gather(self, name: str, docs: Ints) -> Ints:
        values = np.empty(len(docs), np.int64)
        for placed, rows, local in self._by_segment(docs):
            values[rows] = placed.segment.file.take(name, local)
        return values


def lexicon_of(index: Snapshot) -> Strings:
    """Return all the terms, in order, for kernels to read."""
    return index._lexicon


def ids_found(index: Snapshot, docs: UInts) -> Strings:
    """Return the ids of documents that a search found, whose numbers need no checking."""
    return select(index._ids, docs)


def page_of_ids(index: Snapshot, docs: list[int]) -> list[str]:
    """Do as `ids_found` for a few documents, which is quicker without a kernel."""
    data, offsets = index._id_views
    return [data[offsets[doc] : offsets[doc + 1]].tobytes().decode() for doc in docs]
