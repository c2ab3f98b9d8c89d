"""Which formula scores a query's leaves, and with what parameters."""

from typing import TYPE_CHECKING, Annotated, Literal, Self, TypeAlias

from msgspec import Meta, Struct, field, structs

from irkit.errors import ConfigError
from irkit.scoring.models import MODELS, Model
from irkit.scoring.rules import METHODS, parse_rule
from irkit.settings.ranges import Fraction, NonNegative, Positive

if TYPE_CHECKING:
    ModelName: TypeAlias = str
else:
    ModelName = Literal[tuple(MODELS)]


class Scoring(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A parameter left as None takes the model's default."""

    model: ModelName | None = None
    k1: NonNegative | None = None
    b: Fraction | None = None
    k3: NonNegative | None = None
    mu: Positive | Literal["auto"] | None = None
    lambda_: Annotated[float, Meta(gt=0, le=1)] | None = field(name="lambda", default=None)
    rules: tuple[str, ...] | None = None  # Indri's smoothing rules, which override the model leaf by leaf
    single_background: bool | None = None
    field_weights: dict[str, NonNegative] | None = None  # BM25F, or a mixture of field language models
    half_life: Positive | None = None  # days, counted on the field `date`
    signals: dict[str, float] | None = None  # numeric fields, and their weights in a document's score

    def __post_init__(self) -> None:
        for rule in self.rules or ():
            parse_rule(rule)

    @property
    def is_language_model(self) -> bool:
        """Whether scores are log-probabilities."""
        return self.model in METHODS

    def resolved(self) -> Self:
        """With every default filled in. Refuses a parameter that the model would ignore."""
        model = self.model or "bm25"
        defaults = defaults_of(model)
        given = {name for name in Scoring.__struct_fields__[1:] if getattr(self, name) is not None}
        if foreign := sorted(given - defaults.keys()):
            takes = ", ".join(name.rstrip("_") for name in defaults) or "no parameters"
            raise ConfigError(f"The model {model} has no '{foreign[0].rstrip('_')}'. It takes {takes}.")
        return structs.replace(self, model=model, **{k: v for k, v in defaults.items() if k not in given})

    @property
    def scoring(self) -> Model:
        model = MODELS[self.model or "bm25"]
        return model(**{name: getattr(self, name) for name in defaults_of(model.name)})


def defaults_of(model: str) -> dict[str, object]:
    defaults = structs.asdict(MODELS[model]())
    return {
        k: defaults[k]
        for k in Scoring.__struct_fields__
        if k in defaults and (model != "sirchmunk" or k not in ("k1", "b"))
    }
