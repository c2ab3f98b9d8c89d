"""What an index hands to its user: documents, postings, the vocabulary and the document-term matrix."""

import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from irkit.errors import NotFoundError
from irkit.index.arguments import checked_number
from irkit.storage.arrays import Ints, offsets_of
from irkit.storage.strings import Strings

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DECODED_TOGETHER = 1 << 14
_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxlist, _SHORT.maxdict = 60, 3, 4


class StoredDocument(NamedTuple):
    """A document as it was read. The text is empty in an index built without `store_text`."""

    id: str
    text: str
    fields: dict[str, list[str]]

    def __repr__(self) -> str:
        doc_id, text, fields = map(_SHORT.repr, (self.id, self.text, list(self.fields)))
        return f"<StoredDocument {doc_id}: {text}, fields {fields}>"


class Posting(NamedTuple):
    """A term in one document. Positions count from 0, and stop words keep theirs."""

    id: str
    tf: int
    positions: list[int]

    def __repr__(self) -> str:
        return f"Posting(id={self.id!r}, tf={self.tf}, positions={reprlib.repr(self.positions)})"


@dataclass(frozen=True, eq=False, repr=False)
class Postings:
    """The documents that have a term, in the order of their numbers: as arrays, or as `Posting`s."""

    term: str
    numbers: Ints
    tf: Ints
    positions: Ints  # the first document's `tf[0]`, then the next one's; none in an index of vectors
    _ids: Strings

    @cached_property
    def ids(self) -> list[str]:
        return self._ids.to_list()

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Posting]:
        for doc_id, (begin, end) in zip(self.ids, pairwise(offsets_of(self.tf).tolist()), strict=True):
            yield Posting(doc_id, end - begin, self.positions[begin:end].tolist())

    def __repr__(self) -> str:
        return f"<Postings of {self.term!r}: df {len(self):,}, cf {self.tf.sum():,}>"


class NumberedTexts(Sequence[str]):
    """An index's terms or document ids by number, like a list that is decoded only where it is read."""

    def __init__(
        self, kind: str, size: int, texts_of: Callable[[Any], Strings], find: Callable[[list[str]], Ints]
    ) -> None:
        self._kind, self._size, self._texts_of, self._find = kind, size, texts_of, find

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, numbers: Any) -> Any:
        """The text of one number, or a list for a slice, an array of numbers or a boolean mask.

        A negative number is an error, since -1 is what a look-up returns for an unknown text.
        """
        if isinstance(numbers, slice):
            return self._texts_of(range(self._size)[numbers]).to_list()
        if np.isscalar(numbers):
            return self._texts_of([checked_number(numbers, self._size, self._kind)]).get(0)
        if isinstance(numbers, np.ndarray) and numbers.dtype == np.bool_ and numbers.shape == (self._size,):
            numbers = np.flatnonzero(numbers)
        return self._texts_of(numbers).to_list()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | NumberedTexts):
            return NotImplemented
        return len(self) == len(other) and list(self) == list(other)

    def __iter__(self) -> Iterator[str]:
        for first in range(0, self._size, _DECODED_TOGETHER):
            yield from self[first : first + _DECODED_TOGETHER]

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and bool(self._find([text])[0] >= 0)

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        """The number of a term or id, found by bisection."""
        number = int(self._find([value])[0])
        if number not in range(self._size)[start:stop]:
            raise NotFoundError(f"The index has no {self._kind} {value!r:.80}.")
        return number

    def __repr__(self) -> str:
        return f"<{self._size:,} {self._kind}s: {_SHORT.repr(self[: _SHORT.maxlist + 1])}>"


class DocumentTermMatrix(NamedTuple):
    """`matrix[i, j]` is how often the document `ids[i]` has the term `terms[j]`."""

    matrix: "csr_array"
    ids: list[str]
    terms: NumberedTexts

    def __repr__(self) -> str:
        shape = f"{len(self.ids):,} documents by {len(self.terms):,} terms"
        return f"<DocumentTermMatrix: {shape}, {self.matrix.nnz:,} counts>"
