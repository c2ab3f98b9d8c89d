"""The strong preset, and each of its parts alone."""

import math
import random

import numpy as np
import pytest
from pytest import approx

from irkit.pipeline.query import Batch, make_query
from irkit.query.printer import to_text
from irkit.query.tree import InField, Term, Window
from tests.stages.helpers import (
    final_queries,
    final_weights,
    run_bytes,
    saved_queries,
    scores_of,
    searcher_for,
)
from tests.stages.slow import Corpus, ranked, scaled

SYSTEMS = [
    {"preset": "strong"},
    {"preset": "strong", "model": "dirichlet", "dependence": "sequential", "neighbours": {"docs": 12}},
    {"neighbours": {"docs": 5, "weight": 1}},
]


@pytest.mark.parametrize("model", ["bm25", "dirichlet"])
@pytest.mark.parametrize(("docs", "weight"), [(2, 1), (10, 0.5), (2000, 0.3), (50, 0)])
def test_smoothing_follows_the_formula(index, corpus, topics, model, docs, weight):
    searcher = searcher_for(index, model=model, neighbours={"docs": docs, "weight": weight})
    for text in topics.values():
        scores = scores_of(searcher, text)
        assert scores == approx(corpus.smoothed(corpus.search(corpus.query(text), model), docs, weight))
        assert list(scores) == list(ranked(scores))


def test_long_documents_are_compared_by_their_heaviest_terms(build):
    rng = random.Random(3)
    index = build({f"d{n}": " ".join(f"w{rng.randrange(300)}" for _ in range(5 + 9 * n)) for n in range(40)})
    corpus = Corpus(index)
    expected = corpus.smoothed(corpus.search(corpus.query("w1 w2 w3")), 100, 0.5)
    assert scores_of(searcher_for(index, neighbours={"weight": 0.5}), "w1 w2 w3") == approx(expected)


def test_documents_of_function_words_keep_their_scores(build):
    index = build({"a": "which", "b": "which which about", "c": "rain"})
    assert scores_of(searcher_for(index, neighbours={}), "which") == scores_of(searcher_for(index), "which")


@pytest.mark.parametrize("settings", SYSTEMS, ids=str)
def test_depth_and_layout_change_nothing(index, scattered_index, topics, settings):
    searcher = searcher_for(index, **settings)
    assert run_bytes(searcher_for(scattered_index, threads=3, **settings), topics) == run_bytes(
        searcher, topics
    )
    for text in topics.values():
        whole = searcher.search(text, 1000)
        for depth in (1, 5, 6, 13):
            assert searcher.search(text, depth) == whole[:depth]


def test_ties_across_the_edge_of_the_pool(build):
    index = build({f"d{number}": "sun heat" for number in range(9)} | {"a": "sun sun heat"})
    searcher = searcher_for(index, neighbours={"docs": 4, "weight": 1})
    assert list(scores_of(searcher, "sun")) == ["a", *(f"d{number}" for number in range(8, -1, -1))]


def assert_adds_up(node):
    if node.children:
        assert node.score == approx(sum(child.weight * child.score for child in node.children))
    for child in node.children:
        assert_adds_up(child)


@pytest.mark.parametrize("settings", SYSTEMS, ids=str)
def test_explanations_add_up_to_the_score(index, topics, settings):
    searcher = searcher_for(index, **settings)
    for result in searcher.search(topics["wordy"], 40)[::3]:
        explanation = searcher.explain(topics["wordy"], result.id)
        assert explanation.score == approx(result.score, rel=1e-12)
        assert_adds_up(explanation)


@pytest.mark.parametrize("restriction", ["none", "excluded", "rescored"])
def test_scoring_agrees_with_ranking(index, topics, restriction):
    among = {"1": dict.fromkeys(index.ids(np.arange(0, 150, 3)).to_list(), 1)}
    keys = {"rescore": among} if restriction == "rescored" else {}
    step = searcher_for(index, preset="strong", neighbours={"docs": 12}, **keys).last_step
    query = make_query(index, "1", topics["wordy"]).replace(
        excluded=(3, 15) if restriction == "excluded" else ()
    )
    (hits,) = step.rank(Batch([query]), 1000)
    rows = np.random.default_rng(0).integers(len(hits.docs), size=200)
    assert step.score(Batch([query]), 0, hits.docs[rows]).tolist() == hits.scores[rows].tolist()
    assert (step.score(Batch([query]), 0, np.array([15, 16])) == -np.inf).any() == (restriction != "none")


def test_saved_queries_rerun_without_the_expansion(index, topics):
    searcher = searcher_for(index, preset="strong", anchor=0)
    replay = searcher_for(index, structured=True, k1=1.0, b=0.6, neighbours={})
    assert run_bytes(replay, saved_queries(searcher, topics)) == run_bytes(searcher, topics)


def test_filters_and_extents_survive_smoothing(index, documents):
    query = "#filter(year>4 #combine[passage4:2](w7b w7c))"
    before = searcher_for(index, structured=True).search(query, 100)
    after = searcher_for(index, structured=True, neighbours={"docs": 4}).search(query, 100)
    assert after != before
    assert {each.id: each.extent for each in after} == {each.id: each.extent for each in before}


def test_emphasis_follows_the_formula(index, corpus, topics):
    settings = {"burstiness": 0.7, "repeats": 0.5, "function_words": 0.1, "title": 0}
    text = topics["wordy"] + " which"
    query = corpus.query(text)
    expected = {
        term: count**0.5 * ((corpus.cf[term] or 1) / (corpus.df[term] or 1)) ** 0.7
        for term, count in query.items()
    }
    expected["which"] *= 0.1 / 2**0.5
    expected["about"] *= 0.1
    weights = final_weights(searcher_for(index, emphasis=settings), {"1": text})["1"]
    assert scaled(weights) == approx(scaled(expected))
    assert sum(weights.values()) == approx(query.total())


def test_the_rarest_content_words_count_again_in_the_title(index):
    searcher = searcher_for(index, emphasis={"title": 0.3})
    tree = final_queries(searcher, {"1": "which common unseen w1b w2b w3b w4b w5b w6b"})["1"]
    weights = {leaf.match: weight for leaf, weight in zip(tree.children, tree.weights, strict=True)}
    terms = [Term(f"w{number}b") for number in range(1, 7)]
    expected = {InField(term, ("title",)): 0.3 * weights[term] for term in terms}
    assert {match: weight for match, weight in weights.items() if isinstance(match, InField)} == approx(
        expected
    )


def test_a_word_that_shares_its_stem_with_a_function_word_keeps_its_weight(build):
    searcher = searcher_for(build({"a": "data mining"}), emphasis={})
    assert final_weights(searcher, {"1": "data mining"})["1"] == {"data": 1, "mine": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("w1b", []),
        ("w1b w1b", []),
        ("which about", []),
        ("w1b w1c w1d", ["w1b w1c", "w1c w1d"]),
        ("w1b about w1c of the w1d", ["w1b w1c"]),
        ("w1b unseen w1c", []),
    ],
)
def test_which_pairs(index, text, expected):
    tree = final_queries(searcher_for(index, dependence="pairs"), {"1": text})["1"]
    windows = [leaf.match for leaf in tree.children if isinstance(leaf.match, Window)]
    assert [" ".join(term.text for term in window.operands) for window in windows] == expected


def test_a_long_topic_keeps_its_rarest_pairs(index):
    tree = final_queries(
        searcher_for(index, dependence="pairs"), {"1": "common w1b w2b w3b w4b w5b w6b w7b"}
    )["1"]
    windows = [to_text(leaf) for leaf in tree.children if isinstance(leaf.match, Window)]
    assert len(windows) == 4
    assert "common" not in "".join(windows)


def test_a_pair_weighs_as_its_words_do(index):
    searcher = searcher_for(index, dependence="pairs", dependence_weights=(5, 2, 3))
    tree = final_queries(searcher, {"1": "w1b w1b w1c and the w1b w1c"})["1"]
    assert tree.weights == approx((5 * 3, 5 * 2, 2 * 2 * math.sqrt(6), 3 * 2 * math.sqrt(6)))
    assert [(leaf.match.kind, leaf.match.width) for leaf in tree.children[2:]] == [("od", 1), ("uw", 4)]


def test_topics_with_little_to_find(index):
    run = searcher_for(index, preset="strong").search_batch(
        {"1": "unseen", "2": "the", "3": "", "4": "which"}
    )
    assert [bool(run.ranking(number)) for number in range(4)] == [False, False, False, True]


@pytest.mark.parametrize("model", ["bm25", "dirichlet"])
def test_the_anchor_follows_the_formula(index, topics, model):
    for text in topics.values():
        first = scores_of(searcher_for(index, model=model), text, 15)
        before = scores_of(searcher_for(index, model=model, expansion={}), text)
        best, top = max(first.values()), list(before.values())[:100]
        for name in first.keys() & list(before)[:100]:
            ratio = first[name] / best if model == "bm25" else math.exp(first[name] - best)
            before[name] += 2 * (top[0] - top[-1]) * ratio**20
        assert scores_of(searcher_for(index, model=model, expansion={}, anchor=2), text) == approx(before)


def test_overlapping_bigrams_form_no_pairs(build):
    searcher = searcher_for(build({"a": "学术研究 data mining"}), dependence="pairs")
    tree = final_queries(searcher, {"1": "学术研究"})["1"]
    assert len(tree.children) == 3 and not any(isinstance(leaf.match, Window) for leaf in tree.children)
