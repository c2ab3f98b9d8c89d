"""What `irkit tune` tries: the `tune` section of a config, and the systems that its grids stand for."""

import itertools
import math
from decimal import Decimal
from typing import Annotated, Any, NamedTuple, TypeAlias

import msgspec
from msgspec import Meta, Struct, field

from irkit.config.system import System
from irkit.errors import ConfigError, suggestion
from irkit.stages.expansion.settings import Emphasis, Expansion, Neighbours

MAX_POINTS = 10_000
# The parts of a system whose parameters a grid names as PART.KEY.
PARTS = ("expansion", "rm3", "neighbours", "emphasis", "field_weights")

Setting: TypeAlias = int | float | bool | str | tuple[float, ...]


class Steps(Struct, frozen=True, forbid_unknown_fields=True):
    """Evenly spaced numbers, both ends included."""

    start: float = field(name="from")
    to: float
    step: Annotated[float, Meta(gt=0)]

    def __post_init__(self) -> None:
        if self.to < self.start:
            raise ConfigError("'to' is less than 'from'.")
        if (self.to - self.start) / self.step > MAX_POINTS:
            raise ConfigError(f"this 'step' gives over {MAX_POINTS:,} values, the limit for a grid.")

    def values(self) -> list[Setting]:
        start, end, step = (Decimal(str(number)) for number in (self.start, self.to, self.step))
        numbers = (start + step * count for count in range(int((end - start) / step) + 1))
        return [int(number) if number == int(number) else float(number) for number in numbers]


Axes: TypeAlias = dict[str, Annotated[tuple[Setting, ...], Meta(min_length=1)] | Steps]


class Training(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Other topics for the same documents. Without judgments of its own, the collection's are used."""

    dataset: str | None = None
    topics: str | None = None
    qrels: str | None = None

    def __post_init__(self) -> None:
        if not (self.dataset or self.topics):
            raise ConfigError("give a 'dataset' or a file of 'topics' to train on.")


class TuneSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    grids: Annotated[
        dict[str, Axes], Meta(description="For NAME or NAME+rm3, the values of each parameter to try.")
    ] = field(default_factory=dict)
    measure: Annotated[str, Meta(description="What to maximise.")] = "map"
    folds: Annotated[int, Meta(ge=2, le=10_000)] = 5
    seed: Annotated[int, Meta(ge=0, description="Decides which topics share a fold.")] = 0
    training: Annotated[Training | None, Meta(description="Choose on these topics, not by folds.")] = None


_USUAL_FOR_MODELS: dict[str, tuple[Setting, ...]] = {
    "k1": (0.3, 0.6, 0.9, 1.2, 1.5, 2, 3, 5),
    "b": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1),
    "mu": (25, 50, 100, 200, 300, 500, 750, 1000, 1500, 2500, 4000),
    "lambda": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
}
_USUAL_FOR_FEEDBACK: dict[str, tuple[Setting, ...]] = {
    "docs": (3, 5, 10, 20),
    "terms": (10, 20, 50),
    "original_weight": (0.3, 0.5, 0.7),
    "beta": (0.25, 0.5, 0.75, 1),
}


def usual_axes(system: System) -> Axes:
    """The feedback parameters of a system that has feedback, else those of its model."""
    resolved = system.resolved()
    parameters = msgspec.to_builtins(resolved.expansion or resolved)
    usual = _USUAL_FOR_FEEDBACK if resolved.expansion else _USUAL_FOR_MODELS
    return {name: values for name, values in usual.items() if name in parameters}


class Grid(NamedTuple):
    """Every combination of the axes' values, the last axis changing fastest."""

    base: System
    axes: dict[str, list[Setting]]

    @staticmethod
    def of(base: System, axes: Axes) -> "Grid":
        listed = {key: axis.values() if isinstance(axis, Steps) else list(axis) for key, axis in axes.items()}
        if not listed or not all(listed.values()):
            raise ConfigError("the grid is empty. List some values, as in k1: [0.9, 1.2].")
        if (size := math.prod(map(len, listed.values()))) > MAX_POINTS:
            raise ConfigError(
                f"the grid has {size:,} points and the limit is {MAX_POINTS:,}. Use fewer values."
            )
        return Grid(base, listed)

    @property
    def points(self) -> list[dict[str, Setting]]:
        return [
            dict(zip(self.axes, values, strict=True)) for values in itertools.product(*self.axes.values())
        ]

    def system(self, point: dict[str, Setting]) -> System:
        settings, has_feedback = msgspec.to_builtins(self.base), self.base.resolved().expansion is not None
        for key, value in point.items():
            part, name = _place(key, has_feedback=has_feedback)
            (settings.setdefault(part, {}) if part else settings)[name] = value
        try:
            return msgspec.convert(settings, System).resolved()
        except msgspec.ValidationError as error:
            raise ConfigError(f"{describe_point(point)} is not allowed: {error}.") from None


def describe_point(point: dict[str, Setting]) -> str:
    return " ".join(f"{key}={value}" for key, value in point.items())


def _keys(settings: Any) -> tuple[str, ...]:
    return settings.__struct_encode_fields__


def _place(key: str, *, has_feedback: bool) -> tuple[str, str]:
    """The part of a system that a key belongs to ("" for the system itself), and its name there."""
    places = {name: ("expansion", name) for name in _keys(Expansion)}
    places |= {name: ("", name) for name in _keys(System)}
    for part, settings in (("expansion", Expansion), ("neighbours", Neighbours), ("emphasis", Emphasis)):
        places |= {f"{part}.{name}": (part, name) for name in _keys(settings)}
    places |= {f"rm3.{name}": ("expansion", name) for name in _keys(Expansion)}
    if key.startswith("field_weights."):
        return "field_weights", key.partition(".")[2]
    if key not in places:
        raise ConfigError(f"there is no parameter '{key}'. {suggestion(key, places)}")
    if places[key][0] == "expansion" and not has_feedback:
        raise ConfigError(f"'{key}' is a feedback parameter. Name the grid NAME+rm3.")
    return places[key]
