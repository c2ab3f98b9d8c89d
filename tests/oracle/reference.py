"""Indri's own answers to its operator cases, and how to compare a ranking with one."""

import functools
import gzip
import json

import pytest

from irkit.analysis.analyzer import Analyzer
from irkit.analysis.settings import resolve_analyzer
from irkit.query.binding import BindingRules, read_query
from tests.oracle.documents import read_trectext
from tests.oracle.evaluator import Oracle

FIELDS = dict.fromkeys(("title", "author", "body", "sentence", "keyword"), "text") | {
    "year": "number",
    "date": "date",
}


def read_cases(shared):
    lines = (shared / "reference/indri/operators/cases.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


@functools.cache
def reference_oracle(folder, index):
    stopwords = "none" if index == "plain" else "stopwords.txt"
    stemmer = "krovetz" if index == "krovetz-stop" else "none"
    analyzer = Analyzer(
        resolve_analyzer({"base": "indri", "stopwords": stopwords, "stemmer": stemmer}, folder)
    )
    text = gzip.decompress((folder / "operators/corpus.trectext.gz").read_bytes()).decode()
    lines = (folder / "operators/prior-recency.txt").read_text("utf-8").splitlines()
    priors = {"recency": {doc_id: float(value) for doc_id, value in map(str.split, lines)}}
    return analyzer, Oracle(read_trectext(text, analyzer, FIELDS), priors)


def rank_case(folder, case):
    """The oracle's complete ranking for a case without feedback."""
    analyzer, oracle = reference_oracle(folder, case["index"])
    params = case["params"]
    schema = BindingRules(analyzer, FIELDS, ["recency"], False, frozenset(params.get("stopper", ())))
    if "baseline" in params:
        results = oracle.rank_baseline(analyzer.terms(case["query"]), params["baseline"])
    else:
        tree = read_query(case["query"], schema)
        results = oracle.rank(tree, case["rule"], params.get("singleBackgroundModel", False))
    return [(oracle.documents[doc].id, score, begin, end) for score, doc, begin, end in results]


def assert_matches_case(ranking, case, tolerance=1e-4):
    """`ranking` is complete, as (document id, score, begin, end). Results that nearly tie may swap."""
    assert len(ranking) == case["total"], case["id"]
    expected = case["results"]
    head = [result[1] for result in ranking[: len(expected)]]
    assert head == pytest.approx([result[1] for result in expected], abs=tolerance), case["id"]
    for doc_id, score, *extent in expected:
        ours = [result[1] for result in ranking if result[0] == doc_id and extent in ([], list(result[2:]))]
        assert pytest.approx(score, abs=tolerance) in ours, (case["id"], doc_id, extent)
