"""The oracle is only worth trusting if it agrees with Indri."""

import os
import random

import pytest

from irkit.analysis.analyzer import Analyzer
from irkit.analysis.settings import resolve_analyzer
from irkit.query.binding import BindingRules, read_query
from irkit.query.tree import Leaf, Term
from tests.oracle import generator, reference
from tests.oracle.documents import Document, read_trectext
from tests.oracle.evaluator import Oracle
from tests.oracle.extents import count, find

# ORACLE_CASE_STEP=1 checks every case.
CASE_STEP = int(os.environ.get("ORACLE_CASE_STEP", "6"))


@pytest.mark.parametrize("index", ["plain", "stop", "krovetz-stop"])
def test_agrees_with_indri(shared, index):
    if index == "krovetz-stop":
        pytest.importorskip("krovetzstemmer")
    cases = [
        case
        for case in reference.read_cases(shared)
        if case["index"] == index and not (case.get("error") or case["bugs"] or "fbDocs" in case["params"])
    ]
    assert len(cases) > 50
    for case in cases[::CASE_STEP]:
        reference.assert_matches_case(
            reference.rank_case(shared / "reference/indri", case), case, tolerance=2e-6
        )


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("#1(x x)", "x x x x x x x", 3),
        ("#uw2(x y)", "y x y x y", 2),
        ("#2(x y)", "x x y y", 1),
        ("#2(x y z)", "x y y w z", 0),
        ("#uw8(x x)", "x x y", 2),
        ("#syn(x x)", "x x y", 2),
        ("#1(#wsyn(1 x 3 w) y)", "x y w y", 1),
    ],
)
def test_counts(query, text, expected):
    leaf = read_query(query, BindingRules(Analyzer(resolve_analyzer("indri"))))
    assert count(find(leaf.match, Document("d", text.split()))) == expected


def test_lengths_can_leave_out_stop_words():
    documents = [Document("d", ["x", "", "y"])]
    scores = [Oracle(documents, None, flag).rank(Leaf(Term("x")))[0].score for flag in (True, False)]
    assert scores == pytest.approx([-1.098612, -0.693147], abs=1e-6)


def test_most_random_queries_find_something_and_none_scores_nan():
    analyzer = Analyzer(resolve_analyzer(generator.ANALYZER))
    documents = read_trectext(generator.random_corpus(0), analyzer, generator.FIELDS)
    oracle = Oracle(documents, {generator.PRIOR: generator.random_prior(0)})
    schema, rng = BindingRules(analyzer, generator.FIELDS, [generator.PRIOR]), random.Random(0)
    rankings = [
        oracle.rank(read_query(generator.random_query(rng), schema), generator.random_rules(rng))
        for _ in range(200)
    ]
    assert sum(map(bool, rankings)) > 120
    assert all(result.score == result.score for ranking in rankings for result in ranking)
