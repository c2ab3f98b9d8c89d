"""Relevance judgments: TREC's four columns, three columns, tables with a header, JSON, SMART and NPL."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

from irkit.errors import InputError
from irkit.formats import limits
from irkit.formats.ids import encode_id, id_fault, is_writable, unpadded
from irkit.formats.json_values import json_objects
from irkit.formats.npl import is_npl, read_npl
from irkit.formats.tables import SEPARATORS, find_column, find_header, leading, parse_rows, require_distinct
from irkit.formats.text import excerpt, read_text

Qrels: TypeAlias = dict[str, dict[str, int]]
Judgment: TypeAlias = tuple[int, str, str, str]  # line, topic, document, grade

TOPIC_COLUMNS = ("query_id", "qid", "topic_id", "topic", "query", "topic_number", "question_id", "question")
DOCUMENT_COLUMNS = (
    "docno",
    "doc_id",
    "corpus_id",
    "document_id",
    "document",
    "doc",
    "did",
    "pid",
    "passage_id",
)
GRADE_COLUMNS = ("relevance", "rel", "grade", "label", "judgment", "judgement", "relevant", "rating", "score")
_BLANK = " " + SEPARATORS
_HEADER_ADVICE = " A table may instead have a header such as 'query_id,doc_id,relevance'."
_OTHER_FILES = {
    5: " Five columns are sampled judgments (prels), which ordinary measures would misread.",
    6: " Six columns are a run, not judgments.",
}


def read_qrels(path: Path | str, *, encoding: str = "utf-8", encode_ids: bool = False) -> Qrels:
    """Topic, then document, to grade. Identical lines collapse; conflicting ones are an error."""
    lines = read_text(path, encoding).split("\n")
    return qrels_of(lambda: _judgments(path, lines), str(path), encode_ids=encode_ids)


def qrels_of(
    judgments: Callable[[], Iterable[Judgment]], source: str, *, encode_ids: bool = False, unit: str = "line"
) -> Qrels:
    """`judgments` is called again to find the place of a fault."""
    qrels = collect_judgments(judgments, source, unit)
    if not qrels:
        raise InputError(f"{source} holds no judgments. Each line should read: topic 0 document grade.")
    if all(topic and "" not in docs and is_writable(topic + "".join(docs)) for topic, docs in qrels.items()):
        return qrels
    for number, topic, doc, _ in judgments():
        for kind, name in ("topic", topic), ("document", doc):
            if not (encode_ids and name) and (fault := id_fault(name, kind)):
                raise InputError(f"{source}, {unit} {number}: {fault}")
    return qrels_of(lambda: map(_encoded, judgments()), source, unit=unit)


def collect_judgments(judgments: Callable[[], Iterable[Judgment]], source: str, unit: str) -> Qrels:
    """Group judgments by topic, checking their grades but not their ids."""
    qrels: Qrels = defaultdict(dict)
    grades: dict[str, int] = {}
    for number, topic, doc, written in judgments():
        if (grade := grades.get(written)) is None:
            grade = grades[written] = _parse_grade(written, f"{source}, {unit} {number}")
        if qrels[topic].setdefault(doc, grade) != grade:
            first = next(other[0] for other in judgments() if other[1:3] == (topic, doc))
            raise InputError(
                f"{source}, {unit} {number}: topic {topic} grades document {doc} as {grade}, but as "
                f"{qrels[topic][doc]} on {unit} {first}. Keep one grade for each pair. Judgments by subtopic "
                "need collection.subtopics or the measure alpha_nDCG; those by assessor must be merged first."
            )
    return dict(qrels)


def _encoded(judgment: Judgment) -> Judgment:
    number, topic, doc, grade = judgment
    return number, encode_id(topic), encode_id(doc), grade


def _judgments(path: Path | str, lines: list[str]) -> Iterable[Judgment]:
    head = leading(enumerate(lines, 1))
    if head and head[0][1].lstrip().startswith(("{", "[")):
        return _json_judgments(path, "\n".join(lines))
    if layout := find_header(head, lambda header: None not in _columns(header)):
        topic, doc, grade = (at or 0 for at in _columns(layout.header))
        require_distinct(path, layout, [layout.header[at] for at in (topic, doc, grade)])
        rows = parse_rows(path, enumerate(lines, 1), layout)
        return ((line, row[topic], row[doc], row[grade]) for line, row in rows)
    if is_npl(line for _, line in head):
        records = read_npl(path, enumerate(lines, 1))
        return ((line, topic, doc, "1") for line, topic, docs in records for doc in docs.split())
    if _is_smart(_rows(path, lines)):
        return ((line, unpadded(row[0]), unpadded(row[1]), "1") for line, row in _rows(path, lines))
    named = _columns(head[0][1].split() if head and "#" not in head[0][1] else [])
    topic, doc, grade = (0, -2, -1) if None in named else (at or 0 for at in named)
    return ((line, row[topic], row[doc], row[grade]) for line, row in _rows(path, lines))


def _columns(names: list[str]) -> list[int | None]:
    topic, doc, grade = (
        find_column(names, each) for each in (TOPIC_COLUMNS, DOCUMENT_COLUMNS, GRADE_COLUMNS)
    )
    if doc is None:  # the third of three columns, if it is an id such as paper_id
        others = [at for at, name in enumerate(names) if at != topic and re.search(r"(?i)[ _-]id$", name)]
        doc = others[0] if len(others) == 1 == len(names) - 2 else None
    return [topic, doc, grade]


def _json_judgments(path: Path | str, text: str) -> Iterator[Judgment]:
    """Objects with the keys of a table's header, or `{topic: {document: grade}}`."""
    columns = cache(lambda keys: _columns(list(keys)))
    for line, record in json_objects(text, lambda line: f"{path}, line {line}"):
        if None not in (found := columns(tuple(record))):
            cells = ["" if value is None else str(value).strip() for value in record.values()]
            topic, doc, grade = (cells[at or 0] for at in found)
            yield line, topic, doc, grade
        elif all(isinstance(docs, dict) for docs in record.values()):
            yield from ((line, topic, doc, str(docs[doc])) for topic, docs in record.items() for doc in docs)
        else:
            raise InputError(f"{path}, line {line}: expected the keys query_id, doc_id and relevance.")


def _rows(path: Path | str, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """The cells of a file with no header, or one that only its grade column shows to be a header."""
    filled = [
        (number, line) for number, line in enumerate(lines, 1) if line.strip(_BLANK)[:1] not in ("", "#")
    ]
    if not filled:
        return
    split = _splitter(filled[0][1])
    first = split(filled[0][1])
    width = len(first) if len(first) in (3, 4) else -1
    for number, line in filled[width > 0 and first[-1].lower() in GRADE_COLUMNS :]:
        if len(cells := split(line)) != width:
            expected = f"{width} columns like the first line" if width > 0 else "'topic 0 document grade'"
            reason = _OTHER_FILES.get(len(cells), _HEADER_ADVICE) if width < 0 else ""
            raise InputError(f"{path}, line {number}: expected {expected}, found {excerpt(line)}.{reason}")
        yield number, cells


def _splitter(first: str) -> Callable[[str], list[str]]:
    """White space separates columns, unless the first line shows that cells may hold some, or are quoted."""
    for mark in SEPARATORS:
        cells = first.strip(_BLANK).split(mark)
        # In `1 0<tab>doc<tab>1` the space does separate columns.
        is_table = len(cells) >= 3 and len(cells[0].split()) == 1
        if is_table and (mark != "\t" or re.fullmatch(r'".*"|.* .*', cells[-2].strip())):
            return partial(_cells, mark)
    return str.split


def _cells(separator: str, line: str) -> list[str]:
    row = next(csv.reader([line.rstrip(_BLANK)], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _is_smart(rows: Iterable[tuple[int, list[str]]]) -> bool:
    """SMART lists the relevant pairs as `topic document 0 0`, padded with zeros."""
    docs = set()
    for _, cells in rows:
        if len(cells) != 4 or cells[2] != "0" or cells[3].strip("0."):
            return False
        docs.add(cells[1])
    return not docs <= {"0", "Q0"}


def _parse_grade(text: str, place: str) -> int:
    try:
        grade = float(re.sub(r",00?$", "", text.replace("\N{MINUS SIGN}", "-")))
    except ValueError:
        grade = math.nan
    if not grade.is_integer() or abs(grade) > limits.GRADE:
        raise InputError(
            f"{place}: the grade {excerpt(text)} is not a whole number between -{limits.GRADE:,} and "
            f"{limits.GRADE:,}. Write 0 for not relevant, and 1 or more for relevant."
        )
    return int(grade)
