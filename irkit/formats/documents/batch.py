"""What every document reader hands to the indexer."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from irkit.storage.arrays import Ints
from irkit.storage.strings import Strings


class DocumentBatch(NamedTuple):
    """Documents as consecutive pieces of text. No word crosses from one piece into the next.

    Document `d` owns pieces `first_piece[d]` up to `first_piece[d + 1]`, and always at least one.
    A field maps to an (n, 2) array with one row [first piece, end piece) for each occurrence, sorted
    by first piece and then longer first. An occurrence covers at least one piece, of one document;
    occurrences may nest and repeat.
    """

    ids: Strings
    pieces: Strings
    first_piece: Ints
    fields: dict[str, Ints]
    origins: tuple[tuple[int, int], ...] = ()
    """For each stretch of the documents, its file's number in the source and how many it has."""


class Part(Protocol):
    """A stretch of a collection that any thread or process can read on its own."""

    def batches(self) -> Iterator[DocumentBatch]:
        """The documents in order, a few megabytes at a time."""


class DocumentSource(Protocol):
    @property
    def files(self) -> Sequence[Path]:
        """The files whose change would make an index stale."""

    def describe(self) -> dict[str, Any]:
        """The settings, apart from the files' names and contents, that decide what is read."""

    def parts(self, size: int, known: Collection[str] = ()) -> Iterator[Part]:
        """The collection in order, in parts of about `size` bytes of text; the same parts every time.

        The `known` fields are in the index that these documents join, so they need not have them.
        """

    def locate(self, doc_id: str) -> list[str]:
        """Where documents with this id stand, for an error message. May read everything again."""
