"""The recipe of each kind of run that a config makes. Making a run and checking one use the same."""

from pathlib import Path
from typing import Any

from msgspec import structs

from irkit.clicks.simulation.settings import SimulationSettings
from irkit.config.grids import Grid, TuneSettings
from irkit.config.marks import learnt_run_name
from irkit.config.system import Expansion, System
from irkit.datasets.collection import Collection
from irkit.experiments.experiment import Experiment
from irkit.experiments.provenance import Recipe
from irkit.experiments.training import held_apart, judged_only
from irkit.formats.qrels import Qrels


def search_recipe(experiment: Experiment, name: str, system: System, judged_top: int | None = None) -> Recipe:
    """With `judged_top`, the system's feedback comes from the collection's judgments."""
    judgments = experiment.qrels if judged_top else None
    return Recipe(experiment, {name: system}, judgments=judgments, judged_top=judged_top)


def with_judgments(experiment: Experiment, system: System, judgments: Path) -> System:
    """The system with true feedback from this file, by the method of the config's `rm3`."""
    pseudo = experiment.config.rm3 or Expansion()
    true = pseudo.replace(judgments=judgments, docs=None, sharpness=None, first_pass=None)
    return system.replace(expansion=true)


def tuning_recipe(experiment: Experiment, name: str, grid: Grid) -> Recipe:
    settings = experiment.config.tune or TuneSettings()
    own = structs.replace(settings, grids={name: {key: tuple(axis) for key, axis in grid.axes.items()}})
    judgments = training_set(experiment, settings)
    return Recipe(
        experiment, {name: grid.base}, "tune", variations=grid.samples(), judgments=judgments, tune=own
    )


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


def simulation_recipe(experiment: Experiment) -> Recipe:
    config, settings = experiment.config, experiment.config.simulation or SimulationSettings()
    names = [settings.system or next(iter(config.systems)), *(settings.interleave or ())]
    names += [config.feedback.system] if config.feedback and config.feedback.system else []
    systems = {name: config.systems[name] for name in names}
    sections: dict[str, Any] = {"simulation": settings, "feedback": config.feedback}
    return Recipe(experiment, systems, "simulate-feedback", judgments=experiment.qrels, **sections)


def learnt_runs(experiment: Experiment) -> list[Path]:
    settings = experiment.config.simulation or SimulationSettings()
    system = settings.system or next(iter(experiment.config.systems))
    return [experiment.run_path(learnt_run_name(system, learner)) for learner in settings.learners]
