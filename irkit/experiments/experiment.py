"""What a config refers to, opened when it is first needed. Evaluation never needs the engine, or Numba."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irkit.config.sections import Config
from irkit.datasets.collection import Collection
from irkit.errors import ConfigError
from irkit.executor import Executor, Threads, interruptible
from irkit.experiments import indexing
from irkit.formats.qrels import Qrels
from irkit.pipeline.chain import Chain
from irkit.pipeline.stage import Composable

if TYPE_CHECKING:
    from irkit.index.reader import Index
    from irkit.pipeline.searcher import Searcher
    from irkit.pipeline.sharing import Plan
    from irkit.search.engine import Engine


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

    def __init__(self, config: Config, author: Path | None = None) -> None:
        """`author` is the config's file, unless its documents were overridden."""
        super().__init__()
        self.config = config
        self.author = author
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
        return indexing.open_index(self.config)

    @cached_property
    def engine(self) -> "Engine":
        """Shared by all searchers, with the postings that it has decoded."""
        from irkit.search.engine import Engine

        return Engine(self.index)

    def searcher(self, system: Composable, **options: Any) -> "Searcher":
        from irkit.pipeline.searcher import Searcher

        options.setdefault("structured", self.collection.structured)
        return Searcher(self.engine, system, executor=self.executor, **options)

    def plan(self, chains: Sequence[Chain]) -> "Plan":
        from irkit.pipeline.sharing import Plan

        return Plan(self.engine, chains, self.collection.structured)

    def run_path(self, name: str) -> Path:
        return self.output / f"{name}.run"

    def staleness(self) -> str | None:
        return indexing.staleness(self.config)

    def build_index(self, *, append: bool = False, force: bool = False) -> None:
        self.index = indexing.build_index(
            self.config, self.executor, append=append, force=force, author=self.author
        )
        vars(self).pop("engine", None)

    def update_index(self) -> None:
        self.index = indexing.update_index(self.config, self.executor, author=self.author)
