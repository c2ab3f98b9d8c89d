"""`irkit.tune`: cross-validated parameters, from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from irkit.config.grids import Grid, TuneSettings, usual_axes
from irkit.config.sections import EvaluateSettings
from irkit.config.system import System
from irkit.errors import ConfigError
from irkit.executor import Executor, Threads
from irkit.experiments.crossvalidation import Tuner, Tuning
from irkit.experiments.training import held_apart, judged_only
from irkit.formats.frames import QrelSource, TopicSource, as_qrels, as_topics
from irkit.formats.runs import Run
from irkit.index.reader import Index
from irkit.pipeline.batches import check_depth
from irkit.pipeline.chain import chain_of
from irkit.pipeline.searcher import Searcher
from irkit.pipeline.stage import Composable
from irkit.search.engine import Engine
from irkit.settings.python import checked


class Tuned:
    """What `tune` found. `run` is the one to report, and `system` the one to use on new topics."""

    def __init__(self, run: Run, grid: Grid, tuning: Tuning) -> None:
        self.run, self.system, self._tuning = run, grid.chain(tuning.best), tuning
        self.best, self.folds, self.grid = tuning.best, tuning.folds, tuning.grid

    def __repr__(self) -> str:
        return self._tuning.summary(" >> ".join(stage.name for stage in self.system.stages))


def tune(
    index: Index | Path | str,
    system: Composable,
    topics: TopicSource,
    qrels: QrelSource,
    grid: Mapping[str, Any] | None = None,
    *,
    training: tuple[TopicSource, QrelSource] | None = None,
    depth: int = 1000,
    relevance_level: int = 1,
    structured: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    **settings: Any,
) -> Tuned:
    """Search each fold of the topics with the grid's point that does best on the others.

    `grid` gives each parameter's values, and is by default the model's usual one. With `training` topics and
    judgments, one point is chosen on those. `settings` are `measure`, `folds` and `seed`, as in a config.
    """
    check_depth(depth)
    base = system.checked() if isinstance(system, System) else System(pipeline=chain_of(system))
    tuning_settings = checked({**settings, "grids": {"grid": grid or {}}}, TuneSettings, "tune")
    if not (axes := tuning_settings.grids["grid"] or usual_axes(base)):
        raise ConfigError("This system has no usual grid. Give one, such as {'weight': [0.1, 0.2]}.")
    whole = Grid.of(base, axes)
    whole.samples()
    level = checked({"relevance_level": relevance_level}, EvaluateSettings, "tune").relevance_level
    test, judgments = as_topics(topics), as_qrels(qrels)
    if training is None:
        learnt_from = judged_only(test, judgments)
    elif isinstance(training, tuple | list) and len(training) == 2:
        learnt_from = held_apart(as_topics(training[0]), as_qrels(training[1]), test, judgments)
    else:
        raise ConfigError("Give training as a pair: (topics, qrels).")
    engine, workers = (
        Engine(index if isinstance(index, Index) else Index(index)),
        executor or Threads(threads),
    )
    tuner = Tuner(engine, workers, structured, depth, level)
    tuning = tuner.choose(whole, tuning_settings, *learnt_from, list(test) if training else None)
    runs = [
        Searcher(engine, chain, executor=workers, structured=structured).search_batch(share, depth)
        for chain, share in tuning.searches(whole, test)
    ]
    return Tuned(Run.concatenate(runs), whole, tuning)
