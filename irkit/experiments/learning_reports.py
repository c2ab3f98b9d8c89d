"""What the `feedback` commands print about a store."""

import heapq
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from irkit.clicks.askers import HIDDEN
from irkit.clicks.debiased.learner import Debiased
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.learning import Knowledge, Weights
from irkit.clicks.operation import Update
from irkit.clicks.personal import is_personal
from irkit.clicks.sirchmunk.weights import TermWeights
from irkit.clicks.store import WeightStore
from irkit.errors import ConfigError
from irkit.experiments.display.columns import aligned, one_line
from irkit.experiments.experiment import Experiment
from irkit.experiments.learning import regression_set, store_path

_RANKS_LISTED = 10
_VERSIONS_LISTED = 20


def update_report(update: Update, store: Path) -> str:
    width = len(f"{max(update.counts.values()):,}")
    lines = [f"{count:{width},}  {name}" for name, count in update.counts.items()]
    if (version := update.version) is None:
        held = f", and version {update.held} is still held back" if update.held else ""
        return "\n".join([*lines, f"Nothing new: version {update.live} of {store} is live{held}."])
    if version.check:
        lines.append(f"Check against version {version.parent}, {version.check}.")
    state = "is live" if update.live == version.number else f"is held back: version {update.live} stays live"
    lines += [f"ALARM {one_line(alarm)}" for alarm in update.alarms]
    return "\n".join(
        [*lines, f"Version {version.number} of {store}, with {version.weights:,} weights, {state}."]
    )


def status(store: Path) -> dict[str, Any]:
    with WeightStore(store) as opened:
        live, versions, knowledge = opened.live, opened.versions(), opened.knowledge(opened.live)
        held = None if opened.head == live else opened.head
    figures = {"store": str(store), "live": live, "held": held, "versions": msgspec.to_builtins(versions)}
    return figures | (_health(knowledge) if knowledge and knowledge.health.days else {})


def _health(knowledge: Knowledge) -> dict[str, Any]:
    health, learner = knowledge.health, knowledge.learner
    by_rank = [
        {"rank": rank, "shown": shown, "clicked": clicked, "click_rate": clicked / shown}
        for rank, (shown, clicked) in enumerate(health.by_rank.T.tolist(), 1)
        if shown
    ]
    figures: dict[str, Any] = {
        "overall": health.period(min(health.days), max(health.days))._asdict(),
        "weeks": [week._asdict() for week in health.weeks()],
        "by_rank": by_rank,
    }
    if isinstance(learner, Debiased) and learner.model:
        curve = learner.model.examination[:_RANKS_LISTED].tolist()
        vary = learner.model.rankings_vary
        figures |= {"examination": curve, "rankings_vary": vary, "informative": learner.informative}
        figures["attraction"] = learner.model.deviation
        if function := learner.function:
            figures["feature_weights"] = dict(zip(function.names, function.weights.tolist(), strict=True))
    return figures


def status_report(figures: dict[str, Any]) -> str:
    versions = [["version", "from", "action", "learner", "log up to", "pages", "weights", "check", ""]]
    for each in figures["versions"]:
        if (live := each["number"] == figures["live"]) or each in figures["versions"][-_VERSIONS_LISTED:]:
            states = {"live": live, "held back": each["number"] == figures["held"]}
            states[f"{len(each['alarms'])} alarms"] = bool(each["alarms"])
            marks = [state for state, holds in states.items() if holds]
            cells = [
                each["number"],
                each["parent"] if each["number"] else None,
                each["action"],
                each["learner"],
            ]
            cells += [each["last_day"], each["counts"].get("pages learnt"), each["weights"]]
            cells += [each["check"] and "{verdict} ({change:+.3f})".format(**each["check"]), ", ".join(marks)]
            versions.append(list(map(_cell, cells)))
    parts = [figures["store"], aligned(versions)]
    if "overall" in figures:
        periods = [["", "from", "to", "pages", "click rate", "no click", "first click rank", "bounce rate"]]
        named = [*(("week", week) for week in figures["weeks"]), ("all", figures["overall"])]
        periods += [[name, *map(_cell, period.values())] for name, period in named]
        ranks = [["rank", "shown", "clicked", "click rate"]]
        ranks += [list(map(_cell, row.values())) for row in figures["by_rank"][:_RANKS_LISTED]]
        for row, value in zip(
            ranks, ["examination", *figures["examination"]] if "examination" in figures else [], strict=False
        ):
            row.append(_cell(value))
        parts += [aligned(periods), aligned(ranks)]
    if "examination" in figures:
        varied = "estimated from results shown at several ranks"
        fixed = "mostly the stated curve, as rankings have hardly varied (see explore: true)"
        parts.append(f"Examination before any click is {varied if figures['rankings_vary'] else fixed}.")
        if not figures["informative"]:
            parts[-1] += "\nSo far the clicks do not tell one result from another, so they change no ranking."
        parts[-1] += (
            f"\nEqually relevant results differ by {figures['attraction']:.2f} in a click's log-odds."
        )
    if weights := figures.get("feature_weights"):
        listed = ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items())
        parts[-1] += f"\nThe ranking function weighs {listed}."
    return "\n\n".join(parts)


def comparison_report(experiment: Experiment, old: int | None, new: int | None, count: int) -> str:
    """The weights that differ most between two versions, and the regression set's changed top results."""
    with WeightStore(store_path(experiment.config)) as opened:
        new = opened.live if new is None else new
        old = opened.version(new).parent if old is None else old
        sides = opened.weights(old), opened.weights(new)
        knowledges = [each for each in map(opened.knowledge, (old, new)) if each]
    if len({type(side) for side in sides if side is not None}) > 1:
        raise ConfigError(
            f"Versions {old} and {new} come from different learners, whose weights differ in kind."
        )
    before, after = map(_by_pair, sides)
    hidden = _rare_terms(knowledges) if TermWeights in map(type, sides) else _rare_queries(sides)
    changes = {pair: after.get(pair, 1) - before.get(pair, 1) for pair in before | after}
    rose, fell = (sum(sign * change > 1e-3 for change in changes.values()) for sign in (1, -1))
    parts = [f"From version {old} to {new}: {rose:,} weights rose and {fell:,} fell (1 changes nothing)."]
    rows = [["query or term", "document", f"version {old}", f"version {new}"]]
    for sign in (1, -1):
        largest = heapq.nlargest(count, changes, key=lambda pair: sign * changes[pair])
        rows += [
            [
                HIDDEN if pair[0] in hidden else one_line(pair[0])[:60],
                one_line(pair[1]),
                _cell(before.get(pair, 1.0)),
                _cell(after.get(pair, 1.0)),
            ]
            for pair in largest
            if sign * changes[pair] > 1e-3
        ]
    if len(rows) > 1:
        parts.append(aligned(rows))
    if regression := regression_set(experiment):
        earlier, later = map(regression.results, sides)
        topics = {query: topic for topic, query in regression.topics.items()}
        moved = [query for query in later if later[query] != earlier[query]]
        lines = [f"{len(moved)} of {len(later)} regression queries have another top 10."]
        for query in moved[:count]:
            is_common = any(each.askers.common([query])[0] for each in knowledges)
            lines += [
                f"topic {topics[query]}: {one_line(query) if is_common else HIDDEN}",
                f"  {old}: {' '.join(earlier[query])}",
                f"  {new}: {' '.join(later[query])}",
            ]
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def _by_pair(weights: Weights | None) -> dict[tuple[str, str], float]:
    """With the text of rare queries too, which tells them apart. It must not be printed."""
    if isinstance(weights, QueryWeights):
        weights = structs.replace(weights, common=np.ones_like(weights.common))
    return dict(weights.items()) if weights else {}


def _rare_queries(sides: Iterable[Weights | None]) -> set[str]:
    rare: set[str] = set()
    common: set[str] = set()
    for side in sides:
        if isinstance(side, QueryWeights):
            rare.update(side.names.texts)
            common.update(compress(side.names.texts, side.common))
    return rare - common


def _rare_terms(knowledges: list[Knowledge]) -> set[str]:
    """The terms that only rare queries have. Format 1 did not count sessions, so its terms show."""
    rare: set[str] = set()
    common: set[str] = set()
    for knowledge in knowledges:
        names, counted = knowledge.names, len(knowledge.askers.queries) > 0
        for text, key, is_common in zip(
            names.texts, names.keys, knowledge.askers.common(names.texts), strict=True
        ):
            may_show = is_common if counted else not is_personal(text)
            (common if may_show else rare).update(key.split())
    return rare - common


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
