import itertools

import numpy as np
import pytest
from scipy import stats

from irkit.errors import ConfigError
from irkit.evaluation import significance
from irkit.evaluation.changes import Change, largest_changes
from irkit.evaluation.comparison import evaluate
from irkit.evaluation.significance import (
    bootstrap_intervals,
    holm,
    paired_t_test,
    randomisation_test,
    tukey_test,
    wilcoxon_test,
)

DIFFERENCES = np.random.default_rng(1).normal([0, 0.2, -0.4], 1, (60, 3))


def run_with_ranks(*ranks):
    """Each topic has the document `hit` at the given rank."""
    return {
        str(topic): {f"x{n}": 1 for n in range(rank - 1)} | {"hit": 0} for topic, rank in enumerate(ranks)
    }


def compared(ranks, **options):
    runs = {name: run_with_ranks(*each) for name, each in ranks.items()}
    return evaluate(runs, {topic: {"hit": 1} for topic in runs["base"]}, ["RR", "P@1"], **options)


def test_t_test_against_scipy():
    assert paired_t_test(DIFFERENCES) == pytest.approx(stats.ttest_1samp(DIFFERENCES, 0).pvalue)


def test_no_difference_and_one_topic_are_no_evidence():
    for test in paired_t_test, randomisation_test:
        assert test(np.zeros((30, 1))) == 1
        assert test(np.ones((1, 1))) == 1
        assert test(np.ones((30, 1))) < 0.001


def test_randomisation_is_exact_on_few_topics_despite_rounding():
    tenths = [1, 2, -3, 3, 1, 0, 7, -1]
    sums = [abs(np.dot(signs, tenths)) for signs in itertools.product([1, -1], repeat=len(tenths))]
    assert randomisation_test(np.array(tenths)[:, None] / 10) == np.mean(np.array(sums) >= sum(tenths))


def test_sampled_randomisation_is_seeded_and_near_the_t_test_on_normal_data():
    assert randomisation_test(DIFFERENCES) == pytest.approx(paired_t_test(DIFFERENCES), abs=0.02)
    assert randomisation_test(DIFFERENCES)[1] == randomisation_test(DIFFERENCES[:, 1:2])


def test_bootstrap_against_scipy():
    values = DIFFERENCES[:, 0] ** 2
    expected = stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    assert tuple(bootstrap_intervals(values[:, None])[0]) == pytest.approx(expected, abs=0.02)


def test_holm_steps_down_and_never_reorders():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005])) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_contrasts_are_corrected_within_each_measure():
    ranks = {"good": [1, 1, 1, 1, 2, 4], "base": [2, 2, 4, 2, 2, 2], "same": [2, 2, 4, 2, 2, 2]}
    contrasts = compared(ranks, baseline="base").contrasts
    good, same = contrasts["good"]["RR"], contrasts["same"]["RR"]
    assert list(contrasts) == ["good", "same"]
    assert (good.wins, good.ties, good.losses) == (4, 1, 1)
    assert good.low < good.difference == pytest.approx(2 / 6)
    assert good.p_t == pytest.approx(
        stats.ttest_rel(1 / np.array(ranks["good"]), 1 / np.array(ranks["base"])).pvalue
    )
    assert (good.p_t_holm, good.p_randomisation_holm) == (2 * good.p_t, 2 * good.p_randomisation)
    assert (same.p_t_holm, same.ties, same.low, same.high, same.significant) == (1, 6, 0, 0, False)


@pytest.mark.parametrize("test, significant", [("t", True), ("randomisation", False)])
def test_the_chosen_test_decides(test, significant):
    comparison = compared({"base": [4, 5, 4, 5], "new": [1, 1, 1, 1]}, baseline="base", test=test)
    assert comparison.contrasts["new"]["RR"].significant is significant


def test_an_unknown_baseline_gets_a_suggestion():
    with pytest.raises(ConfigError, match="Did you mean 'base'"):
        compared({"base": [1]}, baseline="bass")


def test_topics_most_helped_and_hurt():
    comparison = compared({"base": [2, 4, 1, 1, 5], "new": [1, 1, 2, 1, 4]})
    helped, hurt = largest_changes(comparison, "new", "base", count=2)
    assert helped == [Change("1", 0.25, 1), Change("0", 0.5, 1)]
    assert hurt == [Change("2", 1, 0.5)]


def test_the_first_run_is_the_baseline_unless_testing_is_off():
    ranks = {"base": [4, 5, 4, 5], "new": [1, 1, 1, 1]}
    assert compared(ranks).baseline == "base" and compared(ranks).contrasts["new"]["RR"].significant
    off = compared(ranks, test="none")
    assert off.baseline is None and off.contrasts == {} and "Significantly" not in off.table()


def test_marks_need_no_resampling(monkeypatch):
    monkeypatch.delattr(significance, "bootstrap_intervals")
    monkeypatch.delattr(significance, "randomisation_test")
    assert "1.0000 +" in compared({"base": [4, 5, 4, 5], "new": [1, 1, 1, 1]}).table()


THREE = {"base": [4, 5, 4, 5, 4, 5], "mid": [2, 2, 2, 3, 2, 2], "top": [1, 1, 1, 1, 1, 1]}


def test_several_baselines_are_corrected_as_one_family():
    comparison = compared(THREE, baseline=["base", "top"])
    against = comparison.contrasts_by_baseline
    mid, up, down = against["top"]["mid"]["RR"], against["base"]["top"]["RR"], against["top"]["base"]["RR"]
    assert up.p_t_holm == down.p_t_holm == 3 * up.p_t
    assert (down.difference, down.low, down.wins) == (-up.difference, -up.high, up.losses)
    assert mid.losses == 6
    assert comparison.table().splitlines()[3].split()[:3] == ["mid", "0.4722", "+a-b"]


def test_all_pairs_name_the_runs_that_are_beaten():
    lines = compared(THREE, all_pairs=True).table().splitlines()
    assert [line.split()[:4] for line in lines[3:5]] == [
        ["(b)", "mid", "0.4722", "a"],
        ["(c)", "top", "1.0000", "ab"],
    ]


def test_wilcoxon_on_darwins_maize():
    """The example of SciPy's manual, with the exact p-value."""
    heights = np.array([6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75], float)
    p_values, signs = wilcoxon_test(np.column_stack([heights, -heights, 0 * heights]))
    assert p_values == pytest.approx([0.041259765625, 0.041259765625, 1])
    assert signs.tolist() == [1, -1, 0]


def test_wilcoxon_does_not_mark_a_mean_that_its_ranks_contradict():
    comparison = compared({"base": [10] * 30 + [1], "new": [9] * 30 + [50]}, test="wilcoxon")
    contrast = comparison.contrasts["new"]["RR"]
    assert contrast.p < 0.001 and contrast.difference < 0 and not contrast.significant


def test_tukey_against_every_permutation_by_scipy():
    values = np.random.default_rng(3).normal([0, 0.7, 2], 1, (5, 3)).round(1)
    widest = stats.permutation_test(
        values.T,
        lambda *runs, axis: np.ptp(np.mean(runs, axis=axis), axis=0),
        permutation_type="samples",
        n_resamples=np.inf,
    ).null_distribution
    means = values.mean(axis=0)
    expected = (widest >= np.abs(means[:, None] - means)[..., None] - 1e-9).mean(axis=-1)
    assert tukey_test(values) == pytest.approx(expected, abs=0.015)
    assert compared(THREE, test="tukey").contrasts["top"]["RR"].significant


@pytest.mark.parametrize("changed", [4, 300, 1500])
def test_the_normal_limit_for_light_topics_agrees_with_resampling_them_all(monkeypatch, changed):
    values = np.zeros((1500, 2))
    values[:changed, 1] = np.random.default_rng(4).standard_t(3, changed) + 2 / np.sqrt(changed)

    def results():
        low, high = bootstrap_intervals(values[:, 1:])[0]
        return [randomisation_test(values[:, 1:])[0], tukey_test(values)[0, 1]], np.array([low, high])

    p_values, interval = results()
    monkeypatch.setattr(significance, "MOST_RESAMPLED", 1000)
    assert results()[0] == pytest.approx(p_values, abs=0.02)
    assert results()[1] == pytest.approx(interval, abs=np.ptp(interval) / 20)
