"""The same passages in other formats, scripts and shapes, so that their timings compare."""

import csv
import functools
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from benchmarks.corpora import chinese
from benchmarks.worker import read_corpus

Passages = Iterable[tuple[str, str]]
Document = dict[str, Any]

PASSAGES_IN_A_LONG_DOCUMENT = 38  # about 2,000 words


def accented(text: str) -> str:
    return text.replace("er", "ér").replace("on", "ón").replace("'", "’")


def _respelt(spell: Callable[[str], str], passages: Passages) -> Iterator[Document]:
    return ({"id": name, "text": spell(text)} for name, text in passages)


def _long(passages: Passages) -> Iterator[Document]:
    while group := list(islice(passages, PASSAGES_IN_A_LONG_DOCUMENT)):
        yield {"id": group[0][0], "text": " ".join(text for _, text in group)}


def _many_fields(passages: Passages) -> Iterator[Document]:
    """Five words a field, out of fifty names."""
    for name, text in passages:
        pieces = re.findall(r"(?:\S+ ?){1,5}", text)
        yield {"id": name} | {f"f{(int(name) + i) % 50}": piece for i, piece in enumerate(pieces)}


def _titled(passages: Passages) -> Iterator[Document]:
    for name, text in passages:
        *title, body = text.split(" ", 8)
        yield {"id": name, "title": " ".join(title), "body": body}


def _fielded(passages: Passages) -> Iterator[Document]:
    for document in _titled(passages):
        year = 1970 + zlib.crc32(document["id"].encode()) % 50
        yield document | {"year": year, "date": f"{year}-06-15"}


SHAPES: dict[str, Callable[[Passages], Iterator[Document]]] = {
    "accented": functools.partial(_respelt, accented),
    "chinese": functools.partial(_respelt, chinese),
    "long": _long,
    "many-fields": _many_fields,
    "titled": _titled,
    "fielded": _fielded,
}


def write(corpus: str, name: str, output: str) -> None:
    """`name` is SHAPE.FORMAT, as in long.jsonl or plain.tsv."""
    shape, _, suffix = name.partition(".")
    documents = SHAPES.get(shape, functools.partial(_respelt, str))(read_corpus(corpus))
    if suffix == "parquet":
        pyarrow.parquet.write_table(pa.Table.from_pylist(list(documents)), Path(output))
        return
    opener = functools.partial(gzip.open, compresslevel=4) if suffix.endswith(".gz") else open
    with opener(output, "wt", encoding="utf-8", newline="") as file:
        if suffix == "csv":
            csv.writer(file).writerows([("id", "text"), *(document.values() for document in documents)])
        elif suffix == "tsv":
            file.writelines(map("{id}\t{text}\n".format_map, documents))
        elif suffix == "trec":
            file.writelines(
                map("<DOC>\n<DOCNO>{id}</DOCNO>\n<TEXT>\n{text}\n</TEXT>\n</DOC>\n".format_map, documents)
            )
        else:
            file.writelines(json.dumps(document, ensure_ascii=False) + "\n" for document in documents)
