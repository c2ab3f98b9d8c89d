"""Topics: TREC markup, XML, JSON, tables, SMART, NPL and Indri query files."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from irkit.errors import ConfigError, InputError
from irkit.formats.ids import encode_id, id_fault, unpadded
from irkit.formats.json_values import Numeral, json_objects
from irkit.formats.npl import is_npl, read_npl
from irkit.formats.smart import is_smart, read_smart
from irkit.formats.tables import (
    SEPARATORS,
    Layout,
    find_column,
    find_header,
    first_lines,
    has_quoted_cells,
    leading,
    name_key,
    parse_rows,
    require_distinct,
)
from irkit.formats.tagged_topics import read_tagged
from irkit.formats.text import excerpt, read_text
from irkit.formats.vectors import WeightedText, is_vector, topic_weights

Records: TypeAlias = Iterable[tuple[int, Mapping[str, Any]]]

ID_NAMES = (
    *("query_id", "qid", "topic_id", "id", "num", "number", "identifier", "docno"),
    *("topic_number", "query_number", "question_id", "topic", "no"),
)
_TITLE = ("title", "query", "text", "query_text", "question", "topic", "contents")
_DESCRIPTION = ("description", "desc", "question")
_NARRATIVE = ("narrative", "narr")
_FIELD_NAMES = {"title": _TITLE, "description": _DESCRIPTION, "desc": _DESCRIPTION}
_FIELD_NAMES |= dict.fromkeys(_NARRATIVE, _NARRATIVE)
_INDRI_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<parameters[\s>]", re.DOTALL)
_NUMBERED = re.compile(r'\s*+"?+(?=[A-Za-z_.-]*+[0-9])([\w.-]++)"?(?:\s*([,;|:])|\s)\s*(.*)')


def read_topics(
    path: Path | str, *, fields: Sequence[str] = ("title",), encoding: str = "utf-8", encode_ids: bool = False
) -> dict[str, str]:
    """Topic id to the text of the chosen fields, in the file's order. A topic's only text is its title."""
    text = read_text(path, encoding)
    if _INDRI_ROOT.match(text):
        from irkit.formats.parameters import read_indri_topics

        return read_indri_topics(path, encoding)
    return topics_of(_records(path, text), f"{path}", fields, encode_ids=encode_ids)


def is_structured(path: Path | str, encoding: str = "utf-8") -> bool:
    """Whether the file is one of Indri's, whose topics are written in the query language."""
    return bool(_INDRI_ROOT.match(read_text(path, encoding)))


def is_smart_file(path: Path | str, encoding: str = "utf-8") -> bool:
    return any(is_smart(line) for _, line in first_lines(path, encoding)[:1])


def topics_of(
    records: Records, source: str, fields: Sequence[str], *, encode_ids: bool = False, unit: str = "line"
) -> dict[str, str]:
    """Topics from numbered records of named texts."""
    if not (fields := [fields] if isinstance(fields, str) else fields):
        raise ConfigError("`collection.topic_fields` is empty. Name title, description or narrative.")
    topics: dict[str, str] = {}
    places: dict[str, int] = {}
    available: dict[str, None] = {}
    unmet = set(fields)
    for number, record in records:
        values = {name_key(key): _text(value) for key, value in record.items()}
        id_key = next((key for key in _ID_KEYS if key in values), "")
        topic = values.pop(id_key, "")
        topic = encode_id(topic) if encode_ids else topic
        if fault := id_fault(topic, "topic"):
            raise InputError(f"{source}, {unit} {number}: {fault}")
        available |= {key.strip().lower(): None for key in record if values.get(name_key(key))}
        found = {field: _field(values, field) for field in fields}
        unmet -= {field for field, text in found.items() if text is not None}
        text = " ".join(filter(None, found.values()))
        try:
            if (weights := topic_weights(record)) is not None:
                text = WeightedText.of(text, weights)
                unmet.discard("title")
        except InputError as error:
            raise InputError(f"{source}, {unit} {number}: {error}") from None
        if re.search(r"[\ud800-\udfff]", text):
            raise InputError(
                f"{source}, {unit} {number}: the text holds half of a character. Remove or mend it."
            )
        if repr(topics.setdefault(topic, text)) != repr(text):
            raise InputError(
                f"{source}, {unit} {number}: topic {topic} is also on {unit} {places[topic]}, with another "
                "text. Give each topic its own id."
            )
        places.setdefault(topic, number)
    if not topics:
        raise InputError(
            f"{source} holds no topics. The simplest form is an id, a tab and a query on each line."
        )
    if unmet:
        raise InputError(
            f"{source}: no topic has a field '{min(unmet)}'. Set `collection.topic_fields` to some of: "
            f"{', '.join(list(available)[:30]) or '(there are none)'}."
        )
    return topics


_ID_KEYS = tuple(map(name_key, ID_NAMES))


def _field(values: Mapping[str, str], field: str) -> str | None:
    """The first text under one of the field's names; None if the topic has none of the names."""
    keys = map(name_key, _FIELD_NAMES.get(field.strip().lower(), (field,)))
    texts = [values[key] for key in keys if key in values]
    if (
        not texts
        and field == "title"
        and len(values) == 1
        and not values.keys() & {*_DESCRIPTION, *_NARRATIVE}
    ):
        texts = list(values.values())
    return next(filter(None, texts), "") if texts else None


def _text(value: Any) -> str:
    items = value if isinstance(value, list | tuple) else [value]
    return " ".join(str(item).strip() for item in items if isinstance(item, str | int | float)).strip()


def _records(path: Path | str, text: str) -> Records:
    lines = list(enumerate(text.split("\n"), 1))
    if not (head := leading(lines)):
        return []
    start = head[0][1].lstrip()
    if start.startswith("<") or any(line.strip().lower() == "<top>" for _, line in head):
        return ((line, _unpadded(record, "num")) for line, record in read_tagged(path, text))
    if start.startswith(("{", "[")):
        return _json_records(path, text)
    if is_smart(start):
        return ((line, _smart_topic(record)) for line, record in read_smart(path, lines))
    if is_npl(line for _, line in head):
        return ((line, {"id": topic, "title": query.split()}) for line, topic, query in read_npl(path, lines))
    if layout := find_header(head, lambda cells: len(cells) > 1 and find_column(cells, ID_NAMES) is not None):
        require_distinct(path, layout, layout.header)
        rows = parse_rows(path, lines, layout, quoted=layout.separator != "\t" or has_quoted_cells(lines))
        return ((line, dict(zip(layout.header, cells, strict=True))) for line, cells in rows)
    if re.match(r'"[^"]*"\t', start):
        rows = parse_rows(path, lines, Layout("\t", ["id", "title"], 0))
        return ((line, {"id": topic, "title": query}) for line, (topic, query) in rows)
    return _id_and_text(path, lines, is_tabbed="\t" in head[0][1])


def _unpadded(record: dict[str, Any], key: str) -> dict[str, Any]:
    """TREC and SMART print topic 51 as 051, but judge it as 51."""
    if key in record:
        record[key] = unpadded(_text(record[key]))
    return record


def _smart_topic(record: dict[str, Any]) -> dict[str, Any]:
    words = " ".join(record.get("title", []) + record.get("text", [])).split()
    return _unpadded(record | {"title": words}, "id")


def _json_records(path: Path | str, text: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    objects = list(json_objects(text, lambda line: f"{path}, line {line}"))
    if len(objects) == 1 and find_column(list(objects[0][1]), ID_NAMES) is None:
        line, by_id = objects[0]
        objects = []
        for key, value in by_id.items():
            if isinstance(value, list):  # a wrapper, as in {"topics": [...]}
                objects += [(line, item if isinstance(item, dict) else {}) for item in value]
            elif is_vector(value) and all(isinstance(weight, Numeral) for weight in value.values()):
                objects.append((line, {"id": key, "vector": value}))
            else:
                objects.append((line, {"id": key} | (value if isinstance(value, dict) else {"title": value})))
    for line, record in objects:
        yield line, _translations(record.get("topics")) | record


def _translations(versions: Any) -> dict[str, Any]:
    """HC4 and NeuCLIR list versions of a topic. The first gives `title`, the first in Chinese `zho.title`."""
    fields: dict[str, Any] = {}
    for version in versions if isinstance(versions, list) else ():
        for key, value in version.items() if isinstance(version, dict) else ():
            if key.startswith("topic_"):
                fields.setdefault(name := key.removeprefix("topic_"), value)
                fields.setdefault(f"{version.get('lang')}.{name}", value)
    return fields


def _id_and_text(path: Path | str, lines: Iterable[tuple[int, str]], *, is_tabbed: bool) -> Records:
    """Without tabs an id must have a digit, or a plain list of queries would lose its first words."""
    for number, line in lines:
        if not line.strip(" " + SEPARATORS):
            continue
        if is_tabbed and "\t" in line:
            topic, query = line.split("\t", 1)
        elif not is_tabbed and (found := _NUMBERED.fullmatch(line)):
            topic, separator, query = found.groups()
            if separator and re.fullmatch(r'"(?:[^"]|"")*+"\s*', query):
                query = next(csv.reader([query]))[0]
        else:
            raise InputError(
                f"{path}, line {number}: expected a topic id, a tab and a query, but found {excerpt(line)}. "
                "A table may instead have a header such as 'id,query'."
            )
        yield number, {"id": topic, "title": query}
