"""What a stage is, and the registry that finds one by its name.

Checking a config loads this module, so it imports neither NumPy nor Numba.
"""

import enum
import importlib
import pkgutil
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeAlias, TypeVar

from msgspec import Meta, Struct, structs

from irkit.settings.variants import to_keys

if TYPE_CHECKING:
    from irkit.pipeline.chain import Chain
    from irkit.pipeline.steps import Step

MAX_DEPTH = 1_000_000_000
Depth: TypeAlias = Annotated[int, Meta(ge=1, le=MAX_DEPTH)]


class Role(enum.Flag):
    """What a stage does. A chain is checked with these before anything runs."""

    REWRITES_TEXT = enum.auto()
    WEIGHS_WORDS = enum.auto()  # works on the topic's own words, so it comes before any expansion
    EXPANDS = enum.auto()
    READS_TEXT = enum.auto()
    SEARCHES = enum.auto()  # ranks by the whole query, with its weights and expansions
    NEEDS_RESULTS = enum.auto()
    GIVES_RESULTS = enum.auto()


class Composable:
    """Anything that can stand beside `>>`."""

    __slots__ = ()

    def chain(self) -> "Chain":
        raise NotImplementedError

    def __rshift__(self, other: Any) -> "Chain":
        from irkit.pipeline.chain import joined

        return joined(self, other)

    def __rrshift__(self, other: Any) -> "Chain":
        from irkit.pipeline.chain import joined

        return joined(other, self)


class Stage(Struct, Composable, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One link of a system. Its fields are its YAML keys and its tuning axes."""

    name: ClassVar[str]
    libraries: ClassVar[tuple[str, ...]] = ()  # whose versions decide its results, beside NumPy and Numba

    @property
    def role(self) -> Role:
        raise NotImplementedError

    def bind(self, source: "Step") -> "Step":
        """Make the step that does this stage's work on what `source`, the step before it, gives."""
        raise NotImplementedError

    def pinned(self) -> Self:
        """The stage with whatever could change under it fixed as it is now, such as a live version."""
        return self

    @classmethod
    def adopt(cls, foreign: object) -> Self | None:
        """The stage that an object from elsewhere stands for beside `>>`, if it is of this kind."""
        return None

    @property
    def branches(self) -> tuple["Chain", ...]:
        """The chains that run inside this stage."""
        return ()

    def with_branches(self, branches: tuple["Chain", ...]) -> Self:
        return self

    def restarts(self, branch: "Chain") -> bool:
        """Whether a branch gets the topic as it was given, and not what earlier stages made of it."""
        return False

    def inputs(self) -> list[Path]:
        """The files that it reads, for provenance and for workers."""
        return list(_paths(to_keys(self)))

    def digest_of(self, path: Path) -> str | None:
        """A digest of what it reads of one of its inputs, if that is not simply the file's bytes."""
        return None

    def chain(self) -> "Chain":
        from irkit.pipeline.chain import Chain

        return Chain([self])

    def identity(self) -> Hashable:
        """A key that is equal for stages that do the same."""
        return _identity(self)


class Reranker(Stage, frozen=True):
    """Reorders the top `depth` results. The others follow in their order."""

    depth: Depth = 1000

    @property
    def role(self) -> Role:
        return Role.NEEDS_RESULTS | Role.GIVES_RESULTS | Role.READS_TEXT


STAGES: dict[str, type[Stage]] = {}
_Registered = TypeVar("_Registered", bound=type[Stage])
_PACKAGE = "irkit.stages"
_ELSEWHERE = {"learnt": "irkit.clicks.stage"}


def register(stage: _Registered) -> _Registered:
    STAGES[stage.name] = stage
    return stage


def find_stage(name: str) -> type[Stage] | None:
    """The stage of this name. A built-in one is imported on first use, from the module of the same name."""
    if name not in STAGES and name in (modules := _modules()):
        importlib.import_module(modules[name])
    return STAGES.get(name)


def all_stages() -> dict[str, type[Stage]]:
    for module in _modules().values():
        importlib.import_module(module)
    return STAGES


def _modules() -> dict[str, str]:
    found = pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__)
    return {module.name: f"{_PACKAGE}.{module.name}" for module in found} | _ELSEWHERE


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item)
    elif isinstance(path := getattr(value, "path", None), Path):
        yield path


def _identity(value: Any) -> Hashable:
    if isinstance(value, Struct):
        return type(value), _identity(structs.astuple(value))
    if isinstance(value, Mapping):
        return _identity(list(value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(_identity, value))
    return value if isinstance(value, Hashable) else id(value)
