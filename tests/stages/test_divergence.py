"""The divergence-from-randomness family and BM25+, against values worked by hand."""

import pytest

import irkit
from tests.stages.helpers import final_weights, scores_of, searcher_for

# N is 3, the average length 4, and both x and y occur three times.
DOCUMENTS = {"a": "x x y z", "b": "x y", "c": "y w w w w v"}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return irkit.build_index(DOCUMENTS, tmp_path_factory.mktemp("small") / "index")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"model": "pl2"}, 0.794351),  # tfn 2: (2 log 2 - log e + log(4 pi) / 2) / 3
        ({"model": "pl2", "c": 3}, 1.199533),  # tfn 4: (4 log 4 - 3 log e + log(8 pi) / 2) / 5
        ({"model": "inl2"}, 0.452048),  # 2 / 3 * log(4 / 2.5)
        ({"model": "dph"}, 0.277146),  # 0.25 / 3 * (2 log 2 + log(2 pi) / 2)
        ({"model": "bm25+"}, 1.646225),  # ln 2 * (2.2 * 2 / 3.2 + 1)
        ({"model": "bm25+", "delta": 0, "k1": 2, "b": 0}, 1.039721),  # ln 2 * 3 * 2 / 4
        ({"model": "impact"}, 2),
    ],
)
def test_scores(small, settings, expected):
    searcher = searcher_for(small, **settings)
    scores = scores_of(searcher, "x")
    assert scores.keys() == {"a", "b"}
    assert scores["a"] == pytest.approx(expected, abs=1e-6)
    assert scores_of(searcher, "x x x unseen")["a"] == pytest.approx(3 * expected, abs=1e-5)


def test_dph_of_a_document_that_is_all_one_term(tmp_path):
    index = irkit.build_index({"a": "x x", "b": "y z"}, tmp_path / "index")
    # 1e-10 / 3 * (2 log 2 + log(4 pi * 1e-5) / 2)
    assert scores_of(searcher_for(index, model="dph"), "x") == {"a": pytest.approx(-1.493024e-10, abs=1e-15)}


@pytest.mark.parametrize(
    ("expansion", "query", "expected"),
    [
        # x scores 3 log 2 + log 2, which is also the unit, and y 2 log 2 + log 2. Only one document has z.
        ({"method": "bo1"}, "x", {"x": 2, "y": 0.75}),
        ({"method": "bo1", "beta": 0.4}, "x x", {"x": 1.4, "y": 0.3}),
        ({"method": "bo1", "terms": 1}, "x", {"x": 2}),
        # As a query term z may be weighed: log 4 + log(4 / 3).
        ({"method": "bo1"}, "x x z", {"x": 2, "y": 0.75, "z": 0.5 + 2.415037 / 4}),
        # x scores log(2) / 2, which is also the unit, and y log(4 / 3) / 3.
        ({"method": "kl"}, "x", {"x": 2, "y": 0.2766917}),
    ],
)
def test_expansion_weights(small, expansion, query, expected):
    weights = final_weights(searcher_for(small, model="pl2", expansion=expansion), {"1": query})["1"]
    total, scale = sum(weights.values()), sum(expected.values())
    assert {term: scale * weight / total for term, weight in weights.items()} == pytest.approx(expected)


def test_kl_says_when_the_feedback_is_the_whole_collection(small, caplog):
    searcher_for(small, expansion={"method": "kl"}).search_batch({"1": "y"})
    assert "more frequent there than elsewhere" in caplog.text
