import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import pytrec_eval

import irkit
from irkit import Expansion, Searcher, System
from tests.cli.conftest import invoke, rankings, write

TEXTS = {"a": "solar power", "b": "wind power"}


@pytest.fixture(scope="module")
def index(indexed_demo):
    return irkit.Index(indexed_demo / "indexes/demo")


@pytest.fixture(scope="module")
def topics(indexed_demo):
    return irkit.load_collection(topics=indexed_demo / "topics.tsv").topics()


def test_every_form_of_documents_gives_the_same_ranking(here):
    write("data/a.tsv", "a\tsolar power\n")
    write("data/b.tsv", "b\twind power\n")
    forms = [
        TEXTS,
        iter(TEXTS.items()),
        [{"id": doc, "text": text} for doc, text in TEXTS.items()],
        "data",
        "data/*.tsv",
        Path("data").glob("*.tsv"),
        irkit.load_collection(documents=Path("data")),
    ]
    found = [
        Searcher(irkit.build_index(form, "index")).search_batch({1: "solar power"}).to_dict()
        for form in forms
    ]
    assert list(found[0]["1"]) == ["a", "b"]
    assert found == [found[0]] * len(forms)


def test_keywords_reach_the_reader_and_the_index(here):
    documents = [{"key": "a", "title": "running", "text": "walking"}]
    index = irkit.build_index(
        documents, "index", id_field="key", fields="title", analyzer={"stemmer": "none"}
    )
    assert [len(Searcher(index).search(word)) for word in ("running", "run", "walking")] == [1, 0, 0]


def test_a_dataset(ir_datasets_home, here):
    collection = irkit.load_collection("vaswani")
    run = Searcher(irkit.build_index(collection, "index")).search_batch(collection.topics())
    assert irkit.evaluate({"bm25": run}, collection.qrels(), "map").means["bm25"]["map"] > 0.28


def test_the_api_and_the_command_agree(demo, index, topics):
    invoke("rm3", "demo.yaml", "--system", "sdm", "--drift", "0")
    system = System(model="dirichlet", mu="auto", dependence="sequential", expansion=Expansion())
    assert Searcher(index, system).search_batch(topics).to_dict() == rankings(demo / "sdm+rm3.run")


def test_pytrec_eval_takes_a_run_with_an_unanswered_topic(index):
    run = Searcher(index).search_batch({"1": "zzz", "2": "knee"})
    qrels = {"1": {"d001": 1}, "2": {run.docs.get(0): 1}}
    values = pytrec_eval.RelevanceEvaluator(qrels, {"map"}).evaluate(run.to_dict())
    assert values == {"1": {"map": 0}, "2": {"map": 1}}


@pytest.mark.parametrize(
    "system",
    [
        System(),
        System(model="dirichlet", mu="auto", dependence="sequential", expansion=Expansion()),
        System(field_weights={"title": 3, "text": 1}),
        System(preset="strong"),
    ],
)
def test_threads_share_a_new_searcher(index, topics, system):
    def ask(searcher, query):
        results = searcher.search(query, 20)
        batch = searcher.search_batch({"1": query, "2": "water"}, 5).to_dict()
        return results, batch, searcher.explain(query, results[0].id).score

    alone, shared = Searcher(index, system, threads=1), Searcher(index.path, system, threads=2)
    queries = [query for query in topics.values() for _ in range(3)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(ask, [shared] * len(queries), queries))
    finally:
        sys.setswitchinterval(interval)
    assert found == [ask(alone, query) for query in queries]


def test_numpy_numbers_and_paths_are_settings(here, index):
    Searcher(index).search_batch({"1": "knee"}, np.int64(2)).write("first.run")
    system = System(k1=np.float32(1.5), rescore=Path("first.run"), expansion=Expansion(docs=np.int64(2)))
    assert len(Searcher(index, system).search("knee", topic=1)) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: Searcher(index, System(k1=-1)), "'k1' must be a number >= 0"),
        (lambda index: Searcher(index, System(b=float("nan"))), "'b' must be a number"),
        (lambda index: Searcher(index, System(model="bm26")), "Did you mean 'bm25'"),
        (lambda index: Searcher(index, System(mu=100)), "bm25 has no 'mu'"),
        (lambda index: Searcher(index, System(expansion=Expansion(docs=0))), "'expansion.docs' must be"),
        (lambda index: Searcher(index, Expansion()), "Put 'retrieve' before it"),
        (lambda index: Searcher(index, "bm25"), "Expected System"),
        (lambda index: Searcher(index, threads=0), "threads must be"),
        (lambda index: Searcher(index).search("knee", 0), "depth must be"),
        (lambda index: Searcher(index).search_batch({"1": "knee"}, 2.5), "depth must be"),
        (lambda index: Searcher(index).search_batch({7: float("nan")}), "Topic 7 must be text"),
        (lambda index: Searcher(index).search_batch(["knee"]), "topic id: query"),
        (lambda index: irkit.build_index(TEXTS, "index", analyser="english"), "Did you mean 'analyzer'"),
        (lambda index: irkit.build_index(TEXTS, "index", shards=0), "'shards' must be"),
        (lambda index: irkit.build_index(TEXTS, "index", encoding="cp1252"), "is for files"),
        (lambda index: irkit.load_collection(topic="topics.tsv"), "Did you mean 'topics'"),
        (lambda index: irkit.evaluate({"1": {"a": 1.0}}, {"1": {"a": 1}}), "runs by name"),
        (lambda index: irkit.evaluate({0.9: {"1": {"a": 1.0}}}, {"1": {"a": 1}}), "runs by name"),
        (lambda index: irkit.evaluate({"r": {"1": {"a": 1.0}}}, {"1": ["a"]}), "document: grade"),
        (lambda index: irkit.fuse({"r": {"1": {"a": 1.0}}}), "list of runs"),
        (lambda index: irkit.learn(index, "w.db", [{"query": "knee"}]), "paths of click logs"),
        (lambda index: irkit.learn(index, "w.db", "log", filters={"burst": 0}), "'filters.burst' must be"),
    ],
)
def test_mistakes_are_named(here, index, call, message):
    with pytest.raises(irkit.IrkitError, match=message):
        call(index)
    assert not list(here.iterdir())


def test_one_topic_id_is_not_read_as_its_digits():
    judged = {topic: {"a": 1} for topic in ("1", "2", "12")}
    assert irkit.evaluate({"run": judged}, judged, topics="12").topics == ["12"]
