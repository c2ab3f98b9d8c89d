"""What the default learner gains under simulated users, on real collections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import irkit
from benchmarks.click_users import Skimmers
from benchmarks.measure import announce
from benchmarks.strong import FILES, UNSEEN
from irkit.clicks.settings import FeedbackSettings
from irkit.clicks.simulation.settings import SimulationSettings, User
from irkit.clicks.simulation.trial import Outcome, Setting, Trial
from irkit.clicks.simulation.world import judged_topics
from irkit.clicks.step import static_ranker
from irkit.experiments.display.simulation_table import mean_and_margin
from irkit.formats.qrels import read_qrels
from irkit.formats.topics import read_topics

REALISTIC_USERS: dict[str, Any] = {
    "ordinary": {"clicks": "ordinary"},
    "hard": {"clicks": "hard"},
    "skimming": {},
}
CASCADE = {"browsing": "cascade"}
PHRASING_USERS: dict[str, Any] = {
    "navigational, position": {},
    "navigational, cascade": CASCADE,
    "informational, position": {"clicks": "informational"},
    "informational, cascade": {"clicks": "informational"} | CASCADE,
    "informational, no dwell": {"clicks": "informational", "dwell": False},
    "navigational, DBN": {"browsing": "dbn"},
    "trust bias": {"browsing": "trust"},
    "random clicks": {"clicks": "random"},
    "robots and clickbait": {"robots": 0.2, "clickbait": 0.2},
    "change of intent": {"intent_change": 17},
}
DAYS = 5  # of realistic traffic


@dataclass(frozen=True)
class Site:
    """One collection under BM25. All its trials share the static rankings and the features."""

    name: str
    setting: Setting

    @staticmethod
    def of(name: str, folder: Path, work: Path, *, every_split: bool) -> "Site":
        documents, topics, judged = (folder / name / file for file in (FILES | UNSEEN)[name])
        splits = (
            sorted(judged.parent.iterdir()) if every_split and judged.parent.name == "qrels" else [judged]
        )
        qrels = {topic: grades for split in splits for topic, grades in read_qrels(split).items()}
        fields: Any = {} if name == "vaswani" else {"fields": ["title", "text"]}
        index = irkit.build_index(documents, work / name, threads=1, **fields)
        base, asked = (
            static_ranker(irkit.Searcher(index, threads=1)),
            judged_topics(read_topics(topics), qrels),
        )
        return Site(name, Setting(index, base, asked, qrels, SimulationSettings(), FeedbackSettings()))

    def outcomes(self, simulation: SimulationSettings, user: str, points: int) -> list[Outcome]:
        announce(f"{self.name}: {user} users, {simulation.pages:,} pages")
        own, kind = self.setting, Skimmers if user == "skimming" else Setting
        setting = kind(own.index, own.base, own.topics, own.qrels, simulation, own.feedback)
        vars(setting).update(features=own.features, remembered=own.remembered)
        model = User(**(REALISTIC_USERS | PHRASING_USERS)[user])
        return [Trial(setting, "debiased", model, seed).run(points=points) for seed in simulation.seeds]


def gains(outcomes: list[Outcome], groups: Sequence[str]) -> list[str]:
    def gain(outcome: Outcome, group: str) -> float | None:
        before, after = outcome.static[group], outcome.curve[-1][group]
        return None if before is None or after is None else after - before

    figures = (mean_and_margin([gain(each, group) for each in outcomes]) for group in groups)
    return [f"{mean:+.3f} ±{margin:.3f}".removesuffix(" ±nan") for mean, margin in figures]


def realistic_rows(site: Site, users: Sequence[str], seeds: tuple[int, ...]) -> Iterator[list[str]]:
    """With one point on the curve, the pages shown are all of them, from the first day on."""
    for user in users:
        for pages in (2000, 10_000):
            simulation = SimulationSettings(traffic="realistic", pages=pages, days=DAYS, seeds=seeds)
            outcomes = site.outcomes(simulation, user, points=1)
            yield [site.name, user, f"{pages:,}", *gains(outcomes, ("head", "tail", "unseen", "shown"))]


def phrasing_rows(site: Site, users: Sequence[str], seeds: tuple[int, ...]) -> Iterator[list[str]]:
    for user in users:
        outcomes = site.outcomes(SimulationSettings(seeds=seeds), user, points=1)
        yield [site.name, user, *gains(outcomes, ("logged", "rephrased", "unlogged"))]
