"""Reads a YAML tree as the types that the settings classes declare."""

import functools
import glob
import math
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as kinds

from irkit.errors import ConfigError, IrkitError, suggestion
from irkit.settings.yaml_tree import Value

T = TypeVar("T")

NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
MAX_DIGITS = 18
FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
LISTS = (kinds.ListType, kinds.VarTupleType, kinds.SetType, kinds.FrozenSetType)
MAPPINGS = (kinds.StructType, kinds.DictType)
NAMES = {
    kinds.IntType: "a whole number",
    kinds.FloatType: "a number",
    kinds.BoolType: "true or false",
    kinds.StrType: "text",
    **dict.fromkeys((*LISTS, kinds.TupleType), "a list"),
    **dict.fromkeys(MAPPINGS, "a mapping of keys to values"),
}
_type_info: Callable[[Any], kinds.Type] = functools.cache(kinds.type_info)


def read_settings(
    tree: Value, settings: type[T], is_path: Callable[[str, str], bool], whole: str = "the config"
) -> T:
    """`is_path` is asked about each dotted key and its text. Paths become absolute."""
    return _Reader(is_path, whole).read(tree, _type_info(settings), "")


def _options_of(kind: kinds.Type) -> list[kinds.Type]:
    if isinstance(kind, kinds.Metadata):
        return _options_of(kind.type)
    if isinstance(kind, kinds.UnionType):
        return [option for member in kind.types for option in _options_of(member)]
    return [kind]


@dataclass
class _Reader:
    is_path: Callable[[str, str], bool]
    whole: str

    def read(self, value: Value, kind: kinds.Type, key: str) -> Any:
        options = _options_of(kind)
        if value.is_null and any(isinstance(option, kinds.NoneType) for option in options):
            return None
        # A section with nothing under it takes its defaults, unless a forgotten name is as likely.
        is_empty_section = value.is_blank and kinds.StrType not in map(type, options)
        for option in options:
            if isinstance(option, kinds.StructType) and (isinstance(value.content, dict) or is_empty_section):
                return self.struct(value, option, key)
            if isinstance(option, kinds.DictType) and isinstance(value.content, dict):
                return self.dictionary(value.content, option, key)
            if isinstance(option, LISTS) and isinstance(value.content, list):
                return [self.read(item, option.item_type, f"{key}[]") for item in value.content]
            if isinstance(option, kinds.TupleType) and isinstance(value.content, list):
                if len(value.content) != len(option.item_types):
                    raise value.error(f"'{key}' must be a list of {len(option.item_types)}.")
                items = zip(value.content, option.item_types, strict=True)
                return [self.read(item, item_type, f"{key}[]") for item, item_type in items]
        if value.is_blank or value.is_null:
            raise value.error(f"'{key}' has no value. Give one, or remove the key.")
        if isinstance(value.content, str) and (scalar := _scalar(value.content, options)) is not None:
            return _absolute(value, value.content) if self.is_path(key, value.content) else scalar
        for option in options:
            if isinstance(option, LISTS) and isinstance(value.content, str):
                return [self.read(value, option.item_type, key)]
        raise value.error(_mismatch(value, options, f"'{key}'" if key else self.whole))

    def dictionary(self, entries: dict[str, Value], kind: kinds.DictType, key: str) -> dict[Any, Any]:
        result = {}
        for name, value in entries.items():
            typed = self.read(
                Value(name, value.place, value.folder, quoted=True), kind.key_type, f"{key} key"
            )
            if value.is_blank:
                raise value.error(f"'{key}.{name}' has no value. Give one, or remove the key.")
            if typed in result:
                raise value.error(f"'{name}' is repeated in '{key}'. Keep one.")
            result[typed] = self.read(value, kind.value_type, f"{key}.{name}")
        return result

    def struct(self, value: Value, kind: kinds.StructType, key: str) -> Any:
        fields = {field.encode_name: field for field in kind.fields}
        prefix, section = (f"{key}.", f"'{key}'") if key else ("", self.whole)
        given: dict[str, Value] = {}
        for written, entry in value.content.items() if isinstance(value.content, dict) else ():
            name = written if written in fields else written.lower().replace("-", "_")
            if name not in fields:
                raise entry.error(f"unknown key '{written}' in {section}. {_key_advice(written, fields)}")
            if name in given:
                raise entry.error(f"'{name}' is repeated (first at {given[name].place}). Keep one.")
            given[name] = entry
        typed = {name: self.read(entry, fields[name].type, prefix + name) for name, entry in given.items()}
        for name, field in fields.items():
            if field.required and name not in given:
                raise value.error(f"{section} needs the key '{name}'.")
        try:
            return msgspec.convert(typed, kind.cls)
        except (msgspec.ValidationError, IrkitError) as error:
            raise _located(str(error), value, given, key) from None


def _scalar(text: str, options: list[kinds.Type]) -> Any:
    """The first reading that a type allows: a named choice, a number, a flag, then plain text."""
    allowed = set(map(type, options))
    for option in options:
        for choice in option.values if isinstance(option, kinds.LiteralType) else ():
            if str(choice).lower() == text.lower():
                return choice
    if NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        if kinds.IntType in allowed and number.is_integer() and abs(number) < 10**MAX_DIGITS:
            return int(text) if text.isdigit() else int(number)
        if kinds.FloatType in allowed:
            return number
    if kinds.BoolType in allowed and (kinds.StrType not in allowed or text.lower() in ("true", "false")):
        return FLAGS.get(text.lower())
    return text if kinds.StrType in allowed else None


def _absolute(value: Value, text: str) -> str:
    if "\0" in text:
        raise value.error("a path cannot hold a null character.")
    text = os.path.expanduser(text)
    path = os.path.join(value.folder, text)
    if re.search(r"[*?]", text):  # brackets in the folder's name are no part of the pattern
        path = os.path.join(glob.escape(str(value.folder)), text)
    return os.path.realpath(path) if ".." in text else os.path.normpath(path)


def _mismatch(value: Value, options: list[kinds.Type], subject: str) -> str:
    found = {list: "a list", dict: "a mapping"}.get(type(value.content), f"'{str(value.content)[:80]}'")
    choices = [str(v) for option in options if isinstance(option, kinds.LiteralType) for v in option.values]
    expected = [NAMES[type(option)] for option in options if type(option) in NAMES]
    if choices and not expected:
        return f"{subject} cannot be {found}. {suggestion(str(value.content), choices)}"
    message = f"{subject} must be {' or '.join(expected + choices)}, not {found}."
    if re.fullmatch(r"\d+(,\d+)+", str(value.content)):
        message += " Write decimals with a point, thousands without a comma, and lists in [brackets]."
    return message


def _key_advice(written: str, known: Collection[str]) -> str:
    if written.isdigit():
        return "Write decimals with a point: a comma starts a new key."
    if re.search("[:=]", written):
        return "Write 'key: value', with a colon and a space."
    return suggestion(written, known)


def _located(message: str, section: Value, given: dict[str, Value], key: str) -> ConfigError:
    """Point a range check at its key, and a check across keys at the first one that it names."""
    prefix = f"{key}." if key else ""
    if (match := re.fullmatch(r"Expected `([^`]*)`(.*) - at `\$\.(\w+).*", message)) and match[3] in given:
        noun = {"int": "a whole number", "float": "a number", "str": "text"}.get(match[1], "a list")
        return given[match[3]].error(f"'{prefix}{match[3]}' must be {noun}{match[2]}.")
    named = [given[word] for word in re.findall(r"\w+", message) if word in given]
    return (named[0] if named else section).error(f"in '{key}': {message}" if key else message)
