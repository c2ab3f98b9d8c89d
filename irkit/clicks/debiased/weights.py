"""What the debiased learner publishes for searches to read."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from irkit.clicks.askers import HIDDEN
from irkit.clicks.debiased.function import RankingFunction
from irkit.clicks.names import Names
from irkit.clicks.personal import is_personal
from irkit.storage.arrays import Array, Flags, Floats, Ints

PRIOR_PRECISION = 10.0  # before any click, a relevant result's degree is 1, give or take a third
_SURELY_COMMON = 25  # impressions of one result, in format 1, which did not count sessions


class QueryWeights(Struct, tag="debiased"):
    """Query `i` owns rows `offsets[i]:offsets[i + 1]`, one for each document that there is evidence about.

    Format 1 has none of the fields with a default.
    """

    names: Names
    offsets: Ints
    docs: Array
    log_odds: Array  # for relevant against not, from the clicks alone
    excess: Array  # if relevant, its degree over the usual, less 1, times the precision
    precision: Array
    shown: Array
    clicks: Array
    common: Flags = np.empty(0, np.bool_)  # by query: enough sessions asked it for its text to be printed
    seeded: Flags = np.empty(0, np.bool_)  # by query
    directed: list[str] = []  # by query: its directed terms, joined by spaces
    function: RankingFunction | None = None
    boldness: float = 0.0  # see `Behaviour.boldness`
    is_doubtful: bool = False  # then no number of clicks overturns a clear best match
    sketches: Array | None = None  # of `names.docs`, as they were in the index with the next fingerprint
    fingerprint: str = ""

    def __post_init__(self) -> None:
        if len(self.common) != (count := len(self.names.texts)):
            often = np.bincount(self.queries, self.shown > _SURELY_COMMON, count) > 0
            self.common = often & ~np.fromiter(map(is_personal, self.names.texts), np.bool_, count)
            self.seeded = np.bincount(self.queries, self.shown == 0, count) > 0

    @property
    def size(self) -> int:
        return len(self.docs)

    @property
    def queries(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @property
    def degrees(self) -> Floats:
        """How relevant each document is if it is relevant at all, where 1 is usual."""
        return 1 + self.excess / (self.precision + PRIOR_PRECISION)

    def printable(self, query: int) -> str:
        """The query's text, unless few sessions asked it."""
        return self.names.texts[query] if self.common[query] else HIDDEN

    def items(self) -> Iterator[tuple[tuple[str, str], float]]:
        """Each (query, document) with its worth against that of a result with no evidence."""
        worth = 2 / (1 + np.exp(-self.log_odds)) * self.degrees.clip(0)
        texts, ids = list(map(self.printable, range(len(self.common)))), self.names.docs
        pairs = zip(self.queries.tolist(), self.docs.tolist(), strict=True)
        return zip(((texts[query], ids[doc]) for query, doc in pairs), worth.tolist(), strict=True)
