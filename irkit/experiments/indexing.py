"""A config's index: whether it is what the config's documents give now, and making it so."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import xxhash

from irkit.config.sections import Config
from irkit.datasets.collection import Collection
from irkit.errors import ConfigError, CorruptionError, InputError, StorageError
from irkit.executor import Executor
from irkit.experiments.display.progress import progress
from irkit.index import sources
from irkit.index.manifest import MANIFEST, read_manifest
from irkit.index.settings import IndexSettings

if TYPE_CHECKING:
    from irkit.index.reader import Index

log = logging.getLogger(__name__)


def staleness(config: Config) -> str | None:
    """Why the index is not what the config's documents give now, or None if it is."""
    folder, collection = Path(config.index.path), config.collection
    if not (collection.documents or collection.dataset) and (folder / MANIFEST).exists():
        # Built elsewhere, as by `irkit indri`: its own settings hold, unless the config asks for others.
        asks = sources.schema_of(config.index) != sources.schema_of(IndexSettings())
        return sources.staleness(folder, None, config.index) if asks else None
    try:
        return sources.staleness(folder, Collection(collection).documents(), config.index)
    except (InputError, ConfigError) as error:
        if not (folder / MANIFEST).exists():
            raise
        log.warning("Using the index as it is, since its documents cannot be checked. %s", error)
        return sources.staleness(folder, None, config.index)


def documents_fingerprint(config: Config) -> str | None:
    """A digest of the documents as they are now. None if neither they nor an index of them can be found."""
    folder = Path(config.index.path)
    try:
        source = sources.record_source(Collection(config.collection).documents(), folder)
    except (InputError, ConfigError):
        if not (folder / MANIFEST).exists():
            return None
        source = read_manifest(folder).sources[0]
    hashes = [file.hash for file in source.files]
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode([source.description, hashes]))


def source_records(config: Config) -> list[dict[str, Any]]:
    """What the index holds documents from, as JSON."""
    return [source.description for source in read_manifest(Path(config.index.path)).sources]


def open_index(config: Config) -> "Index":
    """The index, unless it is stale."""
    from irkit.index.reader import Index

    index = Index(config.index.path)
    if reason := staleness(config):
        raise StorageError(
            f"The index at {index.path} is stale: {reason}. Rebuild it with irkit build-index."
        )
    return index


def build_index(config: Config, executor: Executor, *, append: bool = False, force: bool = False) -> "Index":
    from irkit.index import build

    settings, source = config.index, Collection(config.collection).documents()
    _check_output_is_apart(config)
    with progress(desc="indexing", unit=" documents", unit_scale=True) as bar:
        index = build.build_index(
            source, settings.path, settings, executor=executor, append=append, progress=bar.update
        )
    totals = index.statistics
    log.info("%s: %s documents, %s terms", settings.path, f"{totals.documents:,}", f"{totals.terms:,}")
    return index


def update_index(config: Config, executor: Executor) -> "Index":
    """Build the index if it is missing, stale or cannot be opened."""
    from irkit.index.reader import Index

    if not (reason := staleness(config)):
        try:
            return Index(config.index.path)
        except CorruptionError:
            reason = "it is damaged"
    log.info("Building the index: %s.", reason)
    return build_index(config, executor)


def _check_output_is_apart(config: Config) -> None:
    named = config.collection.documents or []
    for folder in [named] if isinstance(named, str) else named:
        if Path(config.output).resolve().is_relative_to(Path(folder).resolve()):
            raise ConfigError(
                f"The output folder {config.output} is inside the documents' folder {folder}, so runs "
                "would be indexed. Move `output`, or name the documents by a glob such as '**/*.md'."
            )
