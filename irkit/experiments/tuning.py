"""Choosing parameters on some topics and running them on others."""

import logging
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct, structs

from irkit.config.grids import Grid, Setting, TuneSettings, describe_point
from irkit.config.sections import TUNED_SUFFIX
from irkit.datasets.collection import Collection
from irkit.errors import ConfigError
from irkit.evaluation.evaluator import Evaluator
from irkit.evaluation.judgments import by_topic
from irkit.experiments.comparing import seen_documents, unseen_qrels
from irkit.experiments.display.columns import aligned
from irkit.experiments.display.progress import progress
from irkit.experiments.display.sensitivity import plot_sensitivity
from irkit.experiments.experiment import Experiment
from irkit.experiments.provenance import Recipe
from irkit.experiments.ranking.searcher import Searcher
from irkit.experiments.searching import write_searches
from irkit.experiments.trials import score_systems
from irkit.formats.qrels import Qrels
from irkit.storage.arrays import Floats
from irkit.storage.atomic import write_text

log = logging.getLogger(__name__)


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


def tune_systems(experiment: Experiment, grids: dict[str, Grid], *, reuse: bool = False) -> list[str]:
    """Write NAME-tuned.run, and the choices and a plot in OUTPUT/tuning. Returns a summary of each."""
    settings = experiment.config.tune or TuneSettings()
    topics, qrels = _training_set(experiment, settings)
    level = experiment.config.evaluate.relevance_level
    for grid in grids.values():
        experiment.searcher(grid.system(grid.points[0])).check(topics | experiment.topics)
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
            tuning = _tune(experiment, grid, settings, topics, qrels)
            _write(experiment, grid, tuning, run, choices)
            plot_sensitivity(plot, name, tuning.measure, tuning.grid, [fold.choice for fold in tuning.folds])
            recipe.record([run], [choices, plot])
        summaries.append(_summary(name, tuning))
    return summaries


def _training_set(experiment: Experiment, settings: TuneSettings) -> tuple[dict[str, str], Qrels]:
    """The judged topics on which settings are scored."""
    topics = experiment.topics
    if (training := settings.training) is None:
        qrels = experiment.qrels
    else:
        own = experiment.config.collection
        if training.dataset:
            own = structs.replace(own, dataset=training.dataset, qrels=None)
        collection = Collection(
            structs.replace(own, topics=training.topics, qrels=training.qrels or own.qrels)
        )
        topics, qrels = collection.topics(), collection.qrels() or experiment.qrels
        if both := [topic for topic, text in topics.items() if experiment.topics.get(topic) == text]:
            raise ConfigError(
                f"tune.training shares {len(both)} topics with the collection, such as '{both[0]}', so the "
                "tuned run would not be held out. Use other topics, or remove 'training' to cross-validate."
            )
    Evaluator(qrels, topics=topics)  # says so if no topic is judged
    qrels = {topic: dict(grades) for topic, grades in by_topic(qrels, list(topics)).items()}
    return {topic: text for topic, text in topics.items() if topic in qrels}, qrels


def _tune(
    experiment: Experiment, grid: Grid, settings: TuneSettings, topics: dict[str, str], qrels: Qrels
) -> Tuning:
    points = grid.points
    systems = [grid.system(point) for point in points]
    if given := {each.expansion.judgments for each in systems if each.expansion and each.expansion.judgments}:
        qrels = unseen_qrels(qrels, seen_documents(given))
    evaluator = Evaluator(
        qrels, [settings.measure], relevance_level=experiment.config.evaluate.relevance_level
    )
    judged, (measure,) = evaluator.topics, evaluator.measures
    if not settings.training and settings.folds > len(judged):
        raise ConfigError(
            f"tune.folds is {settings.folds}, but only {len(judged)} topics are judged. Lower it."
        )
    depth = min(experiment.config.depth, measure.cutoff or experiment.config.depth)
    scores = score_systems(experiment, systems, {topic: topics[topic] for topic in judged}, depth, evaluator)
    values = np.array(list(progress(scores, total=len(systems), desc="tuning", unit=" settings")))

    def mean(terms: Floats) -> float:
        return float(np.exp(terms.mean()) if measure.is_geometric else terms.mean())

    best = int(values.mean(axis=1).argmax())
    if settings.training:
        folds = [Fold(points[best], mean(values[best]), None, list(experiment.topics))]
    else:
        folds = []
        owners = np.random.default_rng(settings.seed).permutation(len(judged)) % settings.folds
        for own in (owners == fold for fold in range(settings.folds)):
            choice = int(values[:, ~own].mean(axis=1).argmax())
            held_out = [judged[at] for at in np.flatnonzero(own)]
            folds.append(
                Fold(points[choice], mean(values[choice, ~own]), mean(values[choice, own]), held_out)
            )
    return Tuning(measure.name, folds, points[best], list(zip(points, map(mean, values), strict=True)))


def _write(experiment: Experiment, grid: Grid, tuning: Tuning, run: Path, choices: Path) -> None:
    def searches() -> Iterator[tuple[Searcher, dict[str, str]]]:
        left = dict(experiment.topics)
        for fold in tuning.folds:
            yield (
                experiment.searcher(grid.system(fold.choice)),
                {topic: left.pop(topic) for topic in fold.topics},
            )
        if left:  # unjudged, so they had no say in any choice
            yield experiment.searcher(grid.system(tuning.best)), left

    write_searches(experiment, run, searches())
    write_text(choices, msgspec.json.format(msgspec.json.encode(tuning)).decode() + "\n")


def _summary(name: str, tuning: Tuning) -> str:
    rows = [["fold", "topics", "training", "held out", "choice"]]
    for number, fold in enumerate(tuning.folds, 1):
        held_out = "-" if fold.held_out is None else f"{fold.held_out:.4f}"
        rows.append(
            [
                str(number),
                str(len(fold.topics)),
                f"{fold.training:.4f}",
                held_out,
                describe_point(fold.choice),
            ]
        )
    return (
        f"Tuning {name} for {tuning.measure} over {len(tuning.grid)} settings\n{aligned(rows)}\n"
        f"Best on all training topics, for use on new ones: {describe_point(tuning.best)}"
    )
