import math
import random
from datetime import date, timedelta

import pytest

import irkit
from irkit import Searcher, System, stage

NEWEST = date(2026, 3, 1)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    chance = random.Random(0)
    pages = {
        f"p{number}": {
            "text": " ".join(chance.choices(["red", "fox", "den", "hill"], k=chance.randint(1, 30))),
            "date": str(NEWEST - timedelta(number and chance.randrange(2000))),
            "views": int(chance.paretovariate(0.3)) % 10**6,
        }
        for number in range(600)
    }
    documents = [{"id": name, **page} for name, page in pages.items()]
    path = tmp_path_factory.mktemp("shop")
    return pages, irkit.build_index(documents, path, fields=["text", "date", "views"], numeric=["views"])


def boosted(score, page, model):
    age = (NEWEST - date.fromisoformat(page["date"])).days
    factor = (1 + 0.3 * math.log1p(page["views"])) * 0.5 ** (age / 90)
    if model == "dirichlet":
        return score + math.log(factor)
    return score * factor if score >= 0 else score / factor


@pytest.mark.parametrize("model", ["bm25", "dirichlet", "indri-okapi"])
@pytest.mark.parametrize("depth", [1, 10])
def test_any_match_can_rise_under_any_model(shop, model, depth):
    pages, index = shop
    static = Searcher(index, System(model=model)).search("red fox", 1000)
    expected = sorted(
        ((boosted(each.score, pages[each.id], model), each.id) for each in static), reverse=True
    )
    searcher = Searcher(index, System(model=model, half_life=90, signals={"views": 0.3}))
    found = searcher.search("red fox", depth)
    assert [each.id for each in found] == [name for _, name in expected[:depth]]
    assert [each.score for each in found] == pytest.approx([score for score, _ in expected[:depth]])
    assert searcher.explain("red fox", found[0].id).score == pytest.approx(found[0].score)


def test_with_a_depth_only_the_top_is_reordered(shop):
    before = [each.id for each in Searcher(shop[1]).search("den", 30)]
    after = [
        each.id
        for each in Searcher(shop[1], System() >> stage("boost", half_life=9, depth=10)).search("den", 30)
    ]
    assert after[10:] == before[10:] and after != before and sorted(after) == sorted(before)


def test_a_missing_field_is_named(shop):
    with pytest.raises(irkit.IrkitError, match="number field 'likes'"):
        Searcher(shop[1], System(signals={"likes": 1}))
