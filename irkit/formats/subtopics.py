"""Judgments by subtopic, as the diversity tasks have them: `topic subtopic document grade`."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from irkit.errors import InputError
from irkit.formats.frames import is_frame
from irkit.formats.qrels import Judgment, Qrels, qrels_of
from irkit.formats.text import excerpt, read_text

Subtopics = dict[str, dict[str, dict[str, int]]]  # topic, document, subtopic, grade

_LINE = "topic subtopic document grade"
_FIELDS = ("query_id", "qid"), ("subtopic_id", "iteration"), ("doc_id", "docno"), ("relevance", "label")


class SubtopicQrels(dict[str, dict[str, int]]):
    """Ordinary qrels, in which a document has its highest grade, that also keep each subtopic's grade."""

    def __init__(self, subtopics: Subtopics) -> None:
        super().__init__(
            (topic, {doc: max(grades.values()) for doc, grades in docs.items()})
            for topic, docs in subtopics.items()
        )
        self.subtopics = subtopics

    def restricted(self, kept: Qrels) -> "SubtopicQrels":
        """Only the topics and documents of `kept`."""
        return SubtopicQrels(
            {topic: {doc: self.subtopics[topic][doc] for doc in kept[topic]} for topic in kept}
        )

    def regraded(self, new: Mapping[int, int]) -> "SubtopicQrels":
        def mapped(grades: dict[str, int]) -> dict[str, int]:
            return {subtopic: new.get(old, old) for subtopic, old in grades.items()}

        return SubtopicQrels(
            {topic: {doc: mapped(docs[doc]) for doc in docs} for topic, docs in self.subtopics.items()}
        )


def read_subtopic_qrels(
    path: Path | str, *, encoding: str = "utf-8", encode_ids: bool = False
) -> SubtopicQrels:
    """Read a file in the form of the TREC Web track's diversity judgments."""

    def judgments() -> Iterator[tuple[str, Judgment]]:
        for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
            if not (cells := line.split()) or cells[0].startswith("#"):
                continue
            if len(cells) != 4:
                raise InputError(f"{path}, line {number}: expected '{_LINE}', found {excerpt(line)}.")
            yield cells[1], (number, cells[0], cells[2], cells[3])

    return _with_several(subtopic_qrels_of(judgments(), str(path), encode_ids=encode_ids), str(path))


def as_subtopic_qrels(given: Any) -> SubtopicQrels:
    """Read a file, or rows with the fields of ir_datasets or ir_measures: a DataFrame or named tuples."""
    if isinstance(given, Path | str):
        return read_subtopic_qrels(given)
    rows = given.itertuples() if is_frame(given) else given

    def judgments() -> Iterator[tuple[str, Judgment]]:
        for number, row in enumerate(rows):
            topic, subtopic, doc, grade = (_field(row, names) for names in _FIELDS)
            yield subtopic, (number, topic, doc, grade)

    return _with_several(subtopic_qrels_of(judgments(), "The qrels table", unit="row"), "The qrels table")


def _with_several(qrels: SubtopicQrels, source: str) -> SubtopicQrels:
    """The second column of ordinary qrels is 0, or a mark that is the same throughout a topic."""
    if any(len(set().union(*docs.values())) > 1 for docs in qrels.subtopics.values()):
        return qrels
    raise InputError(
        f"{source} does not judge by subtopic: no topic has two. Each line should read: {_LINE}."
    )


def _field(row: object, names: tuple[str, str]) -> str:
    for name in names:
        if hasattr(row, name):
            return str(getattr(row, name))
    raise InputError(
        "Give judgments by subtopic as a file, or as rows with query_id, subtopic_id, doc_id and relevance."
    )


def subtopic_qrels_of(
    judgments: Iterable[tuple[str, Judgment]], source: str, *, encode_ids: bool = False, unit: str = "line"
) -> SubtopicQrels:
    """Collect judgments that each come with their subtopic."""
    groups: dict[tuple[str, str], list[Judgment]] = {}
    for subtopic, judgment in judgments:
        groups.setdefault((judgment[1], subtopic), []).append(judgment)
    if not groups:
        raise InputError(f"{source} holds no judgments. Each line should read: {_LINE}.")
    subtopics: Subtopics = {}
    for (_, subtopic), group in groups.items():
        for topic, grades in qrels_of(group.__iter__, source, encode_ids=encode_ids, unit=unit).items():
            for doc, grade in grades.items():
                subtopics.setdefault(topic, {}).setdefault(doc, {})[subtopic] = grade
    return SubtopicQrels(subtopics)
