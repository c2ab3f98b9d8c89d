"""Running and scoring many settings of a system, on threads or workers."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec
from msgspec import structs

from irkit.config.system import System
from irkit.evaluation.evaluator import Evaluator
from irkit.executor import Executor, Threads
from irkit.experiments.experiment import Experiment
from irkit.experiments.ranking.searcher import Searcher
from irkit.formats.runs import Run
from irkit.search.engine import Engine
from irkit.storage.arrays import Floats

FIRST_PASSES_KEPT = 64


def score_systems(
    experiment: Experiment, systems: list[System], topics: dict[str, str], depth: int, evaluator: Evaluator
) -> Iterator[Floats]:
    """Each system's terms of the evaluator's one measure. With too few systems to spread, topics are."""
    by_system: Executor
    by_topic: Executor
    by_system, by_topic = experiment.executor, Threads(1)
    if len(systems) < by_system.tasks:
        by_system, by_topic = by_topic, by_system
    deepest = max((system.expansion.docs or 0 for system in systems if system.expansion), default=0)
    task = _Scoring(
        experiment.engine, by_topic, experiment.collection.structured, topics, depth, deepest, evaluator
    )
    return by_system.map(
        task, systems, needs=sorted({path for each in systems for path in each.files_read()})
    )


@dataclass
class _Scoring:
    """All share the engine's decoded postings; systems that differ only in feedback share a first pass."""

    engine: Engine
    executor: Executor
    structured: bool
    topics: dict[str, str]
    depth: int
    first_pass_depth: int
    evaluator: Evaluator
    first_passes: dict[bytes, Run] = field(default_factory=dict)

    def __call__(self, system: System) -> Floats:
        shared = self._first_pass(system) if _shares_first_pass(system) and not self.structured else None
        return self.evaluator.score(self._run(system, self.depth, shared)).terms(self.evaluator.measures[0])

    def _first_pass(self, system: System) -> Run:
        key = msgspec.json.encode(plain := structs.replace(system, expansion=None))
        if (run := self.first_passes.get(key)) is None:
            if len(self.first_passes) >= FIRST_PASSES_KEPT:
                self.first_passes = {}
            run = self.first_passes[key] = self._run(plain, self.first_pass_depth)
        return run

    def _run(self, system: System, depth: int, first_pass: Run | None = None) -> Run:
        searcher = Searcher(
            self.engine, system, executor=self.executor, structured=self.structured, first_pass=first_pass
        )
        return searcher.search_batch(self.topics, depth)


def _shares_first_pass(system: System) -> bool:
    """Whether feedback from a given run gives exactly what the system's own search would."""
    expansion = system.expansion
    if expansion is None or expansion.gamma or expansion.first_pass or expansion.judgments:
        return False
    return not (system.is_language_model or system.neighbours or system.weights)
