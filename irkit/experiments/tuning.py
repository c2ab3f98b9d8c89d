"""`irkit tune`: the held-out run of each grid, with its choices and a plot."""

import logging
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from irkit.config.grids import Grid, TuneSettings
from irkit.config.sections import TUNED_SUFFIX
from irkit.datasets.collection import Collection
from irkit.experiments.crossvalidation import Tuner, Tuning
from irkit.experiments.display.sensitivity import plot_sensitivity
from irkit.experiments.experiment import Experiment
from irkit.experiments.provenance import Recipe
from irkit.experiments.searching import write_searches
from irkit.experiments.training import held_apart, judged_only
from irkit.formats.qrels import Qrels
from irkit.storage.atomic import write_text

log = logging.getLogger(__name__)


def tune_systems(experiment: Experiment, grids: dict[str, Grid], *, reuse: bool = False) -> list[str]:
    """Write NAME-tuned.run, and the choices and a plot in OUTPUT/tuning. Returns a summary of each."""
    config, settings = experiment.config, experiment.config.tune or TuneSettings()
    topics, qrels = training_set(experiment, settings)
    level = config.evaluate.relevance_level
    for grid in grids.values():
        experiment.plan([grid.chain(grid.points[0])]).check([*topics.items(), *experiment.topics.items()])
    tuner = Tuner(
        experiment.engine, experiment.executor, experiment.collection.structured, config.depth, level
    )
    summaries = []
    for name, grid in grids.items():
        run = experiment.run_path(name + TUNED_SUFFIX)
        choices, plot = (experiment.output / "tuning" / (name + kind) for kind in (".json", ".png"))
        own = structs.replace(settings, grids={name: {key: tuple(axis) for key, axis in grid.axes.items()}})
        recipe = Recipe(experiment, {name: grid.base}, {"training": [topics, qrels, level]}, tune=own)
        if reuse and recipe.is_current(run):
            log.info("%s is up to date.", run)
            tuning = msgspec.json.decode(choices.read_bytes(), type=Tuning)
        else:
            tuning = tuner.choose(
                grid, settings, topics, qrels, list(experiment.topics) if settings.training else None
            )
            _write(experiment, grid, tuning, run, choices)
            plot_sensitivity(plot, name, tuning.measure, tuning.grid, [fold.choice for fold in tuning.folds])
            recipe.record([run], [choices, plot])
        summaries.append(tuning.summary(name))
    return summaries


def training_set(experiment: Experiment, settings: TuneSettings) -> tuple[dict[str, Any], Qrels]:
    """The judged topics on which settings are scored."""
    if (training := settings.training) is None:
        return judged_only(experiment.topics, experiment.qrels)
    own = experiment.config.collection
    if training.dataset:
        own = structs.replace(own, dataset=training.dataset, qrels=None)
    collection = Collection(structs.replace(own, topics=training.topics, qrels=training.qrels or own.qrels))
    qrels = collection.qrels() or experiment.qrels
    return held_apart(collection.topics(), qrels, experiment.topics, experiment.judgments or {})


def _write(experiment: Experiment, grid: Grid, tuning: Tuning, run: Path, choices: Path) -> None:
    shares = tuning.searches(grid, experiment.topics)
    write_searches(experiment, [run], [(experiment.plan([chain]), topics) for chain, topics in shares])
    write_text(choices, msgspec.json.format(msgspec.json.encode(tuning)).decode() + "\n")
