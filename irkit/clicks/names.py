"""The queries and documents that a store has met. They are kept as text, so any later index can use them."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from irkit.analysis.analyzer import Analyzer
from irkit.storage.arrays import Array, Ints


def query_key(terms: Iterable[str]) -> str:
    """Wordings with the same terms are one query, whatever their order, case or inflection."""
    return " ".join(sorted(set(terms)))


def analyzer_stamp(analyzer: Analyzer) -> str:
    return xxh3_64_hexdigest(msgspec.json.encode(analyzer.settings))


def numbered(names: list[str], wanted: Iterable[str], numbers: dict[str, int]) -> Ints:
    """Each wanted name's position in `names`, which gains any that it lacks. `numbers` indexes `names`."""
    found = []
    for name in wanted:
        if (number := numbers.setdefault(name, len(names))) == len(names):
            names.append(name)
        found.append(number)
    return np.array(found, np.int64)


def positions(names: Sequence[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names)), strict=True))


def compacted(names: Sequence[str], numbers: Array) -> tuple[list[str], Array]:
    """Only the names in use, and the numbers as positions among those."""
    used = np.bincount(numbers, minlength=len(names)) > 0
    return [names[i] for i in np.flatnonzero(used).tolist()], (used.cumsum(dtype=np.int32) - 1)[numbers]


class Names(Struct):
    analyzer: str = ""
    texts: list[str] = []
    keys: list[str] = []
    docs: list[str] = []

    def reanalyze(self, analyzer: Analyzer) -> None:
        if (stamp := analyzer_stamp(analyzer)) != self.analyzer:
            self.analyzer, self.keys = stamp, [query_key(analyzer.terms(text)) for text in self.texts]

    def keep_queries(self, numbers: Array) -> Array:
        """Forget the other queries. Returns these ones' new numbers."""
        self.texts, _ = compacted(self.texts, numbers)
        self.keys, renumbered = compacted(self.keys, numbers)
        return renumbered

    def number_queries(self, texts: Sequence[str], analyzer: Analyzer) -> Ints:
        numbers = numbered(
            self.keys, (query_key(analyzer.terms(text)) for text in texts), positions(self.keys)
        )
        for text, number in zip(texts, numbers.tolist(), strict=True):
            if number == len(self.texts):
                self.texts.append(text)
        return numbers

    def number_wordings(self, texts: Sequence[str], analyzer: Analyzer) -> Ints:
        """Keep wordings apart unless they differ only in case, since another analyzer may part them."""
        folded = [text.casefold() for text in self.texts]
        numbers = numbered(folded, (text.casefold() for text in texts), positions(folded))
        for text, number in zip(texts, numbers.tolist(), strict=True):
            if number == len(self.texts):
                self.texts.append(text)
                self.keys.append(query_key(analyzer.terms(text)))
        return numbers

    def number_docs(self, ids: Sequence[str]) -> Ints:
        return numbered(self.docs, ids, positions(self.docs))
