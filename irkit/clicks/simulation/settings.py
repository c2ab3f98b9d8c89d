"""Who searches, how much and who learns from it: the `simulation` section of a config."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, field

from irkit.clicks.settings import LearnerName, Section
from irkit.errors import ConfigError

Share: TypeAlias = Annotated[float, Meta(ge=0, le=0.9)]


class User(Section, frozen=True, kw_only=True):
    clicks: Annotated[
        Literal["perfect", "navigational", "informational", "random"],
        Meta(description="How likely a click is on an examined result of each grade."),
    ] = "navigational"
    browsing: Annotated[
        Literal["position", "cascade", "dbn", "trust"], Meta(description="Which results are examined.")
    ] = "position"
    eta: Annotated[float, Meta(ge=0, le=5, description="position, trust: examination is (1/rank)^eta.")] = 1.0
    persistence: Annotated[float, Meta(gt=0, le=1, description="dbn: the chance of reading on.")] = 0.9
    dwell: Annotated[bool, Meta(description="Whether the log has dwell times.")] = True
    robots: Annotated[Share, Meta(description="The share of pages that robots request.")] = 0.0
    clickbait: Annotated[Share, Meta(description="The share of documents that draw clicks unearned.")] = 0.0
    intent_change: Annotated[
        Annotated[int, Meta(ge=2)] | None,
        Meta(description="The day on which other documents become relevant."),
    ] = None

    @property
    def description(self) -> str:
        browsing = {"position": "position-based", "dbn": "DBN", "trust": "trust-biased"}
        parts = [f"{self.clicks} users", f"{browsing.get(self.browsing, self.browsing)} browsing"]
        parts += ["no dwell times"] * (not self.dwell)
        parts += [f"{self.robots:.0%} robots"] * bool(self.robots)
        parts += [f"{self.clickbait:.0%} clickbait"] * bool(self.clickbait)
        return ", ".join(parts + [f"intent changes on day {self.intent_change}"] * bool(self.intent_change))


class SimulationSettings(Section, frozen=True, kw_only=True):
    system: Annotated[str | None, Meta(description="The static ranker. Default: the first system.")] = None
    learners: Annotated[tuple[LearnerName, ...], Meta(min_length=1)] = ("sirchmunk", "debiased")
    users: Annotated[dict[str, User], Meta(min_length=1)] = field(default_factory=lambda: {"default": User()})
    seeds: Annotated[tuple[Annotated[int, Meta(ge=0)], ...], Meta(min_length=1, max_length=100)] = (1, 2, 3)
    days: Annotated[int, Meta(ge=1, le=3650)] = 30
    pages: Annotated[int, Meta(ge=1, le=20_000_000, description="Result pages over all the days.")] = 100_000
    page_size: Annotated[int, Meta(ge=1, le=50)] = 10
    phrasings: Annotated[int, Meta(ge=1, le=20, description="Logged wordings of each topic.")] = 3
    unlogged: Annotated[Share, Meta(description="The share of topics that nobody searches for.")] = 0.2
    skew: Annotated[float, Meta(ge=0, le=3, description="Query popularity is 1/rank^skew.")] = 1.0
    explore: Annotated[bool, Meta(description="Whether debiased explores in what it displays.")] = True
    interleave: Annotated[
        tuple[str, str] | None, Meta(description="Two systems to compare by team-draft interleaving.")
    ] = None

    def __post_init__(self) -> None:
        for key, values in (("learners", self.learners), ("seeds", self.seeds)):
            if len(set(values)) < len(values):
                raise ConfigError(f"'{key}' names the same one twice.")
        for name, user in self.users.items():
            if (user.intent_change or 0) > self.days:
                raise ConfigError(f"The intent_change of '{name}' comes after the last day, {self.days}.")
