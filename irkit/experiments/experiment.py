"""What a config refers to, opened when it is first needed. Evaluation never needs the engine, or Numba."""

import contextlib
import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irkit.config.sections import Config
from irkit.config.system import System
from irkit.datasets.collection import Collection
from irkit.errors import ConfigError, CorruptionError, InputError, StorageError
from irkit.executor import Executor, Threads, interruptible
from irkit.experiments.display.progress import progress
from irkit.formats.qrels import Qrels
from irkit.index.settings import IndexSettings

if TYPE_CHECKING:
    from irkit.experiments.ranking.searcher import Searcher
    from irkit.index.reader import Index
    from irkit.search.engine import Engine

log = logging.getLogger(__name__)


@contextlib.contextmanager
def open_executor(config: Config) -> Iterator[Executor]:
    """The one place that decides where work runs."""
    if (settings := config.cluster) is None:
        with interruptible():
            yield Threads(config.threads)
        return
    from irkit.distributed.cluster import Cluster

    with Cluster(workers=settings.workers, address=settings.address, threads=config.threads or 1) as cluster:
        yield cluster


class Experiment(contextlib.ExitStack):
    """Use it in a `with` block, whose end stops any workers that it started."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.output = Path(config.output)
        self.collection = Collection(config.collection)

    @cached_property
    def executor(self) -> Executor:
        return self.enter_context(open_executor(self.config))

    @cached_property
    def topics(self) -> dict[str, str]:
        return self.collection.topics()

    @cached_property
    def judgments(self) -> Qrels | None:
        return self.collection.qrels()

    @property
    def qrels(self) -> Qrels:
        if self.judgments is None:
            raise ConfigError(
                "The collection has no relevance judgments. Set collection.qrels to a file of them."
            )
        return self.judgments

    @cached_property
    def index(self) -> "Index":
        from irkit.index.reader import Index

        index = Index(self.config.index.path)
        if reason := self.staleness():
            raise StorageError(
                f"The index at {index.path} is stale: {reason}. Rebuild it with irkit build-index."
            )
        return index

    @cached_property
    def engine(self) -> "Engine":
        """Shared by all searchers, with the postings that it has decoded."""
        from irkit.search.engine import Engine

        return Engine(self.index)

    def searcher(self, system: System, **options: Any) -> "Searcher":
        from irkit.experiments.ranking.searcher import Searcher

        options.setdefault("structured", self.collection.structured)
        return Searcher(self.engine, system, executor=self.executor, **options)

    def run_path(self, name: str) -> Path:
        return self.output / f"{name}.run"

    def staleness(self) -> str | None:
        from irkit.index.manifest import MANIFEST
        from irkit.index.sources import schema_of, staleness

        folder, collection = Path(self.config.index.path), self.config.collection
        if not (collection.documents or collection.dataset) and (folder / MANIFEST).exists():
            # Built elsewhere, as by `irkit indri`: its own settings hold, unless the config asks for others.
            asks = schema_of(self.config.index) != schema_of(IndexSettings())
            return staleness(folder, None, self.config.index) if asks else None
        try:
            return staleness(folder, self.collection.documents(), self.config.index)
        except (InputError, ConfigError) as error:
            if not (folder / MANIFEST).exists():
                raise
            log.warning("Using the index as it is, since its documents cannot be checked. %s", error)
            return staleness(folder, None, self.config.index)

    def build_index(self, *, append: bool = False) -> None:
        from irkit.index.build import build_index

        settings, source = self.config.index, self.collection.documents()
        self._check_output_is_apart()
        with progress(desc="indexing", unit=" documents", unit_scale=True) as bar:
            self.index = build_index(
                source, settings.path, settings, executor=self.executor, append=append, progress=bar.update
            )
        vars(self).pop("engine", None)
        totals = self.index.statistics
        log.info("%s: %s documents, %s terms", settings.path, f"{totals.documents:,}", f"{totals.terms:,}")

    def _check_output_is_apart(self) -> None:
        named = self.config.collection.documents or []
        for folder in [named] if isinstance(named, str) else named:
            if self.output.resolve().is_relative_to(Path(folder).resolve()):
                raise ConfigError(
                    f"The output folder {self.output} is inside the documents' folder {folder}, so runs "
                    "would be indexed. Move `output`, or name the documents by a glob such as '**/*.md'."
                )

    def update_index(self) -> None:
        """Build the index if it is missing, stale or cannot be opened."""
        from irkit.index.reader import Index

        if not (reason := self.staleness()):
            try:
                self.index = Index(self.config.index.path)
                return
            except CorruptionError:
                reason = "it is damaged"
        log.info("Building the index: %s.", reason)
        self.build_index()
