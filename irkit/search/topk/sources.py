"""Where the statistics and postings of top-k search's leaves come from."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from irkit.query.tree import Match
from irkit.scoring.scorer import Scorer
from irkit.search.matching.fields import pooled_term_counts
from irkit.search.matching.matcher import Matcher
from irkit.search.sharded import ShardedMatcher
from irkit.search.topk.batches import Key
from irkit.search.topk.impacts import Counted, Leaves, Rows
from irkit.storage.arrays import offsets_of
from irkit.storage.cache import Cache

_REMEMBERED_LEAVES = 100_000


class Source(NamedTuple):
    keys: Sequence[Key]
    leaves: Leaves
    read: Callable[[Rows], Counted]  # the postings of some rows


class Sources:
    def __init__(self, sharded: ShardedMatcher) -> None:
        self._sharded, self._index = sharded, sharded.index
        self._backgrounds = Cache(_REMEMBERED_LEAVES)

    def of(self, matcher: Matcher, scorer: Scorer, keys: list[Key]) -> Iterator[Source]:
        """Divide leaves into terms, which are read straight from the segments, and computed ones."""
        texts = [key for key in keys if isinstance(key, str)]
        if texts:
            yield self._stored(matcher, scorer, texts)
        if len(texts) < len(keys):
            yield self._computed(matcher, scorer, [key for key in keys if not isinstance(key, str)])

    def _stored(self, matcher: Matcher, scorer: Scorer, texts: list[str]) -> Source:
        texts.sort()  # the order of the lexicon and of the files
        terms = self._index.find_terms(texts)
        leaves = Leaves(*scorer.term_formulas(terms))
        if scorer.pools_fields:
            return Source(
                texts, leaves, lambda rows: Counted(*pooled_term_counts(matcher, scorer, terms[rows]))
            )
        return Source(texts, leaves, lambda rows: Counted(*matcher.shard.postings(terms[rows], np.uint32)))

    def _computed(self, matcher: Matcher, scorer: Scorer, matches: list[Match]) -> Source:
        backgrounds = self._backgrounds.get_many(matches, self._sharded.backgrounds)
        leaves = Leaves(
            np.array([leaf.documents_matched for leaf in backgrounds], np.int64),
            np.array([leaf.occurrences for leaf in backgrounds], np.float64),
            np.array(
                [scorer.formula(match, (), leaf) for match, leaf in zip(matches, backgrounds, strict=True)],
                np.float64,
            ),
        )

        def read(rows: Rows) -> Counted:
            lists = [
                self._sharded.scored_counts(matcher, scorer, matches[row], ())
                for row in np.arange(len(matches))[rows].tolist()
            ]
            docs, counts = map(np.concatenate, zip(*lists, strict=True))
            return Counted(offsets_of([len(listed.docs) for listed in lists]), docs, counts)

        return Source(matches, leaves, read)
