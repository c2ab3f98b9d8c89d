import pytest

import irkit
from irkit import Expansion, Searcher, System, stage
from irkit.config.axes import chain_at
from tests.cli.conftest import invoke, rankings

BM25, QL = System(model="bm25"), System(model="dirichlet")
MIXED = System(pipeline=BM25 >> Expansion() >> stage("fuse", systems=[BM25, QL]))


def test_python_and_the_command_agree(demo, index, collection):
    invoke("tune", "demo.yaml", "tune.grids.bm25+rm3={docs: [2, 10], k1: [0.5, 2]}", "tune.folds=4")
    grid = {"docs": [2, 10], "k1": [0.5, 2]}
    system = System(expansion=Expansion())
    tuned = irkit.tune(index, system, collection.topics(), collection.qrels(), grid, folds=4)
    assert tuned.run.to_dict() == rankings(demo / "bm25+rm3-tuned.run")
    assert len(tuned.folds) == 4 and "held out" in repr(tuned)


@pytest.mark.parametrize("threads", [1, 3])
def test_sharing_changes_no_points_value(index, collection, threads):
    topics, qrels = collection.topics(), collection.qrels()
    grid = {"fuse.weights": [(1, 0.1), (0.1, 1)], "docs": [2, 9], "mu": [10, 1000]}
    grid["retrieve.3.mu"] = grid.pop("mu")
    for point, value in irkit.tune(index, MIXED, topics, qrels, grid, threads=threads).grid:
        run = Searcher(index, chain_at(MIXED, point)).search_batch(topics)
        assert value == pytest.approx(irkit.evaluate({"run": run}, qrels, "map").means["run"]["map"])


def test_an_axis_names_one_stage_or_all_of_a_kind():
    twice = System(pipeline=BM25 >> Expansion() >> BM25)
    other = System(k1=2)
    assert chain_at(twice, {"k1": 2}) == chain_at(twice, {"retrieve.k1": 2}) == other >> Expansion() >> other
    assert chain_at(twice, {"retrieve.2.model": "dirichlet"}) == BM25 >> Expansion() >> QL
    assert chain_at(System(expansion={}), {"retrieve.1.k1": 2}) == other >> Expansion() >> BM25
    weighed = System(field_weights={"title": 2})
    assert chain_at(twice, {"retrieve.1.field_weights.title": 2}) == weighed >> Expansion() >> BM25


@pytest.mark.parametrize(
    ("key", "words"),
    [("mu", "retrieve.mu or expand.mu"), ("retrieve.4.b", "has 3 such"), ("fuse.kk", "Did you mean 'k'")],
)
def test_an_unclear_axis_is_refused(key, words):
    with pytest.raises(irkit.IrkitError, match=words):
        chain_at(MIXED, {key: 1})


@pytest.mark.parametrize(
    "disguise",
    [
        lambda topic, text: (topic, text + "?"),
        lambda topic, text: (f"t{topic}", " ".join(text.upper().split()[::-1])),
        lambda topic, text: (f"t{topic}", f"please {text}"),
        lambda topic, text: (topic, "something else"),
    ],
)
def test_the_test_topics_in_disguise_cannot_train(index, collection, disguise):
    topics, qrels = collection.topics(), collection.qrels()
    training = dict(disguise(*each) for each in topics.items())
    judged = {new: qrels[old] for new, old in zip(training, topics, strict=True)}
    with pytest.raises(irkit.IrkitError, match="would not be held out"):
        irkit.tune(index, BM25, topics, qrels, {"b": [0.1]}, training=(training, judged))


def test_a_topic_that_two_splits_repeat_is_left_out_of_training(index, collection, caplog):
    topics, qrels = list(collection.topics().items()), collection.qrels()
    test, training = dict(topics[:10]), dict(topics[10:])
    clean = irkit.tune(index, BM25, test, qrels, {"b": [0.1, 1]}, training=(training, qrels))
    repeated = training | {"again": topics[0][1]}, qrels | {"again": qrels[topics[0][0]]}
    assert irkit.tune(index, BM25, test, qrels, {"b": [0.1, 1]}, training=repeated).grid == clean.grid
    assert "left out of training" in caplog.text
