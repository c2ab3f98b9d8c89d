"""Changing a store: learning, seeding, resetting and rolling back. Each is one transaction."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from irkit.clicks.debiased.learner import Debiased
from irkit.clicks.filters import stray_pages
from irkit.clicks.learning import FAST, IMPLAUSIBLE, LEARNERS, LEARNT, UNKNOWN, Knowledge, Weights
from irkit.clicks.regression import RegressionSet
from irkit.clicks.seeds import Seeds, read_seeds
from irkit.clicks.settings import FeedbackSettings
from irkit.clicks.store import SIMULATE, Version, WeightStore
from irkit.errors import ConfigError, InputError
from irkit.formats.clicks.log import read_logs
from irkit.formats.clicks.page import format_day
from irkit.index.reader import Index
from irkit.storage.arrays import Array

REPEATED = "pages already learnt"
STRAY = "pages dropped: dated long after the rest"
_DEFAULTS = FeedbackSettings()

log = logging.getLogger(__name__)


class Update(NamedTuple):
    version: Version | None  # None if there was nothing new
    live: int
    counts: dict[str, int]  # of the pages learnt, and of everything that was left out


def learn(
    index: Index,
    store: Path | str,
    logs: Sequence[Path | str],
    settings: FeedbackSettings = _DEFAULTS,
    *,
    regression: RegressionSet | None = None,
    force: bool = False,
) -> Update:
    """Add the logs' new pages to the live version. After an alarm, only `force` makes the result live."""
    pages, keys, problems, simulated = read_logs(logs)
    for example in problems.examples:
        log.warning("%s. Skipped.", example)
    with WeightStore(store, create=True) as opened:
        knowledge = _knowledge(opened, settings)
        _, firsts = np.unique(keys, return_index=True)
        new = np.sort(firsts[~opened.has_learnt(keys[firsts], opened.live)])
        strays = stray_pages(pages.days[new], knowledge.health.pages, knowledge.health.today)
        counts = Counter({"pages read": pages.size, **problems.counts, REPEATED: pages.size - len(new)})
        counts[STRAY] = int(strays.sum())
        if not len(new := new[~strays]):
            return Update(None, opened.live, dict(counts))
        if len(new) < pages.size:
            pages = pages.take(new)
        counts.update(knowledge.observe(pages, index, settings))
        weights = knowledge.publish(index, settings)
        _warn(counts, knowledge, [pages.doc_ids[doc] for doc in pages.docs[:1000]], index)
        version = describe(opened, SIMULATE if simulated[new].any() else "learn", knowledge, weights, counts)
        if regression:
            version = structs.replace(version, alarms=regression.alarms(opened, weights))
        save(opened, version, knowledge, weights, keys[new], live=force or not version.alarms)
        return Update(version, opened.live, dict(counts))


def seed(index: Index, store: Path | str, path: Path | str, settings: FeedbackSettings = _DEFAULTS) -> Update:
    """Replace the seed weights with those in the file."""
    seeds = read_seeds(path)
    for given, doc in zip(seeds, index.find_documents([given.doc for given in seeds]), strict=True):
        if doc < 0:
            raise InputError(f"{path}: the index has no document {given.doc!r}. Correct or remove that row.")
        if not index.analyzer.terms(given.query):
            raise InputError(
                f"{path}: {given.query!r} has no word that is indexed. Correct or remove that row."
            )
    with WeightStore(store, create=True) as opened:
        knowledge = _knowledge(opened, settings)
        knowledge.seeds = Seeds(seeds)
        weights, counts = knowledge.publish(index, settings), Counter(seeds=len(seeds))
        version = describe(opened, "seed", knowledge, weights, counts)
        save(opened, version, knowledge, weights, np.empty(0, np.uint64))
        return Update(version, opened.live, dict(counts))


def reset(store: Path | str) -> Version:
    """Go back to the static ranking and forget which pages were learnt. Earlier versions stay."""
    with WeightStore(store, create=True) as opened:
        version = Version(number=opened.next_number(), parent=opened.live, fresh=True, action="reset")
        opened.add(version, {})
        opened.make_live(version.number)
        return version


def roll_back(store: Path | str, number: int | None = None) -> int:
    """Make a version live: by default the one that was live before this one was made."""
    with WeightStore(store, write=True) as opened:
        if number is None:
            live = opened.version(opened.live)
            if not live.number:
                raise ConfigError("Version 0, the static ranking, is live: there is nothing before it.")
            number = live.parent
        opened.make_live(number)
        return number


def describe(
    store: WeightStore, action: str, knowledge: Knowledge, weights: Weights, counts: Counter[str]
) -> Version:
    today = knowledge.health.today
    return Version(
        number=store.next_number(),
        parent=store.live,
        action=action,
        learner=knowledge.learner_name,
        last_day=None if today is None else format_day(today),
        weights=weights.size,
        counts=dict(counts),
    )


def save(
    store: WeightStore,
    version: Version,
    knowledge: Knowledge,
    weights: Weights,
    keys: Array,
    *,
    live: bool = True,
) -> None:
    store.add(version, {"weights": weights, "knowledge": knowledge, "pages": np.sort(keys)})
    if live:
        store.make_live(version.number)


def _knowledge(store: WeightStore, settings: FeedbackSettings) -> Knowledge:
    knowledge = store.knowledge(store.live) or Knowledge(LEARNERS[settings.learner or "debiased"]())
    if settings.learner not in (None, knowledge.learner_name):
        raise ConfigError(
            f"{store.path} was learnt by {knowledge.learner_name}, not by {settings.learner}. "
            "Name another feedback.store, or run `irkit feedback reset` and learn the logs again."
        )
    return knowledge


def _warn(counts: Counter[str], knowledge: Knowledge, some_ids: list[str], index: Index) -> None:
    if counts[FAST] + counts[IMPLAUSIBLE] > counts[LEARNT]:
        log.warning(
            "Most pages were dropped as robots'. If `session` does not stand for one visitor, "
            "leave it out of the log or raise the limits in feedback.filters."
        )
    if counts[UNKNOWN] and some_ids and (index.find_documents(some_ids) < 0).all():
        log.warning(
            "The log's ids, such as %r, are not the index's, such as %r.",
            some_ids[0],
            index.ids(np.array([0])).get(0),
        )
    if isinstance(knowledge.learner, Debiased) and not knowledge.learner.informative:
        log.warning("So far the clicks do not tell one result from another, so they change no ranking.")
