"""Cuts topics into batches, and runs each batch on a thread or a Dask worker."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from irkit.errors import ConfigError
from irkit.executor import Executor, Threads
from irkit.pipeline.history import Histories, query_histories
from irkit.pipeline.query import Query
from irkit.pipeline.results import run_of
from irkit.pipeline.sharing import Plan
from irkit.pipeline.stage import MAX_DEPTH
from irkit.runs.run import Run
from irkit.search.hits import Hits

WHOLE_NUMBERS = int, np.integer
_RESULTS_PER_TASK = 200_000
_PLAIN_PER_TASK, _HEAVY_PER_TASK = 1024, 64
_LARGEST_SCALE = 8

Summary = TypeVar("Summary")

log = logging.getLogger(__name__)


class Answers(NamedTuple):
    """One chain's results for some consecutive topics."""

    chain: int  # its number in the plan
    run: Run
    queries: list[Query]  # as they were finally searched
    rankings: Sequence[Hits]
    histories: Callable[[], Histories]  # to be called before the next chain's turn


def check_depth(depth: int) -> None:
    if not isinstance(depth, WHOLE_NUMBERS) or not 1 <= depth <= MAX_DEPTH:
        raise ConfigError(f"The depth must be a whole number from 1 to {MAX_DEPTH:,}, not {depth!r}.")


def answers_to(plan: Plan, topics: Sequence[tuple[str, Any]], depth: int) -> Iterator[Answers]:
    """Run every chain on one batch of topics, in this thread."""
    batch = plan.batch(topics)
    ids = [query.id for query in batch.given]
    for number, end in plan.in_turn(batch, depth):
        rankings = end.rank(batch, depth)
        run = run_of(plan.engine.index, ids, rankings, plan.marks[number])
        yield Answers(number, run, end.queries(batch), rankings, partial(query_histories, end, batch))


def summaries(
    plan: Plan,
    topics: Mapping[str, Any],
    depth: int,
    summarise: Callable[[Answers], Summary],
    executor: Executor,
) -> Iterator[list[Summary]]:
    """Run the plan on all topics, and yield for each batch a summary of each chain's answers.

    Batches come in order. `summarise` runs in the thread or worker, so only its result is sent back.
    """
    check_depth(depth)
    plan.prepare(executor)
    executor = Threads(1) if plan.is_sequential else executor
    items = list(topics.items())
    size = _batch_size(plan, len(items), depth, executor.tasks)
    batches = (items[first : first + size] for first in range(0, len(items), size))
    unexpanded: dict[str, dict[str, None]] = {}
    for summarised, obstacles in executor.map(
        partial(_summarised, plan, summarise, depth), batches, plan.inputs()
    ):
        for topic, obstacle in obstacles:
            unexpanded.setdefault(obstacle, {})[topic] = None
        yield summarised
    for obstacle, names in unexpanded.items():
        log.warning("%d topics (such as %s) were not expanded: %s.", len(names), next(iter(names)), obstacle)


def _batch_size(plan: Plan, topics: int, depth: int, tasks: int) -> int:
    """Choose how many topics go into one task."""
    is_plain = not plan.structured and all(chain.size == 1 for chain in plan.chains)
    most = min(_PLAIN_PER_TASK if is_plain else _HEAVY_PER_TASK, _RESULTS_PER_TASK // depth)
    # With several shards each batch decodes their lists anew, so it should be larger.
    scale = min(len(plan.engine.index.shards), _LARGEST_SCALE)
    # Plain topics differ little in cost, and their lists load quicker in large groups.
    turns = 2 if is_plain else 4
    share = -(-topics // (turns * tasks)) if tasks > 1 else topics
    return max(1, min(scale * most, share))


def _summarised(
    plan: Plan, summarise: Callable[[Answers], Summary], depth: int, topics: Sequence[tuple[str, Any]]
) -> tuple[list[Summary], list[tuple[str, str]]]:
    """Run one batch. Returns its summaries, and the topics that could not be expanded with the reason."""
    by_chain, obstacles = {}, []
    for answers in answers_to(plan, topics, depth):
        by_chain[answers.chain] = summarise(answers)
        obstacles += [
            (query.id, query.added.obstacle)
            for row, query in enumerate(answers.queries)
            if query.added and query.added.obstacle and len(answers.rankings[row].docs)
        ]
    return [by_chain[number] for number in sorted(by_chain)], obstacles
