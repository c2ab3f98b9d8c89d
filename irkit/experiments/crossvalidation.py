"""Choosing a grid's point on some topics, to run it on others."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct

from irkit.config.grids import Grid, Setting, TuneSettings, describe_point
from irkit.errors import ConfigError
from irkit.evaluation.evaluator import Evaluator
from irkit.evaluation.residual import seen_documents, unseen_qrels
from irkit.executor import Executor
from irkit.experiments.display.columns import aligned
from irkit.experiments.display.progress import progress
from irkit.formats.qrels import Qrels
from irkit.pipeline.batches import answers_to
from irkit.pipeline.chain import Chain
from irkit.pipeline.sharing import Plan, sharing_groups
from irkit.search.engine import Engine
from irkit.stages.expand import judgment_files
from irkit.storage.arrays import Floats

_RESULTS_PER_TASK = 1_000_000


class Fold(Struct):
    choice: dict[str, Setting]
    training: float  # the measure on the topics that made the choice
    held_out: float | None  # on this fold's own topics, when they were scored
    topics: list[str]


class Tuning(Struct):
    measure: str
    folds: list[Fold]
    best: dict[str, Setting]  # on all the training topics: for new topics, not for reporting
    grid: list[tuple[dict[str, Setting], float]]

    def searches(self, grid: Grid, topics: Mapping[str, Any]) -> Iterator[tuple[Chain, dict[str, Any]]]:
        """The chain for each share of the topics, which had no say in choosing it."""
        left = dict(topics)
        for fold in self.folds:
            yield grid.chain(fold.choice), {topic: left.pop(topic) for topic in fold.topics}
        if left:  # unjudged, so they had no say in any choice
            yield grid.chain(self.best), left

    def summary(self, name: str) -> str:
        rows = [["fold", "topics", "training", "held out", "choice"]]
        for number, fold in enumerate(self.folds, 1):
            figures = [f"{fold.training:.4f}", "-" if fold.held_out is None else f"{fold.held_out:.4f}"]
            rows.append([str(number), str(len(fold.topics)), *figures, describe_point(fold.choice)])
        return (
            f"Tuning {name} for {self.measure} over {len(self.grid)} settings\n{aligned(rows)}\n"
            f"Best on all training topics, for use on new ones: {describe_point(self.best)}"
        )


@dataclass
class Tuner:
    engine: Engine
    executor: Executor
    structured: bool
    depth: int
    relevance_level: int

    def choose(
        self,
        grid: Grid,
        settings: TuneSettings,
        topics: Mapping[str, Any],
        qrels: Qrels,
        test_topics: Sequence[str] | None = None,
    ) -> Tuning:
        """Cross-validate on the judged `topics`; or choose on them all, for `test_topics`."""
        points = grid.points
        chains = [grid.chain(point).pinned() for point in points]
        if given := {path for chain in chains for path in judgment_files(chain)}:
            qrels = unseen_qrels(qrels, seen_documents(given))
        evaluator = Evaluator(qrels, [settings.measure], relevance_level=self.relevance_level)
        judged, (measure,) = evaluator.topics, evaluator.measures
        if test_topics is None and settings.folds > len(judged):
            raise ConfigError(
                f"tune.folds is {settings.folds}, but only {len(judged)} topics are judged. Lower it."
            )
        values = self._values(chains, {topic: topics[topic] for topic in judged}, qrels, evaluator)

        def mean(terms: Floats) -> float:
            return float(np.exp(terms.mean()) if measure.is_geometric else terms.mean())

        best, folds = int(values.mean(axis=1).argmax()), []
        if test_topics is not None:
            folds.append(Fold(points[best], mean(values[best]), None, list(test_topics)))
        else:
            owners = np.random.default_rng(settings.seed).permutation(len(judged)) % settings.folds
            for own in (owners == fold for fold in range(settings.folds)):
                choice = int(values[:, ~own].mean(axis=1).argmax())
                figures = mean(values[choice, ~own]), mean(values[choice, own])
                folds.append(Fold(points[choice], *figures, [judged[at] for at in np.flatnonzero(own)]))
        return Tuning(measure.name, folds, points[best], list(zip(points, map(mean, values), strict=True)))

    def _values(
        self, chains: list[Chain], topics: dict[str, Any], qrels: Qrels, evaluator: Evaluator
    ) -> Floats:
        """Measure each chain on each topic. Chains that share work stay together, and split the topics."""
        (measure,), items = evaluator.measures, list(topics.items())
        depth, groups = min(self.depth, measure.cutoff or self.depth), sharing_groups(chains)
        to_keep_busy = 1 if self.executor.tasks == 1 else math.ceil(2 * self.executor.tasks / len(groups))
        count = min(len(items), max(to_keep_busy, math.ceil(len(items) * depth / _RESULTS_PER_TASK)))
        shares = [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]
        evaluators = [
            Evaluator(qrels, [measure.name], topics=dict(share), relevance_level=self.relevance_level)
            for share in shares
        ]
        task = _Trials(self.engine, self.structured, depth, chains, shares, evaluators)
        trials = list(itertools.product(groups, range(count)))
        needs = sorted({path for chain in chains for path in chain.inputs()})
        rows: list[list[Floats]] = [[] for _ in chains]
        with progress(total=len(chains) * len(items), desc="tuning", unit=" searches") as bar:
            for values in self.executor.map(task, trials, needs):
                for number, own in values.items():
                    rows[number].append(own)
                    bar.update(len(own))
        return np.array(list(map(np.concatenate, rows)))


@dataclass
class _Trials:
    """Measures a group of the chains on one share of the topics. It travels to each worker once."""

    engine: Engine
    structured: bool
    depth: int
    chains: list[Chain]
    shares: list[list[tuple[str, Any]]]
    evaluators: list[Evaluator]

    def __call__(self, trial: tuple[list[int], int]) -> dict[int, Floats]:
        group, share = trial
        plan = Plan(self.engine, [self.chains[number] for number in group], self.structured)
        evaluator = self.evaluators[share]
        return {
            group[answers.chain]: evaluator.score(answers.run, quiet=True).terms(evaluator.measures[0])
            for answers in answers_to(plan, self.shares[share], self.depth)
        }
