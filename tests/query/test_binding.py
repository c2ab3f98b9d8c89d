import contextlib
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from irkit.analysis.analyzer import Analyzer
from irkit.analysis.settings import resolve_analyzer
from irkit.errors import QueryError
from irkit.query.binding import BindingRules, bind, read_query
from irkit.query.parser import parse
from irkit.query.printer import to_text
from tests.oracle import generator

FIELDS = generator.FIELDS | {"site": "text", "list price": "number"}
ENGLISH = BindingRules(Analyzer(resolve_analyzer("english")), FIELDS, [generator.PRIOR])
INDRI = BindingRules(Analyzer(resolve_analyzer(generator.ANALYZER)), FIELDS, [generator.PRIOR], strict=False)


@pytest.mark.parametrize(
    ("query", "bound"),
    [
        ('Running "Running" the "the" Runn*', '#combine("run" "Running" the "the" runn*)'),
        ('"Apple phones"', '#1("appl" "phone")'),
        ("site:react.dev site=React", '#combine(#1("react" "dev").site "react".site)'),
        ('信息检索 "信息检索"', '#combine(#1("信息" "息检" "检索") #1("信息" "息检" "检索"))'),
        ("#1(the x of y z of the w of)", '#2("x" #3(#1("y" "z") "w"))'),
        ("#od(x of y)", '#od("x" "y")'),
        ("#uw8(x of #1(of the) #syn(the) y)", '#uw8("x" "y")'),
        ("#uw8(the x) #1(of the)", '#combine(#uw("x") #od(of))'),
        ("#1(x #syn(the of) the.title)", '#1("x" #syn(the of) the.title)'),
        ("#weight(2 #combine(x y) 4 #weight(3 z -1 w))", '#weight(1 "x" 1 "y" 3 "z" -1 "w")'),
        ("#weight(2 #combine(#combine(x) y))", '#weight(1 #wand(1 "x") 1 "y")'),
        ("#weight(2 #wand(1 x) 1 #combine[title](y))", '#weight(2 #wand(1 "x") 1 #combine[title]("y"))'),
        ("#wand(2 #combine(x))", '#wand(2 #combine("x"))'),
        ("#combine[lavrenko_rm3](panels)", '#combine[lavrenko_rm3]("panel")'),
        ("date>2020", "#greater(date 20201231)"),
        ("date<2020-03", "#less(date 20200301)"),
        ("date:2020", "#between(date 20200101 20201231)"),
        ('date="9 May 1973"', "#equals(date 19730509)"),
        ('"list price">9.5', '#greater("list price" 9.5)'),
    ],
)
def test_binding(query, bound):
    tree = read_query(query, ENGLISH)
    assert to_text(tree) == bound
    assert read_query(bound, ENGLISH) == tree == bind(parse(query), ENGLISH)


def test_inclusive_comparisons():
    assert read_query("date>=2020", ENGLISH).match.low == 20200101
    assert read_query("date<=2020", ENGLISH).match.high == 20201231


def test_indri_terms_bypass_the_tokenizer():
    assert (
        to_text(read_query("foo_Bar 1.5 -44 中文分词", INDRI)) == '#combine("foo_bar" "15" "-44" "中文分词")'
    )


@pytest.mark.parametrize("query", ["#filter(title:(state of play) x)", "#filter(site:OF x)", "#filrej(of x)"])
def test_a_stop_word_as_a_condition_gets_a_warning(query, caplog):
    read_query('#filter(title:"state of play" of x)', ENGLISH)
    assert not caplog.text
    read_query(query, ENGLISH)
    assert "looks for 'of' and never finds it" in caplog.text


def test_extra_stop_words():
    schema = structs.replace(INDRI, stopwords=frozenset({"level"}))
    assert to_text(read_query("#1(high Level code)", schema)) == '#2("high" "code")'


@pytest.mark.parametrize(
    "query",
    ["x.titel", "x.(titel)", "titel:x", "#any:titel", "#or[titel](x)", "titel>1", "#less(titel 1)"],
)
def test_an_unknown_field_is_an_error_or_one_warning(query, caplog):
    with pytest.raises(QueryError, match="Did you mean 'title'") as error:
        read_query(query, ENGLISH)
    assert str(error.value).endswith(f"\n  {' ' * query.index('titel')}^")
    assert "titel" in to_text(read_query(f"{query} {query}", INDRI))
    assert caplog.text.count("matches nothing") == 1


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("#prior(qualty)", "Did you mean 'quality'"),
        ("title>5", "holds text"),
        ("year:recent", "holds numbers"),
        ("date>2020-13", "holds dates"),
        (f"#1({'x of ' * 5000})", "Split the phrase"),
    ],
    ids=lambda value: value[:20],
)
def test_errors(query, message):
    with pytest.raises(QueryError, match=message):
        read_query(query, ENGLISH)


@pytest.mark.parametrize(
    ("opening", "closing"), [("#combine(", ")"), ("#uw8(x ", ").title"), ("#1(x of ", ")")]
)
def test_a_hundred_levels(opening, closing):
    tree = read_query(opening * 100 + "y" + closing * 100, ENGLISH)
    assert read_query(to_text(tree), ENGLISH) == tree


@pytest.mark.parametrize("schema", [ENGLISH, INDRI], ids=["english", "indri"])
@given(rng=st.integers(0, 2**32).map(random.Random))
def test_a_saved_query_binds_to_the_same_tree(schema, rng):
    trees = [read_query(generator.random_query(rng), schema)]
    for _ in range(10):
        with contextlib.suppress(QueryError):
            trees.append(read_query(generator.damaged_query(rng), schema))
    for tree in trees:
        assert read_query(to_text(tree), schema) == tree
