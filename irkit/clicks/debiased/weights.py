"""What the debiased learner publishes for searches to read."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from irkit.clicks.names import Names
from irkit.storage.arrays import Array, Floats, Ints

PRIOR_PRECISION = 10.0  # before any click, a relevant result's appeal is 1, give or take a third


class QueryWeights(Struct, tag="debiased"):
    """Query `i` owns rows `offsets[i]:offsets[i + 1]`, one for each document that there is evidence about."""

    names: Names
    offsets: Ints
    docs: Array
    log_odds: Array  # for relevant against not, from the clicks alone
    excess: Array  # if relevant, its appeal over the usual, less 1, times the precision
    precision: Array
    shown: Array
    clicks: Array

    @property
    def size(self) -> int:
        return len(self.docs)

    @property
    def queries(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @property
    def appeal(self) -> Floats:
        return 1 + self.excess / (self.precision + PRIOR_PRECISION)

    def items(self) -> Iterator[tuple[tuple[str, str], float]]:
        """Each (query, document) with its worth against that of a result with no evidence."""
        worth = 2 / (1 + np.exp(-self.log_odds)) * self.appeal.clip(0)
        texts, ids = self.names.texts, self.names.docs
        pairs = zip(self.queries.tolist(), self.docs.tolist(), strict=True)
        return zip(((texts[query], ids[doc]) for query, doc in pairs), worth.tolist(), strict=True)
