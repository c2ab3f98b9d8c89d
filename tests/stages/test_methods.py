"""Each method against its formula."""

import math
from collections import Counter

import pytest
from pytest import approx

from tests.stages.helpers import final_weights, scores_of, searcher_for
from tests.stages.slow import best, mixture, scaled


def expected_query(corpus, text, model, settings, *, top=None):
    method, count = settings["method"], settings.get("terms", 10)
    query, docs = corpus.query(text), settings.get("docs", 10)
    ranking = list((top or corpus.search(query, model)).items())
    top = dict(ranking[:docs])
    if method == "rocchio":
        return mixture(
            (settings.get("alpha", 1), scaled(query, 2)),
            (settings.get("beta", 0.75), corpus.centroid(top, count)),
            (-settings.get("gamma", 0), corpus.centroid(dict(ranking[docs:50][-docs:]), count)),
        )
    if model == "dirichlet":
        top = {doc: math.exp(s / (query.total() if method == "indri-rm3" else 1)) for doc, s in top.items()}
    weights = scaled({doc: score ** settings.get("sharpness", 1) for doc, score in top.items()})
    if method == "rm2":
        terms = corpus.conditional_model(query, top, settings.get("mu", 2500))
    elif method == "tfidf-rm3":
        terms = corpus.tfidf_model(weights)
    elif method == "anserini-rm3":
        terms = corpus.pruned_model(weights, count)
    else:
        terms = corpus.relevance_model(weights, method, settings.get("mu", 0))
    kept = settings.get("original_weight", 0 if method in ("rm1", "rm2") else 0.5)
    return mixture((kept, scaled(query)), (1 - kept, scaled(best(terms, count))))


@pytest.mark.parametrize("model", ["bm25", "dirichlet"])
@pytest.mark.parametrize(
    "settings",
    [
        *(
            {"method": method}
            for method in ("rm1", "rm2", "rm3", "tfidf-rm3", "indri-rm3", "anserini-rm3", "rocchio")
        ),
        {"method": "rm3", "docs": 25, "terms": 500, "original_weight": 0.2, "mu": 30, "sharpness": 3},
        {"method": "rm3", "docs": 1, "terms": 3, "sharpness": 0},
        {"method": "rm3", "original_weight": 1},
        {"method": "rm2", "docs": 4, "terms": 500, "original_weight": 0.7, "mu": 50},
        {"method": "indri-rm3", "docs": 30, "terms": 500, "mu": 100},
        {"method": "anserini-rm3", "docs": 30, "terms": 4},
        {"method": "rocchio", "docs": 5, "terms": 500, "alpha": 2, "beta": 0.5, "gamma": 0.3},
    ],
    ids=str,
)
def test_query_and_scores_follow_the_formula(index, corpus, topics, model, settings):
    searcher = searcher_for(index, model=model, expansion=settings)
    for topic, weights in final_weights(searcher, topics).items():
        expected = expected_query(corpus, topics[topic], model, settings)
        assert weights == approx(expected)
        assert scores_of(searcher, topics[topic]) == approx(corpus.search(expected, model))


@pytest.mark.parametrize("model", ["bm25", "dirichlet"])
@pytest.mark.parametrize("scores", [(9, 3, 2, 1), (-1, -2, -4, -5)])
def test_first_pass_from_a_run(index, corpus, tmp_path, model, scores):
    given = dict(zip(["d7", "d20", "d33", "d8"], scores, strict=True))
    path = tmp_path / "neural.run"
    path.write_text("".join(f"1 Q0 {doc} 1 {score} x\n" for doc, score in given.items()), encoding="utf-8")
    settings = {"method": "rm3", "docs": 3}
    searcher = searcher_for(index, model=model, expansion=settings | {"first_pass": str(path)})
    weights = final_weights(searcher, {"1": "w1b", "absent": "w2b"})
    top = given if scores[0] > 0 else {doc: math.exp(score) for doc, score in given.items()}
    assert weights["1"] == approx(expected_query(corpus, "w1b", "bm25", settings, top=top))
    assert weights["absent"] == {"w2b": 1}


@pytest.fixture
def judgments(tmp_path):
    path = tmp_path / "seen.qrels"
    path.write_text("1 0 d1 2\n1 0 d13 1\n1 0 d25 0\n1 0 d2 -1\n1 0 gone 1\n2 0 d14 0\n", encoding="utf-8")
    return str(path)


def test_true_feedback_learns_from_the_relevant_and_ranks_the_rest(index, corpus, judgments):
    searcher = searcher_for(index, expansion={"judgments": judgments})
    expected = expected_query(corpus, "w1b", "bm25", {"method": "rm3"}, top={"d1": 1, "d13": 1})
    residual = {d: s for d, s in corpus.search(expected).items() if d not in ("d1", "d13", "d25", "d2")}
    assert scores_of(searcher, "w1b", topic="1") == approx(residual)
    assert list(scores_of(searcher, "w1b", 5, topic="1")) == list(residual)[:5]
    assert searcher.explain("w1b", "d1", topic="1").score is None


def test_true_feedback_with_nothing_relevant_keeps_the_query(index, corpus, judgments):
    expected = corpus.search({"w2b": 1})
    expected.pop("d14", None)
    assert scores_of(searcher_for(index, expansion={"judgments": judgments}), "w2b", topic="2") == approx(
        expected
    )


def test_rocchio_moves_away_from_what_was_judged_irrelevant(index, corpus, judgments):
    searcher = searcher_for(index, expansion={"method": "rocchio", "gamma": 0.4, "judgments": judgments})
    good, bad = corpus.centroid(["d1", "d13"], 10), corpus.centroid(["d25", "d2"], 10)
    weights = final_weights(searcher, {"1": "w1b", "2": "w2b w9b"})
    assert weights["1"] == approx(mixture((1, {"w1b": 1}), (0.75, good), (-0.4, bad)))
    query = scaled({"w2b": 1, "w9b": 1}, 2)
    assert weights["2"] == approx(mixture((1, query), (-0.4, corpus.centroid(["d14"], 10))))


def test_a_field_contributes_only_its_own_text(index, corpus, documents):
    first = scores_of(searcher_for(index, structured=True), "#combine[title](w1b w1c)", 10)
    titles = {doc: Counter(corpus.analyze(documents[doc]["title"])) for doc in first}
    model = mixture(*((score, scaled(titles[doc])) for doc, score in first.items()))
    expected = scaled({term: weight for term, weight in model.items() if corpus.is_candidate(term, "rm3")})
    searcher = searcher_for(index, structured=True, expansion={"terms": 100})
    assert searcher.expand("#combine[title](w1b w1c)") == approx(expected)
