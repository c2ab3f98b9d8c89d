import pickle
import re

import numpy as np
import pytest

import irkit
from irkit import Emphasis, Expansion, Neighbours, Searcher, System, stage
from irkit.config.loading import load_config
from irkit.pipeline.query import Batch, make_query
from irkit.pipeline.stage import all_stages
from tests.cli.conftest import invoke, rankings, write

BM25, QL = System(model="bm25"), System(model="dirichlet", mu=100)
BASE = """collection: {documents: documents.jsonl, topics: topics.tsv, qrels: qrels.txt}
index: {path: indexes/demo}
"""


def chains(index, topics):
    """At least one chain with each stage that needs no store, model or extra."""
    other = Searcher(index, QL).search_batch(topics, 30)
    return [
        stage("remove_self") >> BM25 >> Expansion(docs=3) >> QL >> stage("remove_self"),
        Emphasis() >> stage("dependence") >> BM25 >> Neighbours(depth=5),
        other >> stage("rescore", model="jm", depth=4),
        BM25 >> Expansion(first_pass=None, method="rocchio") >> stage("rescore", depth=6),
        stage("fuse", systems=[BM25, other, stage("sirchmunk")], weights=[1, 2, 0.5], depth=8),
        BM25 >> stage("fuse", systems=[Neighbours(depth=4), stage("rescore", k1=5)], method="combsum"),
        System(preset="strong"),
    ]


def test_ranking_scoring_and_explaining_agree_at_any_depth(index, topics):
    for chain in chains(index, topics):
        searcher = Searcher(index, chain)
        whole = searcher.search_batch(topics).to_dict()
        for topic in list(topics)[:6]:
            results = searcher.search(topics[topic], 1000, topic=topic)
            assert [(each.id, each.score) for each in results] == list(whole[topic].items())
            assert searcher.search(topics[topic], 2, topic=topic, offset=1) == results[1:3]
            batch, docs = Batch([make_query(index, topic, topics[topic])]), [each.number for each in results]
            scores = searcher.last_step.score(batch, 0, np.array(docs))
            assert scores.tolist() == pytest.approx([each.score for each in results], rel=1e-12)
            for each in results[:8]:
                assert searcher.explain(topics[topic], each.id, topic=topic).score == pytest.approx(
                    each.score
                )


def test_a_filter_holds_under_every_stage(index, topics):
    for chain in chains(index, topics):
        searcher = Searcher(index, chain)
        found = searcher.search("running knee pain", 1000, topic="1", filter="title:knee")
        assert found and all("knee" in index.document(each.id).fields["title"][0].lower() for each in found)
        others = {each.id for each in searcher.search("running knee pain", 1000, topic="1")}
        outside = min(others - {each.id for each in found})
        assert searcher.explain("running knee pain", outside, topic="1", filter="title:knee").score is None


def test_a_filter_leaves_the_visitors_text_alone(here):
    shop = [
        {"id": "a", "text": '蓝牙运动耳机 C# 12" case', "price": 50},
        {"id": "b", "text": '蓝牙耳机 C# 12" case', "price": 500},
    ]
    searcher = Searcher(irkit.build_index(shop, "shop", fields=["text", "price"], numeric=["price"]))
    for text in ("蓝牙耳机", 'C# 12"', "case) #combine("):
        assert [each.id for each in searcher.search(text, filter="price < 100")] == ["a"]
    assert len(searcher.search("case", filter="")) == 2
    for mistake, words in (("cheap", "only conditions"), ("prise<5", "Did you mean 'price'")):
        with pytest.raises(irkit.IrkitError, match=words):
            searcher.search("case", filter=mistake)


def test_searchers_pickle(index, topics):
    for chain in chains(index, topics):
        searcher = Searcher(index, chain)
        assert pickle.loads(pickle.dumps(searcher)).search_batch(topics) == searcher.search_batch(topics)


@pytest.mark.parametrize("method", ["rrf", "combsum"])
def test_the_stage_fuses_as_the_function_does(index, topics, method):
    systems = [BM25, QL, System(preset="strong")]
    runs = [Searcher(index, each).search_batch(topics) for each in systems]
    fused = Searcher(index, stage("fuse", systems=systems, method=method, weights=[1, 2, 3]))
    assert fused.search_batch(topics) == irkit.fuse(runs, method, weights=[1, 2, 3])


def test_a_run_in_memory_stands_for_its_file(here, index, topics):
    run = Searcher(index, QL).search_batch(topics, 5)
    run.write("ql.run")
    for make in (lambda given: System(rescore=given), lambda given: System(expansion={"first_pass": given})):
        found = [Searcher(index, make(each)).search_batch(topics) for each in ("ql.run", run, run.to_frame())]
        assert found[0] == found[1] == found[2] != run


def test_words_with_weights(index):
    searcher = Searcher(index)
    assert searcher.search({"Running": 2, "knees": 1, "the": 5}) == searcher.search("running running knees")
    terms = Searcher(index, System(expansion=Expansion(terms=50))).expand("jaguar habitat")
    assert make_query(index, "", terms).weights == terms
    assert Searcher(index, System(preset="strong")).search({"knee": 1, "jaguar": -1})
    with pytest.raises(irkit.IrkitError, match="word: number"):
        searcher.search({"knee": float("nan")})


def test_a_pipeline_gives_the_bytes_of_its_shorthand(demo):
    systems = """systems:
  flat: {model: dirichlet, dependence: sequential, expansion: {docs: 5}, neighbours: {docs: 20}}
  first: {pipeline: [dependence, retrieve: {model: dirichlet}]}
  Spelt:
    pipeline:
      - first
      - Expand: {docs: 5}
      - retrieve:
          model: dirichlet
      - neighbours: {depth: 20}
  again: {pipeline: [first+rm3, neighbours: {docs: 20}]}
rm3: {docs: 5}
"""
    write("c.yaml", BASE + systems)
    invoke("search", "c.yaml")
    assert rankings("runs/c/flat.run") == rankings("runs/c/Spelt.run") == rankings("runs/c/again.run")


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        ("[neighbours, retrieve]", "'neighbours' works on results"),
        ("[expand, retrieve]", "'expand' works on results"),
        ("[retrieve, expand]", "'expand' makes of the query is never searched"),
        ("[retrieve, expand, neighbours]", "never searched"),
        ("[retrieve, expand, sirchmunk]", "never searched"),
        ("[retrieve, retrieve]", "replaces the results"),
        ("[retrieve, expand, emphasis, retrieve]", "before 'expand'"),
        ("[remove_self]", "No stage gives results"),
        ("[]", "No stage gives results"),
        ("[retreive]", "Did you mean 'retrieve'"),
        ("[retrieve: {mu: 5}]", "bm25 has no 'mu'"),
        ("[retrieve: {k1: -1}]", "'systems.s.pipeline.retrieve.k1' must be"),
        ("[{retrieve: , model: bm25}]", "must be one stage"),
        ("[bm25: {k1: 2}]", "takes no parameters"),
        ("[s]", "circle"),
        ("[fuse: {systems: [bm25, s]}]", "circle"),
        ("[fuse: {systems: [bm25, [neighbours]]}]", "works on results"),
        ("[fuse: {systems: [bm25, bm25], weights: [1]}]", "1 weights for 2"),
        ("[retrieve], model: jm", "cannot stand beside"),
    ],
)
def test_a_chain_that_cannot_work_is_refused(here, pipeline, words):
    write("c.yaml", f"{BASE}systems:\n  bm25: {{}}\n  s: {{pipeline: {pipeline}}}\n")
    with pytest.raises(irkit.IrkitError, match="line 5.*" + re.escape(words)):
        load_config("c.yaml")


def test_systems_that_double_are_refused_quickly(here):
    doubling = "".join(f"  s{n + 1}: {{pipeline: [fuse: [s{n}, s{n}]]}}\n" for n in range(45))
    write("c.yaml", f"{BASE}systems:\n  s0: {{}}\n{doubling}")
    with pytest.raises(irkit.IrkitError, match="at most 200 stages"):
        load_config("c.yaml")


def test_each_built_in_stage_is_found_by_its_name_alone():
    for name, kind in all_stages().items():
        assert kind.__module__ in (f"irkit.stages.{name}", "irkit.clicks.stage")


def test_an_override_names_one_stage_or_all_of_a_kind(here):
    write("c.yaml", BASE + "systems: {s: {pipeline: [retrieve, expand, retrieve: {b: 1}]}}")
    config = load_config("c.yaml", ["systems.s.pipeline.retrieve.k1=2", "systems.s.pipeline.retrieve.2.b=0"])
    assert config.systems["s"].chain() == System(k1=2) >> Expansion() >> System(k1=2, b=0)
