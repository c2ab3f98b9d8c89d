"""Measuring many chains on each judged topic."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from irkit.evaluation.evaluator import Evaluator
from irkit.evaluation.residual import seen_documents, unseen_qrels
from irkit.experiments.display.progress import progress
from irkit.experiments.fitting import Trainer
from irkit.experiments.folds import Folds
from irkit.pipeline.batches import answers_to
from irkit.pipeline.chain import Chain
from irkit.pipeline.sharing import Plan, sharing_groups
from irkit.search.engine import Engine
from irkit.stages.expand import judgment_files
from irkit.storage.arrays import Floats

_RESULTS_PER_TASK = 1_000_000


class Measurer:
    def __init__(self, trainer: Trainer, chains: list[Chain], measure: str, depth: int, level: int) -> None:
        """Documents that these chains are given as true feedback do not count."""
        self._trainer, self._qrels, self._depth, self._level = trainer, trainer.qrels, depth, level
        if given := {path for chain in chains for path in judgment_files(chain)}:
            self._qrels = unseen_qrels(trainer.qrels, seen_documents(given))
        evaluator = Evaluator(self._qrels, [measure], relevance_level=level)
        self.topics, (self.measure,) = evaluator.topics, evaluator.measures

    def mean(self, terms: Floats) -> float:
        return float(np.exp(terms.mean()) if self.measure.is_geometric else terms.mean())

    def values(self, chains: list[Chain], topics: list[str], folds: Folds) -> Floats:
        """A row for each chain. Its models are cross-validated by `folds`, and see no other topics."""
        others = self._trainer.topics.keys() - {topic for fold in folds for topic in fold}
        return self._values([self._trainer.trained(c, without=others, folds=folds) for c in chains], topics)

    def _values(self, chains: list[Chain], topics: list[str]) -> Floats:
        """Measure each chain on each topic. Chains that share work stay together, and split the topics."""
        measure, qrels, executor = self.measure, self._qrels, self._trainer.executor
        items = [(topic, self._trainer.topics[topic]) for topic in topics]
        depth, groups = min(self._depth, measure.cutoff or self._depth), sharing_groups(chains)
        to_keep_busy = 1 if executor.tasks == 1 else math.ceil(2 * executor.tasks / len(groups))
        count = min(len(items), max(to_keep_busy, math.ceil(len(items) * depth / _RESULTS_PER_TASK)))
        shares = [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]
        evaluators = [
            Evaluator(qrels, [measure.name], topics=dict(share), relevance_level=self._level)
            for share in shares
        ]
        Plan(self._trainer.engine, chains, self._trainer.structured).prepare(executor)
        task = _Trials(self._trainer.engine, self._trainer.structured, depth, chains, shares, evaluators)
        trials = list(itertools.product(groups, range(count)))
        needs = sorted({path for chain in chains for path in chain.inputs()})
        rows: list[list[Floats]] = [[] for _ in chains]
        with progress(total=len(chains) * len(items), desc="tuning", unit=" searches") as bar:
            for values in executor.map(task, trials, needs):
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
