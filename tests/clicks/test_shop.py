"""Evidence stays with what it was about, and a live site can limit what the learner does."""

import pytest
from pytest import approx

import irkit
from irkit.errors import ConfigError
from tests.clicks.catalogue import PRODUCTS, everyday_visits, of_kind, visits
from tests.clicks.site import make_index, page, searcher, top, write_log

EARBUDS, FAVOURITE = "wireless earbuds", "wireless-earbuds/acme"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return make_index(tmp_path_factory.mktemp("shop") / "index", list(PRODUCTS.items()))


@pytest.fixture(params=["alone", "with a ranking function"])
def others(request, index):
    return [] if request.param == "alone" else everyday_visits(index)


@pytest.fixture
def liked(index, teach, store):
    """A store that has put the last of five equal products first."""
    teach(visits(index, EARBUDS, {FAVOURITE}, 200) + everyday_visits(index))
    assert top(index, EARBUDS)[4] == top(index, EARBUDS, store)[0] == FAVOURITE
    return store


@pytest.mark.parametrize(
    ("logged", "asked", "kind"),
    [
        ("iphone 15 pro max case", "iphone 14 pro max case", None),
        ("iphone 15 pro max case", "case for iphone pro max 14", "iphone 14 pro max case"),
        ("iphone 15 pro max case", "iphone 15 pro case", None),
        ("华为mate 60 pro手机壳", "华为mate 50 pro手机壳", None),
        ("red running shoes for men", "men running shoes blue", "blue running shoes for men"),
        ("usb c to hdmi adapter", "hdmi to usb c adapter", None),
        ("milk chocolate bar", "chocolate milk bar", None),
    ],
)
def test_evidence_does_not_cross_to_another_variant_or_direction(
    index, teach, store, others, logged, asked, kind
):
    teach(visits(index, logged, of_kind(logged), 60) + others)
    assert set(top(index, logged, store, 5, dependence="sequential")) == of_kind(logged)
    for dependence in ("none", "sequential"):
        if set(top(index, asked, None, 5, dependence=dependence)) == of_kind(kind or asked):
            assert set(top(index, asked, store, 5, dependence=dependence)) == of_kind(kind or asked)
        else:
            assert dependence == "none"


@pytest.mark.parametrize(("pages", "days"), [(1, 1), (20, 1), (3, 5)])
def test_one_visitor_cannot_overturn_a_clear_best_match(index, teach, store, others, pages, days):
    shown = top(index, query := "acme iphone 15 pro case")
    clicks = [
        page(query, shown, [shown[2]], day, 100 * n, session="one")
        for day in range(days)
        for n in range(pages)
    ]
    assert teach(clicks + others).counts["pages learnt"] == len(clicks + others)
    assert top(index, query, store)[0] == shown[0] == "iphone-15-pro-case/acme"


def test_many_visitors_can(index, teach, store, others):
    shown = top(index, query := "acme iphone 15 pro case")
    teach(visits(index, query, {shown[2]}, 100) + others)
    assert top(index, query, store)[0] == shown[2]


def test_evidence_survives_a_small_edit_but_not_a_rewrite(liked, teach, tmp_path):
    edited = make_index(tmp_path / "edited", list((PRODUCTS | {FAVOURITE: f"acme {EARBUDS} sale"}).items()))
    assert top(edited, EARBUDS, liked)[0] == FAVOURITE
    rewritten = make_index(tmp_path / "new", list((PRODUCTS | {FAVOURITE: "acme cat litter"}).items()))
    assert FAVOURITE not in top(rewritten, EARBUDS, liked, 5)
    teach(visits(rewritten, "oak lamp", of_kind("oak lamp"), 20, day=1), over=rewritten)
    assert FAVOURITE not in top(rewritten, EARBUDS, liked, 5)


def test_another_sites_index_is_ranked_as_if_there_were_no_weights(liked, tmp_path):
    texts = [f"chapter {number} wireless {'radio ' * (number % 7)}" for number in range(len(PRODUCTS))]
    other = make_index(tmp_path / "other", list(zip(PRODUCTS, texts, strict=True)))
    assert searcher(other, liked).search(EARBUDS) == searcher(other).search(EARBUDS)


def test_a_new_stop_list_parts_the_wordings_that_the_old_one_joined(index, teach, store, tmp_path):
    wanted = "vitamin-d-capsules/acme"
    teach([page("vitamin a", top(index, "vitamin a")), *visits(index, "vitamin", {wanted}, 100)])
    unstopped = make_index(tmp_path / "all", list(PRODUCTS.items()), analyzer={"stopwords": []})
    for _ in range(2):
        assert top(unstopped, "vitamin", store)[0] == wanted
        assert set(top(unstopped, "vitamin a", store, 5)) == of_kind("vitamin a capsules")
        teach([page("oak lamp", [], day=1)], over=unstopped)


def test_an_index_of_vectors_learns_evidence_without_a_ranking_function(index, teach, store, tmp_path):
    records = ({"id": doc, "vector": dict.fromkeys(text.split(), 3)} for doc, text in PRODUCTS.items())
    vectors = irkit.build_index(write_log(tmp_path / "vectors.jsonl", records), tmp_path / "vectors")
    teach(visits(index, EARBUDS, {FAVOURITE}, 200) + everyday_visits(index), over=vectors, check=False)
    assert top(vectors, EARBUDS, store, model="impact")[0] == FAVOURITE


def test_explain_prints_no_query_that_few_sessions_asked(index, teach, store):
    rare = "wireless earbuds for aunt margery"
    teach(visits(index, EARBUDS, {FAVOURITE}, 50) + visits(index, rare, {FAVOURITE}, 2))
    text = "\n".join(searcher(index, store).explain(rare, FAVOURITE).children[1].lines())
    assert "a rare query" in text and "margery" not in text


def test_exploration_keeps_the_first_result_and_one_order_in_a_session(index, liked):
    exploring, query = searcher(index, liked, explore=True), "acme iphone 15 pro case"
    seen = set()
    for number in range(60):
        session = f"s{number}"
        whole = exploring.search(query, 40, session=session)
        assert whole[0].id == "iphone-15-pro-case/acme"
        assert [
            hit for at in (0, 10, 20, 30) for hit in exploring.search(query, offset=at, session=session)
        ] == whole
        hit = whole[number % 40]
        assert exploring.explain(query, hit.id, session=session).score == approx(hit.score, abs=1e-9)
        seen.add(tuple(hit.id for hit in whole[:10]))
    assert len(seen) > 20
    hit = exploring.search(query)[7]
    assert exploring.explain(query, hit.id).score == approx(hit.score, abs=1e-9)


def test_strength_scales_every_change(index, liked):
    static, half, full = (
        searcher(index, liked, strength=strength).explain(EARBUDS, FAVOURITE).score
        for strength in (0, 0.5, 1)
    )
    assert static < half == approx((static + full) / 2)
    assert searcher(index, liked, strength=0).search(EARBUDS) == searcher(index).search(EARBUDS)


def test_a_roll_out_grows_by_whole_sessions(index, liked):
    def served(share):
        found = searcher(index, liked, rollout=share)
        return {
            number for number in range(200) if found.search(EARBUDS, session=str(number))[0].id == FAVOURITE
        }

    assert not served(0) and served(0.2) < served(0.5) and len(served(0.5)) == approx(100, abs=25)


def test_pins_come_first_and_blocks_never(index, liked, caplog):
    pins = ["oak-lamp/bolt", "withdrawn", "wireless-earbuds/dune"]
    found = searcher(index, liked, pin={"Wireless earbud": pins}, block={"*": [FAVOURITE]}, explore=True)
    assert "withdrawn" in caplog.text
    results = found.search(EARBUDS, 1000, session="a")
    assert [hit.id for hit in results[:2]] == pins[::2] and FAVOURITE not in [hit.id for hit in results]
    assert found.search(EARBUDS, 3, session="a") == results[:3]
    for hit in results[:4]:
        assert found.explain(EARBUDS, hit.id, session="a").score == approx(hit.score)
    assert found.explain(EARBUDS, FAVOURITE).score is None
    assert "oak-lamp/bolt" not in [hit.id for hit in found.search("red shoes")]


def test_neither_a_pin_nor_the_ranking_function_gets_round_a_filter(liked, tmp_path):
    priced = [
        {"id": doc, "text": text, "price": "5" if "dune" in doc else "50"} for doc, text in PRODUCTS.items()
    ]
    index = make_index(tmp_path / "priced", priced, ["text", "price"], numeric=("price",))
    results = searcher(index, liked, pin={EARBUDS: ["oak-lamp/bolt"]}).search(EARBUDS, 100, filter="price<10")
    assert results and all("dune" in hit.id for hit in results)


def test_serving_keys_need_weights(index):
    with pytest.raises(ConfigError, match="rollout has no effect"):
        irkit.Searcher(index, irkit.System(rollout=0))
