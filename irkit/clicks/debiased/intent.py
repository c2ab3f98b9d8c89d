"""Noticing that a query's users have come to want something else."""

from collections.abc import Sequence

import numpy as np

from irkit.clicks.debiased.behaviour import SURE, Behaviour
from irkit.clicks.debiased.evidence import SLOT_MASK, Cells, Day, added, queries_of, with_queries
from irkit.storage.arrays import Floats, Ints

_SPANS = (1, 2, 3, 5, 8, 13, 21, 34, 55, 89)  # days since a change
_FAVOURITE_CLICKS = 10.0
_FAR, _LITTLE = 0.1, 0.5  # times the earlier click rate
_FAVOURITE, _CHANGED = 3.0, 5.0  # log-odds


def intent_starts(days: Sequence[Day], groups: Ints, cells: Cells, behaviour: Behaviour) -> Ints:
    """For each query, the day from which its favourite results were clicked like irrelevant ones, or 0.

    `groups` gives the query of each of the days' wordings, and `cells` is their sum.
    """
    starts = np.zeros(int(groups.max(initial=-1)) + 1, np.int64)
    clicked = cells.keys[cells.total(cells.clicks) >= _FAVOURITE_CLICKS]
    if not len(clicked):
        return starts
    history = [_only(day, groups, clicked) for day in days]
    keys, total = added(history, [1.0] * len(history))
    after = np.zeros_like(total)
    best, today = np.full(len(starts), _CHANGED), days[-1].day
    for start in [today - span + 1 for span in _SPANS if today - span >= days[0].day]:
        while history[-1].day >= start:
            day = history.pop()
            after[:, keys.searchsorted(day.keys)] += day.counts
        earlier, later = (Cells.of(keys, counts) for counts in ((total - after).clip(0), after))
        against = np.maximum(-behaviour.log_odds(later), _collapse(earlier, later, behaviour))
        against[behaviour.log_odds(earlier) <= _FAVOURITE] = 0
        evidence = np.bincount(queries_of(later.keys), against, len(starts))
        changed = evidence > best
        starts[changed], best[changed] = start, evidence[changed]
    return starts


def _collapse(earlier: Cells, later: Cells, behaviour: Behaviour) -> Floats:
    """The log-odds that each pair's click rate has fallen far, and not just a little, below its own past."""
    rates = behaviour.rates[1][earlier.slots]
    own = earlier.total(earlier.clicks) / (earlier.total(earlier.shown * rates) + 1)
    expected, clicks = own * later.total(later.shown * rates), later.total(later.clicks)
    return (clicks * np.log(_FAR / _LITTLE) + (_LITTLE - _FAR) * expected).clip(-SURE, SURE)


def _only(day: Day, groups: Ints, pairs: Ints) -> Day:
    keys = with_queries(day.keys, groups[queries_of(day.keys)])
    own = keys & ~SLOT_MASK
    kept = Day(day.day, keys, day.counts).where(pairs.take(pairs.searchsorted(own), mode="clip") == own)
    return Day(day.day, *added([kept], [1.0]))
