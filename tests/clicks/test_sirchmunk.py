"""The published design, row by row."""

import math

import numpy as np
import pytest
from pytest import approx

from irkit.clicks.operation import seed
from irkit.clicks.settings import FeedbackSettings, SirchmunkSettings
from irkit.clicks.sirchmunk.pairs import Pairs
from irkit.clicks.store import WeightStore
from irkit.errors import ConfigError
from tests.clicks.site import browsed_pages, counted_pages, live_weights, make_index, page, searcher, top

DOCS = [f"d{number}" for number in range(10)]
WORKED = {"d0": 150} | dict.fromkeys(DOCS[1:], 50)  # 600 clicks in 5,000 impressions: a baseline of 0.12


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    documents = [(doc, "knee hip sneaker") for doc in DOCS] + [("other", "elbow")]
    analyzer = {"synonyms": {"trainer": "sneaker"}}
    return make_index(tmp_path_factory.mktemp("plain") / "index", documents, analyzer=analyzer)


@pytest.fixture
def weights_after(teach, plain, store):
    def weights_after(pages, **settings):
        settings = SirchmunkSettings(**{"smoothing": 1.0, "labels": False} | settings)
        teach(pages, over=plain, learner="sirchmunk", sirchmunk=settings)
        return live_weights(store)

    return weights_after


def test_the_worked_example(weights_after):
    assert weights_after(counted_pages("knee", DOCS, 500, WORKED))["knee", "d0"] == approx(1.0054)


def test_smoothing_averages_the_change(weights_after):
    days = [each for day in range(2) for each in counted_pages("knee", DOCS, 500, WORKED, day)]
    first = 0.3 * 0.0054
    assert weights_after(days, smoothing=0.3)["knee", "d0"] == approx(
        (1 + first) * (1 + 0.3 * 0.0054 + 0.7 * first)
    )


def test_a_pair_needs_twenty_observations_and_confidence_grows_with_them(weights_after):
    pages = counted_pages("knee", DOCS, 20, {"d0": 10})
    assert weights_after(pages[:19]) == {}
    assert weights_after(pages)["knee", "d0"] == approx(1 + (0.5 - 0.05) * 0.2 * 0.03)


def test_older_days_weigh_less_and_leave_the_window(weights_after):
    weights = weights_after(
        counted_pages("knee", DOCS, 10, {"d0": 10}) + counted_pages("knee", DOCS, 10, {"d1": 10}, 3)
    )
    assert weights["knee", "d0"] == approx(1 + (4 / 11 - 0.1) * 0.2 * 0.03)
    assert weights["knee", "d1"] == approx(1 + (7 / 11 - 0.1) * 0.2 * 0.03)
    assert ("hip", "d0") not in weights_after(
        [each for day in (4, 11) for each in counted_pages("hip", DOCS, 15, {"d0": 9}, day)]
    )


def test_the_window_is_a_setting(weights_after):
    days = [each for day in (0, 9) for each in counted_pages("knee", DOCS, 10, {"d0": 5}, day)]
    assert weights_after(days, window=10)["knee", "d0"] == approx(1 + (0.5 - 0.05) * 0.2 * 0.03)


@pytest.mark.parametrize(
    ("dwell", "reformulated", "positive"),
    [
        (6, True, True),
        (4, False, True),
        (4, True, False),
        (1.5, False, False),
        (None, False, True),
        (None, True, False),
    ],
)
def test_which_clicks_are_positive(weights_after, dwell, reformulated, positive):
    pages = counted_pages("knee", DOCS, 50, {"d0": 50}, dwell=dwell, reformulated=reformulated)
    weights = weights_after(pages + counted_pages("knee", DOCS, 50, {"d1": 50}))
    assert weights["knee", "d0"] == approx(1 + (0.5 - 0.1 if positive else -0.05) * 0.03)


def test_a_quick_change_of_query_in_a_session_is_a_reformulation(weights_after):
    pages = counted_pages("knee", DOCS, 50, {"d1": 50})
    for session in range(50):
        pages += [
            page("knee", DOCS, ["d0"], dwell=3, session=session),
            page("elbow", [], second=8, session=session),
        ]
    assert weights_after(pages)["knee", "d0"] < 1


def test_baselines_are_kept_by_query_length_and_popularity(weights_after):
    pages = counted_pages("knee", DOCS, 500, dict.fromkeys(DOCS, 250))
    pages += counted_pages("hip", DOCS, 50, dict.fromkeys(DOCS, 5))
    pages += counted_pages("sneaker knee", DOCS, 500, dict.fromkeys(DOCS, 10))
    assert all(weight == approx(1) for weight in weights_after(pages).values())


def test_only_matched_terms_get_weights_and_synonyms_share_them(weights_after, plain, store):
    weights = weights_after(counted_pages("trainers elbow", DOCS, 500, WORKED))
    assert {term for term, _ in weights} == {"sneaker"}
    assert top(plain, "sneakers", store)[0] == "d0"


def test_bounds_hold_and_a_bounded_pair_decays_once_its_evidence_is_gone():
    settings, keys, pairs = SirchmunkSettings(smoothing=1.0), np.arange(3), Pairs()
    for _ in range(4):
        pairs = pairs.updated(keys, np.array([0.5, -0.5, 0.1]), settings)
    assert pairs.weights.tolist() == approx([3, 0.3, 1.1**4])
    for _ in range(2):
        pairs = pairs.updated(keys[:0], np.empty(0), settings)
    assert pairs.weights.tolist() == approx([1 + 2 * 0.81, 1 - 0.7 * 0.81, 1.1**4])


def test_a_documents_total_gain_is_capped_and_winners_can_be_damped():
    keys, deltas = np.arange(9) << 32, np.array([2.0] * 8 + [-0.5])
    capped = Pairs().updated(keys, deltas, SirchmunkSettings(smoothing=1.0))
    assert capped.weights.tolist() == approx([1 + 10 / 8] * 8 + [0.5])
    damping = SirchmunkSettings(smoothing=1.0, damp_winners=True)
    halfway = Pairs().updated(keys[:5], np.ones(5), damping)
    assert halfway.updated(keys[:1], np.array([0.1]), damping).weights[0] == approx(2 * 1.05)


def test_the_ratio_grows_weekly_to_its_cap(weights_after, store):
    ratios = []
    for day in (0, 6, 7, 14, 21, 28):
        weights_after([page("knee", DOCS, day=day)])
        with WeightStore(store) as opened:
            ratios.append(opened.weights(opened.live).ratio)
    assert ratios == approx([0.1, 0.1, 0.2, 0.3, 0.4, 0.4])


def test_learning_a_day_in_parts_makes_one_update(weights_after):
    pages = counted_pages("knee", DOCS, 500, WORKED)
    weights_after(pages[::2])
    assert weights_after(pages[1::2])["knee", "d0"] == approx(1.0054)


def test_seeds_fade_over_two_weeks(weights_after, plain, store, tmp_path):
    (seeds := tmp_path / "seeds.csv").write_text("term,doc,weight\nknees,d3,3\n", encoding="utf-8")
    seed(plain, store, seeds, FeedbackSettings(learner="sirchmunk"))
    assert top(plain, "knee", store)[0] == "d3"
    faded = [weights_after([page("elbow", [], day=day)]).get(("knee", "d3"), 1) for day in (0, 7, 14)]
    assert faded == approx([3, 2, 1])


def test_static_and_final_scores(tmp_path, teach, store):
    documents = [
        {"id": "a", "title": "knee", "text": "knee pain", "views": "99", "date": "2026-01-31"},
        {"id": "b", "title": "hip", "text": "knee", "views": "0", "date": "2026-03-02"},
        {"id": "c", "title": "elbow", "text": "running"},
    ]
    index = make_index(tmp_path / "index", documents, ("title", "text", "views", "date"), numeric=("views",))

    def scores(store=None, **system):
        return {
            result.id: result.score for result in searcher(index, store, **system).search("knee pain running")
        }

    knee, rare = math.log(4 / 3) + 1, math.log(4 / 2) + 1
    static = {"a": (3 + 1) * knee + rare, "b": 0.4 * knee, "c": 0.4 * rare}
    assert scores(model="sirchmunk") == approx(static)
    assert scores(model="sirchmunk", field_weights={"title": 2.0})["a"] == approx(3 * knee + rare)
    assert scores(model="sirchmunk", half_life=30.0) == approx(static | {"a": static["a"] / 2})
    assert scores(model="sirchmunk", signals={"views": 0.1})["a"] == approx(
        static["a"] * (1 + 0.1 * math.log(100))
    )
    with pytest.raises(ConfigError, match=r"index\.numeric"):
        scores(model="sirchmunk", signals={"title": 1.0})

    pages = counted_pages("knee", ["a", "b"], 100, {"b": 100})
    teach(pages, over=index, learner="sirchmunk", sirchmunk=SirchmunkSettings(labels=False))
    up, down = 1 + 0.3 * 0.5 * 0.03, 1 - 0.3 * 0.5 * 0.03
    final = {"a": static["a"] + 0.1 * (down + 1), "b": 0.4 * (knee + 0.1 * up), "c": 0.4 * (rare + 0.1)}
    assert scores(store, model="sirchmunk") == approx(final, abs=1e-9)
    other = scores(model="dirichlet")
    expected = {"a": other["a"] + 0.1 * (down - 1), "b": other["b"] + 0.1 * (up - 1), "c": other["c"]}
    assert scores(store, model="dirichlet") == approx(expected, abs=1e-9)


def test_apple_comes_to_mean_the_fruit(tmp_path, teach, store):
    fruit = {"f1": "apple fruit orchard", "f2": "apple fruit pie"}
    phones = {"p1": "apple phone screen", "p2": "apple phone battery"}
    index = make_index(tmp_path / "index", list((fruit | phones).items()))
    shown = top(index, "apple", model="sirchmunk")
    assert set(shown[:2]) == phones.keys()
    teach(
        [each for day in range(7) for each in browsed_pages("apple", shown, fruit, 100, day)],
        over=index,
        learner="sirchmunk",
    )
    weights = live_weights(store)
    assert all(weights["fruit", doc] > 1 for doc in fruit)
    assert all(weights["phone", doc] < 1 for doc in phones)
    assert set(top(index, "apple", store, model="sirchmunk")[:2]) == fruit.keys()


def test_clicks_on_running_knee_pain_lift_the_article_for_knee_pain_causes(tmp_path, teach, store):
    texts = ["when running downhill", "after running shoes wear", "in older people", "while running fast"]
    index = make_index(tmp_path / "index", [(f"d{n}", f"knee pain {text}") for n, text in enumerate(texts)])
    shown = top(index, "running knee pain", model="sirchmunk")
    assert top(index, "knee pain causes", model="sirchmunk")[-1] == "d0"
    week = [each for day in range(7) for each in browsed_pages("running knee pain", shown, {"d0"}, 100, day)]
    teach(week, over=index, learner="sirchmunk")
    assert top(index, "knee pain causes", store, model="sirchmunk")[0] == "d0"
