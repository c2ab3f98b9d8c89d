"""The search stage: systems over the topics, streamed to run files."""

import contextlib
import logging
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from irkit.config.marks import derived_tag
from irkit.config.system import System
from irkit.experiments.display.progress import progress
from irkit.experiments.experiment import Experiment
from irkit.experiments.provenance import Recipe
from irkit.experiments.ranking.searcher import Batch, Searcher
from irkit.formats.runs import format_run
from irkit.index.reader import Index
from irkit.query.printer import to_text
from irkit.stages.expansion.settings import Expansion
from irkit.storage.atomic import atomic_write, write_text

OPERATOR = re.compile(r"(?<!\w)#\w+[(\[]")

log = logging.getLogger(__name__)


class _Lines(NamedTuple):
    """All of a batch that is written, and so all that a worker sends back."""

    files: list[Any]  # the bytes for the run, then for each table beside it
    topics: int
    unanswered: list[str]


def queries_path(run: Path) -> Path:
    return run.with_suffix(".queries.tsv")


def warn_of_operators(experiment: Experiment, queries: Iterable[str]) -> None:
    found = next(filter(None, map(OPERATOR.search, queries)), None)
    if found and not experiment.collection.structured:
        log.warning(
            "'%s' is searched for as plain words. For the query language, set collection.structured=true.",
            found[0],
        )


def run_systems(
    experiment: Experiment, systems: dict[str, System], *, extents: bool = False, reuse: bool = False
) -> None:
    """Write NAME.run for each system; with `reuse`, only where it is not up to date."""
    topics = experiment.topics
    warn_of_operators(experiment, topics.values())
    # Every mistake in a system or a topic surfaces before the first search.
    searchers = {name: experiment.searcher(system) for name, system in systems.items()}
    for searcher in searchers.values():
        searcher.check(topics)
    for name, system in systems.items():
        path, recipe = experiment.run_path(name), Recipe(experiment, {name: system}, {})
        if reuse and recipe.is_current(path):
            log.info("%s is up to date.", path)
            continue
        searches = [(searchers.pop(name), topics)]
        expands = system.resolved().expansion is not None
        recipe.record([path], write_searches(experiment, path, searches, queries=expands, extents=extents))


def with_true_feedback(experiment: Experiment, systems: dict[str, System], depth: int) -> dict[str, System]:
    """Give all the systems one set of judgments: those of the top results of the config's first system."""
    from irkit.evaluation.residual import feedback_judgments

    top = experiment.searcher(experiment.config.system(None)).search_batch(experiment.topics, depth)
    judged = feedback_judgments(top, experiment.qrels, depth, experiment.config.evaluate.relevance_level)
    lines = (
        f"{topic} 0 {doc} {grade}\n" for topic, grades in judged.items() for doc, grade in grades.items()
    )
    path = experiment.output / f"judged-top{depth}.qrels"
    write_text(path, "".join(lines))
    pseudo = experiment.config.rm3 or Expansion()
    expansion = structs.replace(pseudo, judgments=str(path), docs=None, sharpness=None, first_pass=None)
    return {name: structs.replace(system, expansion=expansion) for name, system in systems.items()}


def write_searches(
    experiment: Experiment,
    path: Path,
    searches: Iterable[tuple[Searcher, dict[str, str]]],
    *,
    queries: bool = False,
    extents: bool = False,
) -> list[Path]:
    """Write one run from searchers that share out the experiment's topics. Returns the files beside it."""
    size = len(experiment.topics)
    tables = [queries_path(path)] * queries + [path.with_suffix(".extents.tsv")] * extents
    unanswered: list[str] = []
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(atomic_write(each)) for each in (path, *tables)]
        bar = stack.enter_context(progress(desc=path.stem, total=size, unit=" topics"))
        for searcher, topics in searches:
            printer = partial(_lines, experiment.index, _tag(path.stem, searcher.system), queries, extents)
            for lines in searcher.summaries(topics, experiment.config.depth, printer):
                for file, data in zip(files, lines.files, strict=True):
                    file.write(data)
                unanswered += lines.unanswered
                bar.update(lines.topics)
    if unanswered:
        sample = ", ".join(unanswered[:10]) + (", ..." if len(unanswered) > 10 else "")
        log.warning(
            "%d of %d topics match no document and will score zero: %s", len(unanswered), size, sample
        )
    log.info("Wrote %s", path)
    return tables


def _tag(name: str, system: System) -> str:
    simulated = False
    if system.weights:
        from irkit.clicks.store import WeightStore

        with WeightStore(system.weights) as store:
            simulated = store.is_simulated
    judged = bool(system.expansion and system.expansion.judgments)
    return derived_tag(name, system.files_read(), simulated=simulated, judged=judged)


def _lines(index: Index, tag: str, queries: bool, extents: bool, batch: Batch) -> _Lines:
    run = batch.run
    tables = [_query_lines(batch)] * queries + [_extent_lines(index, batch)] * extents
    files = [np.frombuffer(format_run(run, tag), np.uint8), *("".join(lines).encode() for lines in tables)]
    return _Lines(
        files, len(run.topics), [run.topics[at] for at in np.flatnonzero(np.diff(run.offsets) == 0)]
    )


def _query_lines(batch: Batch) -> Iterator[str]:
    for topic, query in zip(batch.run.topics, batch.queries, strict=True):
        if query is not None:
            yield f"{topic}\t{to_text(query)}\n"


def extents_of(index: Index, batch: Batch) -> list[tuple[int, int]]:
    """Each result's first position and the one after its last. Without a scope it is the whole document."""
    if batch.extents is None:
        return [(0, end) for end in index.spans(index.find_documents(batch.run.docs)).tolist()]
    return list(zip(*(edges.tolist() for edges in batch.extents), strict=True))


def _extent_lines(index: Index, batch: Batch) -> Iterator[str]:
    run = batch.run
    for owner, doc, (begin, end) in zip(
        run.owners, run.docs.to_list(), extents_of(index, batch), strict=True
    ):
        yield f"{run.topics[owner]}\t{doc}\t{begin}\t{end}\n"
