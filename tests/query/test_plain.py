import pytest

from irkit.analysis.analyzer import Analyzer
from irkit.analysis.settings import resolve_analyzer
from irkit.errors import QueryError
from irkit.query import limits
from irkit.query.binding import BindingRules, read_query
from irkit.query.plain import plain_query
from irkit.query.printer import to_text

SCHEMA = BindingRules(Analyzer(resolve_analyzer("indri")))


def assert_same(tree, query):
    expected = read_query(query, SCHEMA)
    assert (tree.kind, tree.children) == (expected.kind, expected.children)
    assert tree.weights == pytest.approx(expected.weights)


def test_a_bag_counts_repeats():
    assert to_text(plain_query(["x", "#1(", "x"])) == '#add(2 "x" 1 #base64quote(IzEo))'


def test_sequential_dependence():
    assert_same(
        plain_query(["x", "y", "z"], "sequential"),
        "#weight(0.85 #combine(x y z) 0.1 #combine(#1(x y) #1(y z)) 0.05 #combine(#uw8(x y) #uw8(y z)))",
    )


def test_full_dependence():
    assert_same(
        plain_query(["x", "y", "z"], "full", (0.8, 0.1, 0.1)),
        "#weight(0.8 #combine(x y z) 0.1 #combine(#1(x y) #1(y z) #1(x y z))"
        " 0.1 #combine(#uw8(x y) #uw8(x z) #uw8(y z) #uw12(x y z)))",
    )


def test_one_term_has_no_dependence():
    assert_same(plain_query(["x"], "sequential", (0, 1, 1)), "#weight(1 x)")


@pytest.mark.parametrize(
    ("terms", "leaves"), [(6, 6 + 15 + 57), (100, 100 + 485 + 95 * 31 + 26), (1000, 1000 + 1997 + 2995)]
)
def test_full_dependence_grows_linearly(terms, leaves):
    assert len(plain_query(list(map(str, range(terms))), "full").children) == leaves


def test_length_limit():
    with pytest.raises(QueryError, match="at most"):
        plain_query(["x"] * (limits.MAX_TERMS + 1))
