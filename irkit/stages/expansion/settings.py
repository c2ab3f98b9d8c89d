"""How a query is weighed and expanded, and how scores are smoothed."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from msgspec import Meta, Struct, structs

from irkit.errors import ConfigError
from irkit.settings.ranges import Fraction, NonNegative

Count: TypeAlias = Annotated[int, Meta(ge=1, le=5000)]
Method: TypeAlias = Literal["rm3", "rm1", "rm2", "tfidf-rm3", "indri-rm3", "anserini-rm3", "rocchio"]

_EVERY_METHOD: dict[str, Any] = {"docs": 10, "terms": 10, "first_pass": None, "judgments": None}

# The parameters that each method takes besides those, with their defaults.
_PARAMETERS: dict[str, dict[str, Any]] = {
    "rm3": {"original_weight": 0.5, "sharpness": 1.0, "mu": 0.0},
    "rm1": {"sharpness": 1.0, "mu": 0.0},
    "rm2": {"original_weight": 0.0, "mu": 2500.0},
    "tfidf-rm3": {"original_weight": 0.5, "sharpness": 1.0},
    "indri-rm3": {"original_weight": 0.5, "sharpness": 1.0, "mu": 0.0},
    "anserini-rm3": {"original_weight": 0.5, "sharpness": 1.0},
    "rocchio": {"alpha": 1.0, "beta": 0.75, "gamma": 0.0},
}
_NEED_A_RANKING = ("docs", "sharpness", "first_pass")


class Expansion(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A parameter left as None takes the method's default."""

    method: Method | None = None
    docs: Count | None = None
    terms: Count | None = None
    original_weight: Fraction | None = None
    mu: NonNegative | None = None  # Dirichlet smoothing of the feedback documents
    sharpness: NonNegative | None = None  # the power that document weights are raised to
    alpha: NonNegative | None = None  # Rocchio's weights for the query, the top documents and the last ones
    beta: NonNegative | None = None
    gamma: NonNegative | None = None
    first_pass: str | None = None  # a run file to take the feedback documents from
    judgments: str | None = None  # a qrels file: true feedback, ranking the residual collection

    @property
    def original_share(self) -> float:
        return self.resolved().original_weight or 0.0

    def resolved(self, preset: "Expansion | None" = None) -> Self:
        """With every default filled in, the preset's first. Refuses a parameter that would be ignored."""
        preset = preset or Expansion()
        method = self.method or preset.method or "rm3"
        defaults, subject = _EVERY_METHOD | _PARAMETERS[method], f"The feedback method {method}"
        if self.judgments:
            defaults = {name: value for name, value in defaults.items() if name not in _NEED_A_RANKING}
            subject += ", with judgments to name its documents,"
        given = {name for name in self.__struct_fields__[1:] if getattr(self, name) is not None}
        if foreign := sorted(given - defaults.keys()):
            raise ConfigError(f"{subject} has no '{foreign[0]}'. Remove it. It takes {', '.join(defaults)}.")
        if method == "rm2" and self.mu == 0:
            raise ConfigError("rm2 needs a mu above 0: unsmoothed, a missing query term rules a word out.")
        filled = {name: getattr(preset, name) or defaults[name] for name in defaults.keys() - given}
        return structs.replace(self, method=method, **filled)


class Emphasis(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How the words of a plain topic are weighed."""

    burstiness: Annotated[float, Meta(ge=0, le=4)] = 0.5  # the power of a term's mean count where it occurs
    repeats: Fraction = 0.6  # the power of its count in the topic
    function_words: Annotated[float, Meta(gt=0, le=1)] = 0.25  # the weight of words such as "which"
    title: NonNegative = 0.2  # the further weight of a match in the field `title`, if the index has one


class Neighbours(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each of the top `docs` scores is mixed with those of the similar documents among them."""

    docs: Annotated[int, Meta(ge=2, le=2000)] = 100
    weight: Fraction = 0.3
