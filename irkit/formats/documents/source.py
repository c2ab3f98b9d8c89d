"""Where documents come from: files, or objects in memory."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from irkit.errors import InputError
from irkit.formats.documents.batch import DocumentSource, Part
from irkit.formats.documents.chunks import file_chunks
from irkit.formats.documents.files import File, list_files
from irkit.formats.documents.options import ReadOptions, read_options
from irkit.formats.documents.parsed import BATCH_BYTES, Chunk
from irkit.formats.documents.parts import ChunkedSource, ChunkPart
from irkit.formats.documents.records import Record, record_chunks


class FileSource(ChunkedSource):
    """The documents in some files, folders, archives or glob patterns. Nothing is opened until it is needed.

    `fields` are the keys, columns or tags to index, and `id_field` the one with the id. `format` overrides
    what each file looks like. `encode_ids` percent-encodes white space in ids. With `indri_fields`, even
    none, tagged text is read as Indri reads it with these fields declared.
    """

    def __init__(
        self,
        paths: Sequence[Path | str] | Path | str,
        *,
        fields: Iterable[str] | None = None,
        id_field: str | None = None,
        format: str | None = None,
        encoding: str = "utf-8",
        encode_ids: bool = False,
        indri_fields: Iterable[str] | None = None,
    ) -> None:
        self.paths = [paths] if isinstance(paths, Path | str) else list(paths)
        self.options = read_options(fields, id_field, format, encoding, encode_ids, indri_fields)

    @staticmethod
    def of(files: list[File], options: Mapping[str, Any]) -> "FileSource":
        """Files that are listed already, read with the options that `describe` gave."""
        source = FileSource([], **options)
        source.listing = files
        return source

    @cached_property
    def listing(self) -> list[File]:
        return list_files(self.paths)

    @property
    def files(self) -> Sequence[Path]:
        return [file.path for file in self.listing]

    def describe(self) -> dict[str, Any]:
        return describe_options(self.options)

    def _chunks(self, size: int) -> Iterator[Chunk]:
        for number, file in enumerate(self.listing):
            yield from (chunk._replace(file=number) for chunk in file_chunks(file, self.options, size))


class MemorySource(ChunkedSource):
    """Documents as mappings or `(id, text)` pairs, or one mapping from ids to texts or to mappings."""

    files: Sequence[Path] = ()

    def __init__(
        self,
        documents: Iterable[Record | tuple[Any, Any]] | Mapping[Any, Any],
        *,
        fields: Iterable[str] | None = None,
        id_field: str | None = None,
        encode_ids: bool = False,
    ) -> None:
        self._documents = list(documents.items() if isinstance(documents, Mapping) else documents)
        self.options = read_options(fields, id_field, encode_ids=encode_ids)
        if fields is None and all(map(_is_id_and_vector, self._documents)):
            self._documents = [{"id": doc_id, "vector": vector} for doc_id, vector in self._documents]

    def describe(self) -> dict[str, Any]:
        """There are no files to watch, so a digest of the documents tells whether an index is stale."""
        import xxhash

        digest = xxhash.xxh3_128()
        for batch in ChunkPart(list(self._chunks(BATCH_BYTES)), self.options.encode_ids).batches():
            digest.update(repr(list(batch.fields)).encode())
            for array in (*batch.ids, *batch.pieces, batch.first_piece, *batch.fields.values()):
                digest.update(np.ascontiguousarray(array).data)
        return describe_options(self.options) | {"digest": digest.hexdigest()}

    def _chunks(self, size: int) -> Iterator[Chunk]:
        records = ((number, _as_record(number, item)) for number, item in enumerate(self._documents, 1))
        return record_chunks(records, "Document", self.options, size)


def _is_id_and_vector(document: Any) -> bool:
    match document:
        case (_, Mapping() as content) if not hasattr(document, "_asdict"):
            return not any(isinstance(value, str | Mapping | list | tuple) for value in content.values())
    return False


def _as_record(number: int, document: Any) -> Record:
    if isinstance(document, dict | Mapping):
        return document
    if hasattr(document, "_asdict"):
        return document._asdict()
    if isinstance(document, tuple | list) and len(document) == 2:
        doc_id, content = document
        return {**content, "id": doc_id} if isinstance(content, Mapping) else {"id": doc_id, "text": content}
    raise InputError(
        f"Document {number} is a {type(document).__name__}. Give a mapping, or an (id, text) pair."
    )


class ChainedSource:
    """Several sources, one after another."""

    def __init__(self, sources: Iterable[DocumentSource]) -> None:
        self._sources = list(sources)

    @property
    def files(self) -> Sequence[Path]:
        return [file for source in self._sources for file in source.files]

    def describe(self) -> dict[str, Any]:
        return {"sources": [source.describe() for source in self._sources]}

    def parts(self, size: int, known: Collection[str] = ()) -> Iterator[Part]:
        return (part for source in self._sources for part in source.parts(size, known))

    def locate(self, doc_id: str) -> list[str]:
        return [place for source in self._sources for place in source.locate(doc_id)]


def describe_options(options: ReadOptions) -> dict[str, Any]:
    """The options as they come back from JSON, so that the two compare equal."""
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in options._asdict().items()
    }
