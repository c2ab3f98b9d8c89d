"""Checking a store's versions: one that is about to be made, or two that exist."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irkit.clicks.check.comparison import LEAST_CLICKS, Comparison, Rank, compare
from irkit.clicks.check.verdict import Check
from irkit.clicks.health import Health
from irkit.clicks.learning import Knowledge, Weights
from irkit.clicks.protocols import StaticRanker
from irkit.clicks.ranker import LearntRanker
from irkit.clicks.screening import usable_pages
from irkit.clicks.settings import FeedbackSettings
from irkit.clicks.simulation.remembered import RememberedFeatures
from irkit.clicks.store import WeightStore
from irkit.errors import ConfigError
from irkit.formats.clicks.log import read_logs
from irkit.formats.clicks.pages import NO_SESSION, Pages, mix
from irkit.index.reader import Index
from irkit.search.engine import Engine
from irkit.stages.features import Features
from irkit.storage.arrays import Array, Floats

_HELD_OUT_SHARE = 0.35
_MOST_HELD_OUT, _MOST_TRIED = 30_000, 100_000  # pages

log = logging.getLogger(__name__)


class Evaluation(NamedTuple):
    version: int
    against: int
    check: Check


@dataclass(frozen=True)
class Checker:
    index: Index
    base: StaticRanker
    settings: FeedbackSettings

    @cached_property
    def features(self) -> Features:
        """Shared by all the versions that are published and ranked with, as they meet the same queries."""
        return RememberedFeatures(Engine(self.index))

    def try_update(
        self, knowledge: Knowledge, live: Weights | None, pages: Pages, keys: Array, watched: Sequence[str]
    ) -> Comparison:
        """Teach `knowledge` some of the sessions, and compare the outcome with `live` on the others."""
        tried, held_out = split(pages, keys)
        if len(held_out.click_ranks) < LEAST_CLICKS:
            return Comparison(Check.of(0.0, 1.0, held_out.size), {})
        knowledge.observe(tried, self.index, self.settings)
        return self._compare(
            held_out, live, knowledge.publish(self.index, self.settings, self.features), watched
        )

    def evaluate(
        self, store: Path | str, logs: Sequence[Path | str], version: int | None, against: int | None
    ) -> Evaluation:
        """By default, compare a held-back version with the live one, or else the live one with its parent."""
        with WeightStore(store) as opened:
            chosen = opened.version(opened.head if version is None else version)
            if against is None:
                against = chosen.parent if chosen.number == opened.live else opened.live
            if against == chosen.number:
                raise ConfigError(
                    f"There is nothing to compare version {against} with. Learn a log, or name two versions."
                )
            if not logs:
                if chosen.check is None or against != chosen.parent:
                    raise ConfigError(
                        f"Version {chosen.number} was not checked against version {against} when it was "
                        "made. Name a click log that neither has learnt."
                    )
                return Evaluation(chosen.number, against, chosen.check)
            pages, keys, _, _ = read_logs(logs)
            _, firsts = np.unique(keys, return_index=True)
            known = opened.has_learnt(keys[firsts], chosen.number) | opened.has_learnt(keys[firsts], against)
            old, new = opened.weights(against), opened.weights(chosen.number)
        if not len(unseen := np.sort(firsts[~known])):
            log.warning("These logs have no page that neither version has learnt, so they can show nothing.")
            return Evaluation(chosen.number, against, Check.of(0.0, 1.0, 0))
        pages, keys = pages.take(unseen), keys[unseen]
        usable, _ = usable_pages(pages, np.ones(pages.size, np.bool_), Health(), self.settings)
        pages = pages.take(usable & (_lots(pages, keys) < _MOST_TRIED / pages.size))
        return Evaluation(chosen.number, against, self._compare(pages, old, new, ()).check)

    def _compare(
        self, pages: Pages, old: Weights | None, new: Weights | None, watched: Sequence[str]
    ) -> Comparison:
        rankers = self.base.rank, self._ranking(old), self._ranking(new)
        return compare(pages, self.index, rankers, self.settings.filters, watched)

    def _ranking(self, weights: Weights | None) -> Rank:
        ranker = LearntRanker(weights, self.index, features=self.features)
        return lambda queries, depth: ranker.rank(queries, self.base, depth)


def split(pages: Pages, keys: Array) -> tuple[Pages, Pages]:
    """The pages that a trial version learns, and those that are held out from it."""
    lots = _lots(pages, keys)
    tried = 1 - lots <= min(1 - _HELD_OUT_SHARE, _MOST_TRIED / pages.size)
    return pages.take(tried), pages.take(lots < min(_HELD_OUT_SHARE, _MOST_HELD_OUT / pages.size))


def _lots(pages: Pages, keys: Array) -> Floats:
    """A number from 0 to 1 for each page, which all the pages of a session share."""
    return mix(np.where(pages.sessions == NO_SESSION, keys, pages.sessions)) / 2.0**64
