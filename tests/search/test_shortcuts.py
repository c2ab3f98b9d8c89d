"""Batches, bitmaps, bounded memory and pruning must change no result."""

import random

import pytest

from irkit.query.binding import BindingRules, read_query
from irkit.query.tree import Term, Window
from irkit.scoring.models import Bm25, TwoStage
from irkit.search.engine import Engine
from irkit.search.matching import extents, positions, windows
from tests.oracle.models import EVERY_MODEL

WORDS = [f"w{number}" for number in range(300)]
SKEW = [1 / rank**1.5 for rank in range(1, len(WORDS) + 1)]


@pytest.fixture(params=[1, 3], ids="{}-shards".format)
def index(request, index_of):
    rng = random.Random(0)

    def text(most):
        return " ".join(rng.choices(WORDS, SKEW, k=rng.randint(1, most)))

    documents = [{"id": f"d{number}", "title": text(4), "text": text(60)} for number in range(900)]
    return index_of(documents, shards=request.param)


def test_windows_counted_in_batches_have_the_counts_of_their_extents(index, monkeypatch):
    monkeypatch.setattr(positions, "_POSITIONS", 3000)
    monkeypatch.setattr(positions, "_POSITIONS_AT_ONCE", 500)
    monkeypatch.setattr(windows, "_DOCUMENTS_AT_ONCE", 300)
    rng, batch = random.Random(1), []
    for _ in range(60):
        words = rng.choices([*WORDS[:6] * 5, *WORDS[:90:3], "unseen"], k=rng.choice([2, 2, 3, 4]))
        for _ in range(rng.randint(1, 3)):
            batch.append(
                Window(rng.choice(["od", "uw"]), rng.choice([0, 1, 2, 8, None]), (*map(Term, words),))
            )
    for matcher in Engine(index).sharded.matchers:
        counted = dict(matcher.counts_of(batch))
        assert sum(len(each.docs) > 0 for each in counted.values()) > 20
        for window in batch:
            expected = extents.count(matcher.extents(window))
            assert [*map(list, counted[window])] == [*map(list, expected)], window


@pytest.mark.parametrize(
    "scoring",
    [
        *EVERY_MODEL,
        TwoStage(mu=5.0, field_weights={"title": 3.0}),
        Bm25(field_weights={"title": 3.0}),
    ],
    ids=lambda scoring: scoring.name,
)
def test_the_pruned_top_is_the_head_of_the_whole_ranking(index, scoring):
    engine = Engine(index)
    for query in [
        "#max(w0 w5 w20)",
        "#combine[passage8:4](w0 w3 #syn(#uw6(w1 w2) w9))",
        "#max(#weight[passage5:7](2 w0 1 #1(w1 w0) 1 w30))",
        "#combine[text](w0 w3 #wsyn(1 w2 2 w4))",
        "#combine(w0.(title) w3 #combine(w2 w40))",
        "#weight(2 w1.(title) 1 #wsyn(3 w0 1 w7) 0 w2)",
        "#weight(1 w4.(text) -1 w0)",
        "#combine(#filreq(w6 w1) #filrej(w3 w8) #max[title](w0 w2))",
    ]:
        tree = read_query(query, BindingRules(index.analyzer, index.fields))
        whole, top = (engine.rank([tree], scoring, depth)[0] for depth in (index.size, 7))
        assert len(whole.docs) > 100
        assert (list(top.docs), list(top.scores)) == (list(whole.docs[:7]), list(whole.scores[:7])), query
