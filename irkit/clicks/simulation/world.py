"""What simulated users ask and what they want. The learner sees none of this."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from irkit.analysis.analyzer import Analyzer
from irkit.clicks.names import query_key
from irkit.clicks.simulation.settings import SimulationSettings
from irkit.errors import InputError
from irkit.formats.qrels import Qrels
from irkit.index.reader import Index
from irkit.storage.arrays import Array, Flags, Floats, Ints

LOGGED, REPHRASED, UNLOGGED = range(3)
HEAD_PAGES, TAIL_PAGES = 20, 2
CUTOFF = 10
_DISCOUNTS = 1 / np.log2(np.arange(CUTOFF) + 2)
_NEW_PHRASINGS = 2
_KEPT_WORDS = (0.5, 0.9)
_TAIL_RANK = 2000  # the last query is at most as popular as the one at this rank


class Queries(NamedTuple):
    """The logged queries come first, in the order of their topics."""

    texts: list[str]
    topics: Ints
    groups: Ints  # LOGGED, REPHRASED or UNLOGGED
    popularity: Floats  # of the logged ones

    def by_wording(self) -> dict[str, Flags]:
        names = {"logged": LOGGED, "rephrased": REPHRASED, "unlogged": UNLOGGED}
        return {name: self.groups == group for name, group in names.items()}


def by_frequency(pages: Ints) -> dict[str, Flags]:
    """The groups of realistic traffic, given how many pages each query had."""
    return {"head": pages >= HEAD_PAGES, "tail": (pages > 0) & (pages <= TAIL_PAGES), "unseen": pages == 0}


def make_queries(
    topics: Sequence[str], analyzer: Analyzer, settings: SimulationSettings, random: np.random.Generator
) -> Queries:
    """Choose what users ask and how often. No two queries have the same terms.

    Realistic users ask the topics as they are. Otherwise a topic's wordings are random subsets of its words.
    """
    held_out = min(round(settings.unlogged * len(topics)), len(topics) - 1)
    unlogged = random.permutation(len(topics)) < held_out
    rows: list[tuple[int, int, str]] = []
    taken = {""}
    for topic, text in enumerate(topics):
        wanted = settings.phrasings + _NEW_PHRASINGS
        wordings: list[str] = []
        choices = [text] if settings.is_realistic or unlogged[topic] else []
        if not settings.is_realistic:
            choices += _subsets(text, 4 * wanted, analyzer, random)
        for wording in choices:
            if len(wordings) < wanted and (key := query_key(analyzer.terms(wording))) not in taken:
                taken.add(key)
                wordings.append(wording)
        # A short topic has few wordings; it keeps one back as soon as it has two.
        logged = min(settings.phrasings, max(1, len(wordings) - 1))
        for number, wording in enumerate(wordings):
            group = LOGGED if number < logged else REPHRASED
            rows.append((UNLOGGED if unlogged[topic] else group, topic, wording))
    rows.sort(key=lambda row: row[:2])
    groups = np.array([row[0] for row in rows], np.int64)
    if not (count := int((groups == LOGGED).sum())):
        raise InputError(
            "No topic to be logged has a word that the analyzer keeps, so there is nothing to ask."
        )
    ranks = np.arange(count) + 1.0
    if settings.is_realistic:  # a few hundred topics stand for a sample of a longer tail
        ranks *= np.geomspace(1, max(1, _TAIL_RANK / count), count)
    popularity = ranks[random.permutation(count)] ** -settings.skew
    owners = np.array([row[1] for row in rows])
    return Queries([row[2] for row in rows], owners, groups, popularity / popularity.sum())


def _subsets(text: str, count: int, analyzer: Analyzer, random: np.random.Generator) -> list[str]:
    by_term = dict(zip(analyzer.tokens(text), analyzer.words(text), strict=True))
    words = [word for term, word in by_term.items() if term]
    sizes = [max(2, math.floor(share * len(words) + 0.5)) for share in random.uniform(*_KEPT_WORDS, count)]
    return [" ".join(words[i] for i in sorted(random.permutation(len(words))[:size])) for size in sizes]


class Truth(NamedTuple):
    """Each topic's relevant documents, as sorted keys of the topic's and the document's numbers."""

    keys: Ints
    grades: Ints
    ideal: Floats  # each topic's best possible DCG
    highest: int

    @staticmethod
    def of(qrels: Qrels, topics: Sequence[str], index: Index) -> "Truth":
        judged = [{doc: grade for doc, grade in qrels[topic].items() if grade > 0} for topic in topics]
        docs = index.find_documents([doc for relevant in judged for doc in relevant])
        if not (docs >= 0).any():
            raise InputError(
                "No relevant document of the qrels is in the index, so no user could be satisfied."
            )
        keys = np.repeat(np.arange(len(topics)), list(map(len, judged))) << 32 | docs
        grades = np.array([grade for relevant in judged for grade in relevant.values()])
        ideal = np.array([dcg(np.array(sorted(relevant.values(), reverse=True))) for relevant in judged])
        order = np.argsort(keys)[(docs < 0).sum() :]
        return Truth(keys[order], grades[order], ideal, int(grades.max()))

    def of_results(self, topics: Ints, docs: Array) -> Ints:
        """The grades of a row of documents for each topic; -1, for no document, is 0."""
        keys = topics[:, None] << 32 | docs
        rows = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[rows] == keys, self.grades[rows], 0)

    def ndcg(self, topics: Ints, grades: Array) -> Floats:
        return dcg(grades) / self.ideal[topics]

    def changed(self, topics: Ints, candidates: Array, random: np.random.Generator) -> "Truth":
        """The truth once these topics' users want other documents, from a row of candidates each."""
        keys, grades, ideal = [self.keys], [self.grades.copy()], self.ideal.copy()
        for topic, docs, old in zip(topics, candidates, self.of_results(topics, candidates), strict=True):
            rows = np.flatnonzero(self.keys >> 32 == topic)
            wanted = random.permutation(docs[(old == 0) & (docs >= 0)])[: len(rows)]
            if len(wanted):
                keys.append(topic << 32 | wanted)
                grades.append(np.sort(self.grades[rows])[::-1][: len(wanted)])
                grades[0][rows], ideal[topic] = 0, dcg(grades[-1])
        all_keys, all_grades = np.concatenate(keys), np.concatenate(grades)
        order = np.argsort(all_keys)
        return Truth(all_keys[order], all_grades[order], ideal, self.highest)


def dcg(grades: Array) -> Floats:
    """Along the last axis, with trec_eval's gains and discounts."""
    grades = grades[..., :CUTOFF]
    return grades @ _DISCOUNTS[: grades.shape[-1]]


def judged_topics(topics: Mapping[str, str], qrels: Qrels) -> dict[str, str]:
    chosen = {name: text for name, text in topics.items() if max(qrels.get(name, {}).values(), default=0) > 0}
    if not chosen:
        raise InputError("No topic has a relevant document in the qrels, so there is nobody to simulate.")
    return chosen


def padded(rows: Sequence[Array], width: int, filler: float = -1) -> Array:
    table = np.full((len(rows), width), filler)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row[:width]
    return table
