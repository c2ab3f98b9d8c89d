import pytest

from irkit.clicks.learning import BURST, FAST, IMPLAUSIBLE, LEARNT, SHORT, UNKNOWN
from irkit.clicks.screening import BROKEN, STRAY
from irkit.clicks.settings import FilterSettings
from tests.clicks.site import browsed_pages, counted_pages, live_weights, page, top

KNEE = "running knee pain"


@pytest.fixture
def shown(index):
    return top(index, KNEE)


@pytest.mark.parametrize(
    ("count", "gap", "clicked", "verdict"),
    [
        (20, 1, slice(9, 10), FAST),
        (210, 100, slice(0), FAST),
        (30, 100, slice(9, 10), IMPLAUSIBLE),
        (3, 100, slice(10), IMPLAUSIBLE),
        (5, 100, slice(5, 10), IMPLAUSIBLE),
        (8, 100, slice(2), None),
    ],
    ids=["hurried", "tireless", "repeating", "sweeping", "scattering", "a keen person"],
)
def test_robot_sessions_are_dropped_whole(teach, shown, count, gap, clicked, verdict):
    people = browsed_pages(KNEE, shown, set(shown[:2]), 300)
    counts = teach(
        people + [page(KNEE, shown, shown[clicked], second=gap * n, session="r") for n in range(count)]
    ).counts
    assert {name: counts[name] for name in (FAST, IMPLAUSIBLE) if counts[name]} == (
        {verdict: count} if verdict else {}
    )
    assert counts[LEARNT] == 300 + (0 if verdict else count)


def test_short_clicks_are_dropped(teach, shown):
    assert teach(counted_pages(KNEE, shown, 30, {shown[0]: 12}, dwell=1.9)).counts[SHORT] == 12


@pytest.mark.parametrize("learner", ["debiased", "sirchmunk"])
def test_a_burst_is_dropped_but_a_rush_on_a_good_result_is_not(teach, shown, learner, index, store):
    teach(
        [each for day in range(3) for each in browsed_pages(KNEE, shown, {shown[0]}, 100, day)],
        learner=learner,
    )
    assert teach(browsed_pages(KNEE, shown, {shown[0]}, 2000, 3)).counts[BURST] == 0
    assert teach(counted_pages(KNEE, shown, 300, {shown[6]: 300}, 4)).counts[BURST] == 300
    assert all(weight < 1.001 for (_, doc), weight in live_weights(store).items() if doc == shown[6])


def test_a_wrong_clock_does_not_age_everything_away(teach, shown, index, store):
    assert (
        teach([*browsed_pages(KNEE, shown, {shown[4]}, 200), page(KNEE, shown, day=9000)]).counts[STRAY] == 1
    )
    assert teach([page(KNEE, shown, day=9001)]).counts[STRAY] == 1
    assert top(index, KNEE, store)[0] == shown[4]
    assert teach(browsed_pages(KNEE, shown, {shown[4]}, 50, day=90)).counts[STRAY] == 0


@pytest.mark.parametrize("learner", ["debiased", "sirchmunk"])
def test_unknown_documents_are_counted(teach, learner, caplog):
    assert teach(counted_pages(KNEE, ["x", "y"], 30, {"y": 20}), learner=learner).counts[UNKNOWN] == 2
    assert "'x'" in caplog.text


@pytest.mark.parametrize("learner", ["debiased", "sirchmunk"])
@pytest.mark.parametrize(
    ("ahead", "every"), [(28, 200), (5, 25), (365, 4)], ids=["one page", "a few", "a server"]
)
def test_a_clock_that_is_ahead_changes_nothing(teach, shown, store, tmp_path, learner, ahead, every):
    right, mixed = browsed_pages(KNEE, shown, {shown[4]}, 200), []
    for number, each in enumerate(right):
        mixed += [each] if number % every else [each, page(KNEE, shown, day=ahead, second=number)]
    for _ in range(2):
        assert teach(mixed, learner=learner).counts[STRAY] == 200 // every
    teach(right, into=tmp_path / "clean", learner=learner)
    assert live_weights(store) == live_weights(tmp_path / "clean")


def test_a_log_that_goes_on_after_a_pause_is_believed(teach, shown):
    days = [each for day in (*range(30), 40) for each in browsed_pages(KNEE, shown, {shown[4]}, 20, day)]
    assert teach(days).counts[LEARNT] == 620


@pytest.mark.parametrize("learner", ["debiased", "sirchmunk"])
@pytest.mark.parametrize(
    "broken", [{"clicks": {}}, {"clicks": {"d008": 90}, "dwell": 0}], ids=["no clicks", "no timer"]
)
def test_a_day_of_broken_tracking_changes_nothing(teach, shown, store, learner, broken, caplog):
    teach(browsed_pages(KNEE, shown, {shown[1]}, 200), learner=learner)
    before, pages = live_weights(store), counted_pages(KNEE, shown, 200, day=1, **broken)
    assert (teach(pages).counts[BROKEN], live_weights(store)) == (200, before)
    assert "2026-03-02" in caplog.text
    assert teach(pages, filters=FilterSettings(broken_tracking=0)).counts[LEARNT] == 200


def test_an_outage_across_midnight_is_dropped(teach, shown):
    clicks = [[] if 200 <= number < 360 or number % 2 else shown[:1] for number in range(600)]
    pages = [
        page(f"knee {number % 15}", shown, each, second=300 * number) for number, each in enumerate(clicks)
    ]
    assert teach(pages).counts[BROKEN] == 161
