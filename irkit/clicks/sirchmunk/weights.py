"""What the sirchmunk learner publishes for searches to read."""

from collections.abc import Iterator

from msgspec import Struct

from irkit.storage.arrays import Array, Floats


class TermWeights(Struct, tag="sirchmunk"):
    """A row for each (term, document) whose weight is not 1, ordered by term."""

    analyzer: str
    ratio: float
    vocabulary: list[str]
    ids: list[str]
    terms: Array
    docs: Array
    weights: Floats
    evidence: Array  # the window's impressions, click rate and baseline, as three rows

    @property
    def size(self) -> int:
        return len(self.docs)

    def items(self) -> Iterator[tuple[tuple[str, str], float]]:
        pairs = zip(self.terms.tolist(), self.docs.tolist(), strict=True)
        names = ((self.vocabulary[term], self.ids[doc]) for term, doc in pairs)
        return zip(names, self.weights.tolist(), strict=True)
