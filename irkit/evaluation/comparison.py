"""Several runs on the same topics, and how each differs from a baseline."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from irkit.errors import ConfigError, suggestion
from irkit.evaluation import significance
from irkit.evaluation.evaluator import Evaluator, RunSource, Scores
from irkit.evaluation.measures import DEFAULT_MEASURES, Measure
from irkit.formats.frames import Naming, column_names, make_frame

if TYPE_CHECKING:
    from pandas import DataFrame

TESTS = ("t", "randomisation")
ALPHA = 0.05


class Contrast(NamedTuple):
    """One run against the baseline on one measure. For `gm_*` the differences are of logarithms."""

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


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The scores of named runs on the same topics, and their tests against a baseline."""

    scores: dict[str, Scores]
    evaluator: Evaluator
    baseline: str | None
    test: str
    contrasts: dict[str, dict[str, Contrast]]  # by run, then measure; empty without a baseline
    notes: dict[str, str]

    @property
    def topics(self) -> list[str]:
        return self.evaluator.topics

    @property
    def measures(self) -> list[Measure]:
        return self.evaluator.measures

    @property
    def means(self) -> dict[str, dict[str, float]]:
        return {name: scores.means for name, scores in self.scores.items()}

    def table(self, format: str = "terminal", *, per_topic: bool = False) -> str:
        """As `irkit evaluate --format` prints it."""
        from irkit.evaluation.tables import render

        return render(self, format, per_topic=per_topic)

    def to_frame(self, names: Naming = "pyterrier", *, per_topic: bool = False) -> "DataFrame":
        """A row of means for each run, or with `per_topic` a row for each run, topic and measure."""
        header = ["name", column_names(names).topic, "measure", "value"]
        if not per_topic:
            rows = [(name, *means.values()) for name, means in self.means.items()]
            return self._frame(["name", *(measure.name for measure in self.measures)], rows)
        rows = [
            (name, topic, *measured)
            for name, scores in self.scores.items()
            for topic, values in scores.by_topic.items()
            for measured in values.items()
        ]
        return self._frame(header, rows)

    def contrasts_frame(self) -> "DataFrame":
        """A row for each run and measure that was tested against the baseline."""
        rows = [
            (name, measure, *contrast)
            for name, contrasts in self.contrasts.items()
            for measure, contrast in contrasts.items()
        ]
        return self._frame(["name", "measure", *Contrast._fields], rows)

    def __eq__(self, other: object) -> bool:
        return self._content() == other._content() if isinstance(other, Comparison) else NotImplemented

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        from irkit.evaluation.markup import terminal
        from irkit.evaluation.table_contents import means_table

        return terminal(means_table(self)).rstrip()

    def _repr_html_(self) -> str:
        from irkit.evaluation.tables import notebook_html

        return notebook_html(self)

    def _content(self) -> tuple[object, ...]:
        """The contrasts are left out, since they follow from the rest."""
        scope = self.evaluator.relevance_level, self.evaluator.depth
        return self.scores, scope, self.baseline, self.test, self.notes

    def _frame(self, header: list[str], rows: list[tuple[Any, ...]]) -> "DataFrame":
        """Each row starts with a run's name. A run's footnote follows it here as into every table."""
        columns = {name: [row[at] for row in rows] for at, name in enumerate(header)}
        if self.notes:
            columns["note"] = [self.notes.get(name, "") for name in columns["name"]]
        return make_frame(columns)


def evaluate(
    runs: Mapping[str, RunSource],
    qrels: Mapping[str, Mapping[str, int]],
    measures: Iterable[str] = DEFAULT_MEASURES,
    *,
    topics: Iterable[str] | None = None,
    relevance_level: int = 1,
    depth: int | None = None,
    baseline: str | None = None,
    test: str = "t",
    notes: Mapping[str, str] | None = None,
) -> Comparison:
    """Score named runs (files, `Run`s or dictionaries), and test each against `baseline` if one is named.

    Means are over the judged topics, or over those of them in `topics`; one that a run lacks scores 0.
    `notes` gives runs a footnote in every table.
    """
    if not runs:
        raise ConfigError("There is no run to evaluate.")
    if baseline is not None and baseline not in runs:
        raise ConfigError(f"The baseline {baseline!r} is not one of the runs. {suggestion(baseline, runs)}")
    if test not in TESTS:
        raise ConfigError(f"Unknown significance test {test!r}. {suggestion(test, TESTS)}")
    evaluator = Evaluator(qrels, measures, topics=topics, relevance_level=relevance_level, depth=depth)
    scores = {name: evaluator.score(run, name) for name, run in runs.items()}
    contrasts = _contrasts(scores, baseline, test) if baseline is not None and len(scores) > 1 else {}
    noted = {name: notes[name] for name in runs if notes and name in notes}
    return Comparison(scores, evaluator, baseline, test, contrasts, noted)


def _contrasts(scores: dict[str, Scores], baseline: str, test: str) -> dict[str, dict[str, Contrast]]:
    base = scores[baseline]
    others = [name for name in scores if name != baseline]
    pairs = [(name, measure) for measure in base.measures for name in others]
    differences = np.column_stack(
        [scores[name].terms(measure) - base.terms(measure) for name, measure in pairs]
    )
    differences[np.abs(differences) < significance.ROUNDING] = 0
    raw = {
        "t": significance.paired_t_test(differences),
        "randomisation": significance.randomisation_test(differences),
    }
    # The tests that are corrected together are those of one measure.
    corrected = {
        name: np.apply_along_axis(significance.holm, 1, p.reshape(-1, len(others))).ravel()
        for name, p in raw.items()
    }
    columns = [
        differences.mean(axis=0),
        *significance.bootstrap_intervals(differences).T,
        *(p[name] for name in TESTS for p in (raw, corrected)),
        *((np.sign(differences) == sign).sum(axis=0) for sign in (1, 0, -1)),
        corrected[test] < ALPHA,
    ]
    contrasts: dict[str, dict[str, Contrast]] = {name: {} for name in others}
    for number, (name, measure) in enumerate(pairs):
        contrasts[name][measure.name] = Contrast(*(column[number].item() for column in columns))
    return contrasts
