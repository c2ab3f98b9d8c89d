"""The record beside each run: how it was made, which also tells whether it is up to date."""

import hashlib
import platform
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import msgspec
import xxhash
from msgspec import Struct, structs

from irkit import __version__
from irkit.config.sections import EvaluateSettings
from irkit.config.system import System
from irkit.experiments.experiment import Experiment
from irkit.storage.atomic import write_text

FORMAT_VERSION = 1
LIBRARIES = ("numpy", "numba", "pyarrow", "PyStemmer", "ir_datasets")


class Record(Struct, frozen=True):
    provenance: int
    config: dict[str, Any]  # cut down to what made the run; commands take the record in place of a config
    fingerprints: dict[str, str]  # of all that was read
    outputs: dict[str, str]  # hashes, by path within the output folder
    versions: dict[str, str]
    made: str
    seconds: float


def record_path(run: Path) -> Path:
    return run.with_suffix(".provenance.json")


def read_record(run: Path) -> Record | None:
    """None if the run has no record that this version understands, or was changed after it was written."""
    try:
        record = msgspec.json.decode(record_path(run).read_bytes(), type=Record)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    is_own = record.provenance == FORMAT_VERSION and record.outputs.get(run.name) == file_hash(run)
    return record if is_own else None


class Recipe:
    """All that decides the bytes of some runs. `sections` are the config's optional ones that take part."""

    def __init__(
        self, experiment: Experiment, systems: dict[str, System], read: dict[str, Any], **sections: Any
    ) -> None:
        self._output = experiment.output
        self._started = time.perf_counter()
        sections = dict.fromkeys(("rm3", "feedback", "simulation", "tune")) | sections
        evaluate = EvaluateSettings()
        if sections["tune"]:  # which grades are relevant decides the choice
            evaluate = EvaluateSettings(relevance_level=experiment.config.evaluate.relevance_level)
        config = structs.replace(experiment.config, systems=systems, evaluate=evaluate, **sections)
        self.config = plain(config) | ({} if sections["tune"] else {"systems": settings_of(systems)})
        index = experiment.index
        self.fingerprints = {
            "index": index.fingerprint,
            "priors": fingerprint(index.manifest.priors),
            "topics": fingerprint([experiment.topics, experiment.collection.structured]),
            **{name: fingerprint(value) for name, value in read.items()},
            **{path: file_hash(Path(path)) for system in systems.values() for path in _files_read(system)},
        }

    def is_current(self, run: Path) -> bool:
        record = read_record(run)
        return (
            record is not None
            and record.versions.get("irkit") == __version__
            and record.fingerprints == self.fingerprints
            and _settings(record.config) == _settings(self.config)
            and all(file_hash(self._output / name) == known for name, known in record.outputs.items())
        )

    def record(self, runs: Iterable[Path], others: Iterable[Path] = ()) -> None:
        """Write a record beside each run. The time is that since this recipe was made."""
        from importlib.metadata import version

        seconds, runs = round(time.perf_counter() - self._started, 3), list(runs)
        outputs = {path.relative_to(self._output).as_posix(): file_hash(path) for path in [*runs, *others]}
        versions = {"irkit": __version__, "python": platform.python_version()}
        versions |= {library: version(library) for library in LIBRARIES}
        made = datetime.now(UTC).isoformat(timespec="seconds")
        record = Record(FORMAT_VERSION, self.config, self.fingerprints, outputs, versions, made, seconds)
        for run in runs:
            write_text(record_path(run), msgspec.json.format(msgspec.json.encode(record)).decode() + "\n")


def fingerprint(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(value, enc_hook=repr))


def file_hash(path: Path) -> str:
    if not path.is_file():
        return "absent"
    with path.open("rb") as file:
        return hashlib.file_digest(file, cast(Any, xxhash.xxh3_128)).hexdigest()


def plain(value: Any) -> Any:
    encoded = msgspec.json.encode(value, enc_hook=lambda x: str(x) if isinstance(x, Path) else x.as_setting())
    return msgspec.json.decode(encoded)


def settings_of(systems: dict[str, System]) -> dict[str, Any]:
    return plain({name: {"pipeline": system.chain()} for name, system in systems.items()})


def _files_read(system: System) -> list[str]:
    from irkit.plugins.files import loaded

    files = [*map(str, system.chain().inputs()), *(file.path for file in loaded.files)]
    return [name + ending for name in files for ending in ("", "-wal")]


def _settings(config: dict[str, Any]) -> list[Any]:
    """Without paths, threads and the like: the fingerprints stand for the data, wherever it lies."""
    return [config[key] for key in ("systems", "depth", "rm3", "feedback", "simulation", "tune")]
