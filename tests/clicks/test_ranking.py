"""Searches with weights, against slow and obvious computations."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx

from irkit.clicks.debiased import neighbours
from irkit.clicks.operation import learn
from irkit.clicks.settings import FeedbackSettings
from irkit.clicks.store import WeightStore
from irkit.config.system import System
from irkit.pipeline.searcher import Searcher
from tests.clicks.site import browsed_pages, counted_pages, make_index, searcher, top, write_log

WORDS = [f"w{number}" for number in range(14)]


def random_text(random, most):
    return " ".join(random.choice(WORDS, random.integers(1, most), p=np.arange(1, 15) / 105))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Many equal scores, queries that overlap, and long pages, so that dozens of results sink at once."""
    random, folder = np.random.default_rng(5), tmp_path_factory.mktemp("world")
    index = make_index(
        folder / "index", [(f"{random.integers(1000)}-{n}", random_text(random, 5)) for n in range(300)]
    )
    pages = []
    for number in range(40):
        shown = top(index, query := random_text(random, 6), depth=70)
        pages += browsed_pages(query, shown, set(random.choice(shown, 5)), 30, seed=number, eta=0.2)
    log = write_log(folder / "log", pages)
    for learner in ("debiased", "sirchmunk"):
        learn(index, folder / learner, [log], FeedbackSettings(learner=learner))
    return index, folder, [pages[0]["query"], pages[-1]["query"], *(random_text(random, 6) for _ in range(6))]


@pytest.mark.parametrize("model", ["bm25", "dirichlet", "sirchmunk"])
@pytest.mark.parametrize("learner", ["debiased", "sirchmunk"])
def test_weights_apply_before_the_cut_and_explanations_add_up(world, learner, model):
    index, folder, queries = world
    learnt, static = searcher(index, folder / learner, model=model), searcher(index, model=model)
    assert any(learnt.search(query) != static.search(query) for query in queries)
    for query in queries:
        everything = learnt.search(query, 1000)
        assert everything == sorted(everything, key=lambda result: (result.score, result.id), reverse=True)
        assert len({result.id for result in everything}) == len(everything)
        for depth in (1, 10, 40, 100):
            assert learnt.search(query, depth) == everything[:depth]
        for result in everything[::25]:
            assert learnt.explain(query, result.id).score == approx(result.score, abs=1e-9)


def test_neighbours_are_those_of_an_exhaustive_search(world):
    index, folder, _ = world
    with WeightStore(folder / "debiased") as store:
        weights = store.weights(store.live)
    logged = [key.split() for key in weights.names.keys]
    queries, random = neighbours.QueryIndex(logged, index), np.random.default_rng(1)
    df = dict(zip(WORDS, index.df[index.find_terms(WORDS)].tolist(), strict=True))

    def mass(terms):
        return sum(math.log((index.size + 1) / (df.get(term, 0) + 0.5)) for term in terms)

    for number in range(200):
        terms = {*random_text(random, 9).split(), *["unseen"] * (number % 2)}
        cosines = sorted(
            (mass(terms & other) / math.sqrt(mass(terms) * mass(other)) for other in map(set, logged)),
            reverse=True,
        )
        expected = [cosine for cosine in cosines if cosine > neighbours.NEAR][: neighbours.NEIGHBOURS]
        nearest = queries.nearest(sorted(terms), queries.masses(sorted(terms)))
        assert [similarity for _, similarity in nearest] == approx(expected)


def test_a_clicked_document_rises_without_a_query_word_unless_a_filter_forbids_it(index, teach, store):
    teach(counted_pages("knee pain", ["d001", "d100"], 100, {"d100": 50}))
    assert "d100" not in top(index, "knee pain", depth=1000)
    assert top(index, "knee pain", store)[0] == "d100"
    structured = Searcher(index, System(weights=str(store)), structured=True)
    assert structured.search("#combine(knee pain)")[0].id == "d100"
    assert "d100" not in [
        result.id for result in structured.search("#filreq(knee #combine(knee pain))", 1000)
    ]


def test_exploration_is_off_unless_asked_for_and_then_repeatable(world):
    index, folder, (query, *_) = world

    def pages(**system):
        found = searcher(index, folder / "debiased", **system)
        return [tuple(result.id for result in found.search(query)) for _ in range(10)]

    assert len(set(pages())) == 1
    assert len(set(pages(explore=True))) > 5
    assert pages(explore=True) == pages(explore=True)


def test_threads_share_one_searcher(world):
    index, folder, queries = world
    found = searcher(index, folder / "debiased")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(found.search, queries * 20)) == list(map(found.search, queries)) * 20
