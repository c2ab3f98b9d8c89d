"""The cells of a run file, as Arrow columns: TREC lines, MS MARCO's and ColBERT's, tables and JSON."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irkit.errors import InputError
from irkit.formats import limits
from irkit.formats.qrels import DOCUMENT_COLUMNS, TOPIC_COLUMNS
from irkit.formats.tables import Layout, find_column, find_layout, first_lines, read_columns
from irkit.formats.text import excerpt, format_suffix, numbered_lines, open_binary, read_text, text_stream
from irkit.storage.arrays import Bytes, Ints
from irkit.storage.arrow import arrow_ints
from irkit.storage.strings import Strings

BLOCK_CHARACTERS = 1 << 19  # a block's temporary arrays then stay in the processor's cache
TREC_LINE = "topic Q0 document rank score tag"

_NAMES = {
    "topic": TOPIC_COLUMNS,
    "doc": ("docno", *DOCUMENT_COLUMNS),  # beside it, PyTerrier's docid is an internal number
    "score": ("score", "sim", "similarity"),
    "rank": ("rank", "position"),
    "tag": ("tag",),
}
_HEADERLESS = {
    3: ["topic", "doc", "rank"],
    4: ["topic", "doc", "rank", "score"],
    5: ["topic", "q0", "doc", "rank", "score"],
    6: ["topic", "q0", "doc", "rank", "score", "tag"],
}


class Cells(NamedTuple):
    """Some rows of a file. The columns are Arrow strings; `rank` or `score` may be absent.

    If there is a `tag`, only its first cell counts.
    """

    columns: dict[str, Any]
    lines: Ints | None  # JSON has none
    unlabelled: bool = False  # neither a header nor TREC's shape says what the columns are


def read_cells(path: Path, encoding: str) -> Iterable[Cells]:
    head = [(number, line) for number, line in first_lines(path, encoding) if not _is_comment(line.split())]
    if not head:
        return []
    number, line = head[0]
    if format_suffix(path) == ".json" or line.lstrip().startswith("{"):
        return [_json_cells(path, encoding)]
    for order in "score", "rank":
        if layout := find_layout(path, {key: _NAMES[key] for key in ("topic", "doc", order)}, encoding):
            return _table_cells(path, layout, encoding)
    for separator in ";,|" + "\t" * line.startswith('"'):  # bare tabs are white space, which is faster
        cells = line.rstrip(separator).split(separator)
        if len(cells) in _HEADERLESS and all(len(cell.split()) == 1 for cell in cells[:3]):
            return _table_cells(path, Layout(separator, _HEADERLESS[len(cells)], 0), encoding)
    for header_line, text in head:
        words = text.lower().split()
        named = all(find_column(words, _NAMES[key]) is not None for key in ("topic", "doc"))
        if named and not any(map(_is_number, words)):
            return _spaced_cells(path, encoding, words, header_line)
    if (header := _HEADERLESS.get(min(len(line.split()), 6))) is None:
        raise InputError(f"{path}, line {number}: expected '{TREC_LINE}', found {excerpt(line)}.")
    return _spaced_cells(path, encoding, header, 0)


def _is_comment(words: list[str]) -> bool:
    return not words or (words[0].startswith("#") and words[1:2] != ["Q0"])


def _spaced_cells(path: Path, encoding: str, header: list[str], header_line: int) -> Iterator[Cells]:
    wanted = {key: at for key, names in _NAMES.items() if (at := find_column(header, names)) is not None}
    if not wanted.keys() & {"score", "rank"}:
        raise InputError(f"{path}, line {header_line}: the header names neither a score nor a rank column.")
    first_line = 1
    for block in _blocks(path, encoding):
        filled = block.widths > 0
        filled[: max(header_line - first_line + 1, 0)] = False
        for row in np.flatnonzero(filled & (block.initials == ord("#"))).tolist():
            filled[row] = not _is_comment(block.line(row))
        for row in np.flatnonzero(filled & (block.widths != len(header))).tolist():
            _check_width(block.line(row), header, f"{path}, line {first_line + row}")
        rows = np.flatnonzero(filled)
        columns = {key: block.column(rows[:1] if key == "tag" else rows, at) for key, at in wanted.items()}
        yield Cells(columns, first_line + rows, unlabelled=not header_line and len(header) < 5)
        first_line += len(filled) - 1


def _blocks(path: Path, encoding: str) -> Iterator["_Block"]:
    with open_binary(path) as file:
        stream = text_stream(file, encoding)
        try:
            while text := stream.read(BLOCK_CHARACTERS) + stream.readline(limits.RECORD_BYTES):
                if len(text) > limits.RECORD_BYTES:
                    raise limits.record_error(str(path))
                text = text.replace("\ufeff", "")  # joined files each bring their own mark
                yield _Block(np.frombuffer(f"\n{text}\n".encode(), np.uint8))
        except UnicodeError:
            deque(numbered_lines(path, encoding), 0)  # meets the same fault, and names its line
            raise


class _Block:
    """Text that starts and ends with a line feed, cut into words with no loop over its lines."""

    def __init__(self, data: Bytes) -> None:
        gaps = data <= ord(" ")
        edges = np.append(np.flatnonzero(gaps[1:] != gaps[:-1]) + 1, len(data))
        # With the edges as offsets, the even strings are the words and the odd ones the gaps.
        self._pieces = Strings(data, edges).to_arrow()
        bounds = np.searchsorted(edges, np.flatnonzero(data == ord("\n")), side="right")
        self._firsts = bounds[:-1]
        self.widths = np.diff(bounds) // 2
        self.initials = data.take(edges[self._firsts], mode="clip")

    def column(self, rows: Ints, number: int) -> Any:
        return self._pieces.take(arrow_ints(self._firsts[rows] + 2 * number))

    def line(self, row: int) -> list[str]:
        return self._pieces.slice(self._firsts[row], 2 * self.widths[row]).to_pylist()[::2]


def _check_width(words: list[str], header: list[str], place: str) -> None:
    # trec_eval ignores what follows the tag. A number in the tag's place is a score that was pushed there.
    if header[-1] == "tag" and len(words) > len(header) and not _is_number(words[len(header) - 1]):
        return
    remedy = "An id cannot hold white space." if len(words) > len(header) else "Is the file cut short?"
    raise InputError(
        f"{place}: expected {len(header)} columns ({' '.join(header)}), found {len(words)} in "
        f"{excerpt(' '.join(words))}. {remedy}"
    )


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _table_cells(path: Path, layout: Layout, encoding: str) -> Iterator[Cells]:
    rows = read_columns(path, layout, _NAMES, encoding)
    while batch := list(islice(rows, 1 << 14)):
        columns = {key: pa.array([row[key] for _, row in batch], pa.large_string()) for key in batch[0][1]}
        for line, row in batch:
            if not row["topic"] or not row["doc"]:
                raise InputError(f"{path}, line {line}: the topic or document id is empty.")
        if layout.separator == ";" and "score" in columns:  # where the comma is the decimal mark
            columns["score"] = pc.replace_substring(columns["score"], ",", ".")
        lines = np.array([line for line, _ in batch])
        yield Cells(columns, lines, unlabelled=not layout.header_line and len(layout.header) < 5)


def _json_cells(path: Path, encoding: str) -> Cells:
    """`{topic: {document: score}}`, read as pairs so that a repeated document is noticed."""
    shape = "A run in JSON is one object, {topic: {document: score}}."
    text = read_text(path, encoding)
    try:
        topics = json.loads(text, object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str)
        if not isinstance(topics, tuple) or not all(isinstance(ranking, tuple) for _, ranking in topics):
            raise InputError(f"{path} has another shape. {shape}")
        columns = {
            "topic": [topic for topic, ranking in topics for _ in ranking],
            "doc": [doc for _, ranking in topics for doc, _ in ranking],
            "score": [str(score) for _, ranking in topics for _, score in ranking],
        }
        return Cells({key: Strings.of(cells).to_arrow() for key, cells in columns.items()}, None)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}. {shape}") from None
