"""Settings given in Python, read as a config's are: a Struct's constructor checks nothing."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from msgspec import UNSET, Struct, structs

from irkit.errors import ConfigError
from irkit.settings.typed import read_settings
from irkit.settings.yaml_tree import Value

T = TypeVar("T")


def checked(given: object, settings: type[T], place: str) -> T:
    """`given` is a Struct or a mapping, in which None means the default. Messages start with `place`."""
    if isinstance(given, Struct) and not isinstance(given, settings):
        raise ConfigError(f"Expected {settings.__name__}(...), not {given!r}.")
    return read_settings(_tree(given, place), settings, lambda key, text: False, "the settings")


def _tree(given: Any, place: str) -> Value:
    if isinstance(given, Struct):
        given = dict(zip(given.__struct_encode_fields__, structs.astuple(given), strict=True))
    if isinstance(given, Mapping):
        entries = {str(key): item for key, item in given.items() if item is not None and item is not UNSET}
        return Value({key: _tree(item, place) for key, item in entries.items()}, place, Path())
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return Value([_tree(item, place) for item in given], place, Path())
    text = os.fspath(given) if isinstance(given, os.PathLike) else str(given)
    return Value(text, place, Path(), quoted=given is not None)
