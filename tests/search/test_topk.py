"""Pruned search against scoring every document, on a collection that spans several windows."""

import random

import numpy as np
import pytest

from irkit.formats.documents.source import MemorySource
from irkit.index.build import build_index
from irkit.index.settings import IndexSettings
from irkit.query.plain import weighted_query
from irkit.scoring.models import Bm25, Dirichlet, JelinekMercer, LuceneDirichlet, TwoStage
from irkit.search.engine import Engine
from irkit.search.topk import store
from irkit.search.topk.gains import WINDOW
from tests.oracle.models import EVERY_MODEL, Statistics, leaf_scores, query_weight

SIZE, VOCABULARY = 3 * WINDOW + 77, 60
MODELS = [
    *EVERY_MODEL,
    Bm25(k1=2.0, b=1.0),
    Bm25(k1=0.0),
    Dirichlet(mu=5.0),
    JelinekMercer(lambda_=1.0),
    TwoStage(mu=30.0),
    LuceneDirichlet(mu=20.0),
]


class Corpus:
    def __init__(self, folder):
        rng = np.random.default_rng(0)
        chances = 1 / np.arange(1, VOCABULARY + 1) ** 2.2
        lengths = np.where(
            rng.random(SIZE) < 0.001, 700, rng.integers(0, 60, SIZE) // rng.integers(1, 9, SIZE)
        )
        self.counts = rng.multinomial(lengths, chances / chances.sum())
        self.lengths = lengths.astype(float)
        self.ids = np.array([str(number) for number in rng.permutation(SIZE)])
        self.id_ranks = self.ids.argsort().argsort()
        words = [f"w{number} " for number in range(VOCABULARY)]
        texts = ["".join(map(str.__mul__, words, row)) for row in self.counts.tolist()]
        documents = list(zip(self.ids.tolist(), texts, strict=True))
        self.whole = build_index(MemorySource(documents), folder / "whole")
        self.sharded = build_index(MemorySource(documents), folder / "sharded", IndexSettings(shards=3))

    def scores(self, query, model):
        """Straight from the textbook formulas, for every document."""
        total = 0.0
        for term, weight in query.items():
            tf = self.counts[:, term].astype(float)
            leaf = Statistics(
                np.count_nonzero(tf), tf.sum(), SIZE, self.lengths.sum(), np.count_nonzero(self.lengths)
            )
            total = total + query_weight(model, weight) * leaf_scores(model, tf, self.lengths, leaf)
        return total


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return Corpus(tmp_path_factory.mktemp("topk"))


def random_queries(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        terms = rng.sample(range(rng.choice((12, VOCABULARY))), rng.choice((1, 2, 3, 5, 12)))
        weights = rng.choice(([1.0], [1.0], [0.1, 0.7, 3.0], [1.0, 2.0, 0.0, -0.5]))
        yield {term: rng.choice(weights) for term in terms}


def tree_of(query):
    return weighted_query({f"w{term}": weight for term, weight in query.items()})


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_documents_order_and_scores_are_exact(corpus, model):
    engine = Engine(corpus.whole)
    for query in random_queries(repr(model), 12):
        tree = tree_of(query)
        candidates = np.flatnonzero(corpus.counts[:, list(query)].any(axis=1))
        exhaustive = engine.score(tree, model, candidates)
        np.testing.assert_allclose(
            exhaustive, corpus.scores(query, model)[candidates], rtol=1e-11, atol=1e-11
        )
        order = np.lexsort((corpus.id_ranks[candidates], exhaustive))[::-1]
        for depth in (1, 3, 10, 137, 1000, 20_000):
            (hits,) = engine.rank([tree], model, depth)
            assert hits.docs.tolist() == candidates[order[:depth]].tolist(), (query, depth)
            assert hits.scores.tolist() == exhaustive[order[:depth]].tolist(), (query, depth)


@pytest.mark.parametrize("model", [Bm25(), Dirichlet()], ids=lambda model: model.name)
def test_batches_shards_encodings_and_a_full_store_change_nothing(corpus, model, monkeypatch):
    trees = [tree_of(query) for query in random_queries(1, 40)]
    engine = Engine(corpus.whole)
    expected = [engine.rank([tree], model, 50)[0] for tree in trees]
    monkeypatch.setattr(store, "_POSTINGS", 60_000)
    # Terms then take either encoding, by their own highest count.
    monkeypatch.setattr(store, "_TABLED_POSTINGS", 0)
    monkeypatch.setattr(store, "_POSTINGS_AT_ONCE", 1)
    for index in (corpus.whole, corpus.sharded):
        for ours, wanted in zip(Engine(index).rank(trees, model, 50), expected, strict=True):
            assert (ours.docs.tolist(), ours.scores.tolist()) == (
                wanted.docs.tolist(),
                wanted.scores.tolist(),
            )
