"""The `feedback` commands: what a config says about its store, and what they do to it."""

from pathlib import Path
from typing import TYPE_CHECKING

from irkit.clicks import operation
from irkit.clicks.circular import marked_lines
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.judgments import click_judgments
from irkit.clicks.protocols import StaticRanker
from irkit.clicks.regression import RegressionSet
from irkit.clicks.settings import FeedbackSettings
from irkit.clicks.stage import stores_of, without_weights
from irkit.clicks.step import static_ranker
from irkit.clicks.store import WeightStore
from irkit.config.sections import Config
from irkit.errors import ConfigError
from irkit.experiments.experiment import Experiment
from irkit.storage.outputs import claim, write_output

if TYPE_CHECKING:
    from irkit.pipeline.searcher import Searcher

_EXPORT = "file of click judgments"


def settings_of(config: Config) -> FeedbackSettings:
    return config.feedback or FeedbackSettings()


def store_path(config: Config) -> Path:
    """`feedback.store`; or else the one store that the systems use; or else one in the output folder."""
    if named := settings_of(config).store:
        return Path(named)
    used = {store for system in config.systems.values() for store in stores_of(system.chain())}
    if len(used) > 1:
        raise ConfigError(
            "The systems use several weight stores. Set feedback.store to the one that you mean."
        )
    return Path(used.pop()) if used else Path(config.output, "weights.db")


def build_missing_index(experiment: Experiment) -> None:
    """A stale one is only reported: a nightly job must not replace the index that a site is serving."""
    if not Path(experiment.config.index.path).exists():
        experiment.build_index()


def static_searcher(experiment: Experiment, name: str | None) -> "Searcher":
    """A system without its weights, taking plain text as a site's users type it."""
    system = without_weights(experiment.config.system(name).chain())
    return experiment.searcher(system, structured=False)


def static_base(experiment: Experiment) -> StaticRanker:
    """The static part of `feedback.system`, or of the first system to use the store, or of the first."""
    config = experiment.config
    store = store_path(config).resolve()
    users = (
        name for name, each in config.systems.items() if store in map(Path.resolve, stores_of(each.chain()))
    )
    return static_ranker(static_searcher(experiment, settings_of(config).system or next(users, None)))


def regression_set(experiment: Experiment) -> RegressionSet | None:
    settings = settings_of(experiment.config)
    if settings.regression is None:
        return None
    return operation.regression_set(experiment.index, static_base(experiment), settings)


def accept(experiment: Experiment, number: int | None) -> int:
    """Make a version live, and its results for the regression set those that later updates are held to."""
    regression = regression_set(experiment)
    with WeightStore(store_path(experiment.config), write=True) as opened:
        number = opened.head if number is None else number
        opened.make_live(number)
        if regression:
            regression.record(opened, opened.weights(number))
        return number


def export_judgments(store: Path, folder: Path) -> tuple[int, int]:
    """Write topics.tsv and qrels.txt. Returns how many lines each has."""
    with WeightStore(store) as opened:
        if not isinstance(weights := opened.weights(opened.live), QueryWeights):
            raise ConfigError(
                "Only debiased weights judge documents, and the live version has none. Learn the logs into "
                "another store: irkit feedback learn CONFIG LOG... feedback.learner=debiased "
                "feedback.store=PATH"
            )
        topics, qrels = click_judgments(weights)
        lines = marked_lines(qrels, opened, opened.live)
    if not topics:
        raise ConfigError(
            "No query that three sessions asked has a clearly relevant result yet. Learn more pages first."
        )
    claim([folder / "topics.tsv", folder / "qrels.txt"], kind=_EXPORT)
    write_output(
        folder / "topics.tsv", "".join(f"{topic}\t{text}\n" for topic, text in topics.items()), _EXPORT
    )
    write_output(folder / "qrels.txt", "".join(lines), _EXPORT)
    return len(topics), len(lines)
