"""Tests between pairs of runs. Each part is worked out when it is first asked for."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from irkit.evaluation import significance
from irkit.evaluation.evaluator import Scores
from irkit.storage.arrays import Flags, Floats

ALPHA = 0.05
TESTS = {
    "t": "paired t-test, Holm-corrected",
    "randomisation": "randomisation test, Holm-corrected",
    "wilcoxon": "Wilcoxon signed-rank test, Holm-corrected",
    "tukey": "randomised Tukey HSD",
    "none": "",
}


class Contrast(NamedTuple):
    """One run against a baseline on one measure. For `gm_*` the differences are of logarithms."""

    difference: float  # the mean over topics
    low: float  # the ends of its 95% bootstrap interval
    high: float
    p_t: float
    p_t_holm: float
    p_randomisation: float
    p_randomisation_holm: float
    wins: int
    ties: int
    losses: int
    significant: bool  # by the chosen test, corrected
    p: float  # of the chosen test, corrected

    def reversed(self) -> "Contrast":
        """The baseline against the run."""
        difference, low, high = (0 - value for value in (self.difference, self.high, self.low))
        return self._replace(difference=difference, low=low, high=high, wins=self.losses, losses=self.wins)


class PairedTests:
    """Every run against every baseline."""

    def __init__(self, scores: Mapping[str, Scores], baselines: Sequence[str], test: str) -> None:
        self._scores, self._baselines, self._test = scores, baselines, test
        self._measures = next(iter(scores.values())).measures
        # Two baselines are one pair, and one test to correct for.
        self.pairs = [
            (baseline, name)
            for number, baseline in enumerate(baselines)
            for name in scores
            if name not in baselines[: number + 1]
        ]

    def change(self, name: str, baseline: str, measure: str) -> int:
        """1 or -1 if the run is significantly above or below the baseline, and otherwise 0."""
        return self._changes.get((baseline, name, measure), 0) - self._changes.get(
            (name, baseline, measure), 0
        )

    @cached_property
    def contrasts(self) -> dict[str, dict[str, dict[str, Contrast]]]:
        """By baseline, run and measure."""
        found: dict[tuple[str, str], dict[str, Contrast]] = {}
        if self.pairs:
            columns = np.array(self._contrast_columns(), object).transpose(2, 1, 0).tolist()
            for (baseline, name), rows in zip(self.pairs, columns, strict=True):
                own = {each.name: Contrast(*row) for each, row in zip(self._measures, rows, strict=True)}
                found[baseline, name] = own
                found[name, baseline] = {measure: contrast.reversed() for measure, contrast in own.items()}
        return {
            baseline: {name: found[baseline, name] for name in self._scores if name != baseline}
            for baseline in self._baselines
        }

    def _contrast_columns(self) -> list[Any]:
        differences, (p_values, significant) = self._differences, self._chosen
        columns = [
            differences.mean(axis=0),
            *significance.bootstrap_intervals(differences).T,
            *(p for raw in (self._t, self._randomisation) for p in (raw, self._corrected(raw))),
            *((np.sign(differences) == sign).sum(axis=0) for sign in (1, 0, -1)),
            significant,
            p_values,
        ]
        return [column.reshape(-1, len(self.pairs)).tolist() for column in columns]

    @cached_property
    def _changes(self) -> dict[tuple[str, str, str], int]:
        if not self.pairs:
            return {}
        keys = [(*pair, measure.name) for measure in self._measures for pair in self.pairs]
        signs = np.where(self._chosen[1], np.sign(self._differences.mean(axis=0)), 0)
        return dict(zip(keys, signs.astype(int).tolist(), strict=True))

    @cached_property
    def _differences(self) -> Floats:
        """A row for each topic, and a column for each measure and pair."""
        differences = np.array(
            [
                self._scores[name].terms(measure) - self._scores[baseline].terms(measure)
                for measure in self._measures
                for baseline, name in self.pairs
            ]
        ).T
        differences[np.abs(differences) < significance.ROUNDING] = 0
        return differences

    @cached_property
    def _t(self) -> Floats:
        return significance.paired_t_test(self._differences)

    @cached_property
    def _randomisation(self) -> Floats:
        return significance.randomisation_test(self._differences)

    @cached_property
    def _chosen(self) -> tuple[Floats, Flags]:
        """The chosen test's corrected p-values, and which differences are significant."""
        if self._test == "wilcoxon":
            raw, signs = significance.wilcoxon_test(self._differences)
            p_values = self._corrected(raw)
            # The ranks can favour one run and the mean the other, and a mark on the mean would then mislead.
            return p_values, (p_values < ALPHA) & (signs == np.sign(self._differences.mean(axis=0)))
        if self._test == "tukey":
            p_values = self._tukey()
        else:
            p_values = self._corrected(self._t if self._test == "t" else self._randomisation)
        return p_values, p_values < ALPHA

    def _tukey(self) -> Floats:
        names = list(self._scores)
        rows, columns = ([names.index(pair[side]) for pair in self.pairs] for side in (0, 1))
        by_measure = (
            np.column_stack([scores.terms(measure) for scores in self._scores.values()])
            for measure in self._measures
        )
        return np.concatenate([significance.tukey_test(values)[rows, columns] for values in by_measure])

    def _corrected(self, p_values: Floats) -> Floats:
        """The tests that are corrected together are those of one measure."""
        return np.apply_along_axis(significance.holm, 1, p_values.reshape(-1, len(self.pairs))).ravel()
