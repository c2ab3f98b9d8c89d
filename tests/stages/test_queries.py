"""What expansion keeps of a query, and what it does with nothing to learn from."""

import pytest
from pytest import approx

from irkit.indri.output import expanded_query
from tests.stages.helpers import final_weights, run_bytes, saved_queries, scores_of, searcher_for

METHODS = ["rm1", "rm2", "rm3", "tfidf-rm3", "indri-rm3", "anserini-rm3", "rocchio", "bo1", "kl"]
STRUCTURED = [
    "w1b",
    "#combine(w1b #uw8(w1c w1d) the)",
    "#weight(2 #combine(w2b w2c) 1 #max(w2d w3b))",
    "#combine(#combine(#combine(w2b w2c) w2d) w2f)",
    "#add(2 w4b -0.5 w4c)",
    "#add(0 w4b)",
    "#combine[title](w5b w5c)",
    "#combine[passage6:3](w6b w6c)",
    "#filter(year>4 w7b w7c)",
    "#combine(#filrej(common #combine(w7b w7c)))",
    "#combine(w8b #combine[lavrenko_rm3](w9b))",
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("model", ["bm25", "dirichlet"])
def test_saved_queries_and_any_layout_give_the_same_bytes(index, scattered_index, topics, model, method):
    replay = searcher_for(index, model=model, structured=True)
    structured = {str(number): text for number, text in enumerate(STRUCTURED)}
    for given, extra in (
        (topics, {}),
        (topics, {"dependence": "sequential"}),
        (structured, {"structured": True}),
    ):
        settings = {"model": model, "expansion": {"method": method}, **extra}
        searcher = searcher_for(index, **settings)
        expected = run_bytes(searcher, given)
        assert run_bytes(replay, saved_queries(searcher, given)) == expected
        assert run_bytes(searcher_for(scattered_index, threads=3, **settings), given) == expected


@pytest.mark.parametrize("method", [method for method in METHODS if method != "indri-rm3"])
@pytest.mark.parametrize(
    "query",
    [
        "#filter(year>4 w7b)",
        "#filter(year>4 year<99 w7b)",
        "#filrej(#less(year 5) w7b)",
        "#combine(#filter(year>4 w7b))",
        "#weight(2 #filter(year=5 w7b) 1 #filter(year>5 w7b))",
        "#filter(year>4 #combine[title](w7b w7c))",
    ],
)
def test_filters_hold_for_the_added_terms(index, documents, method, query):
    before = scores_of(searcher_for(index, structured=True), query)
    after = scores_of(searcher_for(index, structured=True, expansion={"method": method}), query)
    assert after.keys() - before.keys()
    assert min(int(documents[doc]["year"]) for doc in after) > 4


@pytest.mark.parametrize("kept", [0, 0.3, 1])
@pytest.mark.parametrize(
    "query",
    ["w1b w5c", "#combine[title](w5b w5c)", "#combine(w2b #filter(year>4 w7b))", "#filter(year>4 w7b)"],
)
def test_indri_rm3_ranks_as_the_query_that_indri_prints(index, query, kept):
    plain = {"model": "dirichlet", "structured": True}
    searcher = searcher_for(index, **plain, expansion={"method": "indri-rm3", "original_weight": kept})
    printed = expanded_query(query, searcher.expand(query), kept)
    assert scores_of(searcher, query) == approx(scores_of(searcher_for(index, **plain), printed))


@pytest.mark.parametrize("method", ["rm3", "rocchio"])
def test_a_negative_weight_stays(index, method):
    searcher = searcher_for(index, structured=True, expansion={"method": method})
    assert final_weights(searcher, {"1": "#add(2 w4b -1 w9c)"})["1"]["w9c"] < 0


def test_the_operator_expands_as_the_setting_does(index):
    expected = scores_of(searcher_for(index, expansion={}), "w1b w1c")
    assert scores_of(searcher_for(index, structured=True), "#combine[lavrenko_rm3](w1b w1c)") == approx(
        expected
    )


@pytest.mark.parametrize("method", METHODS)
def test_topics_without_results(index, method):
    run = searcher_for(index, expansion={"method": method}).search_batch(
        {"1": "unseen", "2": "the", "3": "w1b"}
    )
    assert [bool(run.ranking(number)) for number in range(3)] == [False, False, True]


@pytest.mark.parametrize("method", METHODS[:-2])  # bo1 and kl add only terms of two documents
def test_five_documents_expand(build, method):
    index = build({"a": "sun heat", "b": "sun light", "c": "light bulb", "d": "rain", "e": "snow"})
    assert "c" in scores_of(searcher_for(index, expansion={"method": method}), "sun")


def test_the_filter_that_left_nothing_is_named(build, caplog):
    index = build({f"d{number}": "sun heat" for number in range(101)})
    assert len(searcher_for(index, expansion={}).search_batch({"1": "sun"}).scores) == 101
    assert "over a tenth of the documents" in caplog.text
