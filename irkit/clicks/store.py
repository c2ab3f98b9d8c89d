"""Numbered versions of learnt weights, in one SQLite file.

One transaction adds a version and makes it live, and it changes afterwards only to lose evidence. With
SQLite's write-ahead log a search reads one whole version without waiting for a learner, and a learner that
dies leaves nothing. Format 1 is read as it is, and upgraded by the first write.
"""

import contextlib
import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import Struct, field, structs
from xxhash import xxh3_64_hexdigest, xxh3_128

from irkit.clicks.check.verdict import Check
from irkit.clicks.learning import Knowledge, Weights
from irkit.clicks.packing import pack, unpack
from irkit.errors import ConfigError, CorruptionError, NewerFormatError, StorageError
from irkit.storage.arrays import Array, Flags
from irkit.storage.atomic import sole_writer

FORMAT = 2
SIMULATE = "simulate"  # the action of a version that learnt from simulated clicks
_APPLICATION = int.from_bytes(b"irkw")
_CHUNK = 64 << 20  # SQLite refuses a value of over 1 GB
_PRIVATE = 0o600
_SIDE_FILES = ("-wal", "-shm")
UNNAMED_ALARM = "a leading result fell"
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE parts (version INTEGER, name TEXT, chunk INTEGER, data BLOB,"
    " PRIMARY KEY (version, name, chunk))",
)

log = logging.getLogger(__name__)


class Version(Struct, frozen=True, kw_only=True):
    """Version 0 is the static ranking, which every store starts from."""

    number: int = 0
    parent: int = 0  # the version that was live when this one was made
    held_parent: int | None = None  # the version that it was learnt from, if that one was held back
    fresh: bool = False  # owes nothing to its parent
    action: str = "start"
    learner: str | None = None
    first_day: str | None = None  # of the evidence that it holds
    last_day: str | None = None
    weights: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    alarms: list[str] = field(default_factory=list)
    revision: int = 0  # how often evidence was taken out of it
    screened: bool = False  # holds no personal data
    check: Check | None = None


class WeightStore:
    """Use it in a `with` block, which is one transaction. Only a store opened to write is created."""

    def __init__(self, path: Path | str, *, write: bool = False, create: bool = False) -> None:
        self.path, self._write, self._create = Path(path), write or create, create
        self._exits = contextlib.ExitStack()
        self._format, self._scrub = FORMAT, False

    def __enter__(self) -> Self:
        self._exits.enter_context(self._transaction())
        return self

    def __exit__(self, *failure: Any) -> None:
        self._exits.__exit__(*failure)

    @property
    def live(self) -> int:
        if (number := self._get(0, "live", int)) is None:
            raise CorruptionError(f"{self.path} is damaged: no version is live. Roll back to one by number.")
        return number

    @property
    def head(self) -> int:
        """The version that the next one is learnt from: one that is held back, or else the live one."""
        if self._format == 1:
            latest = self.version(self.next_number() - 1)
            return latest.number if latest.alarms and latest.parent == self.live else self.live
        return self._get(0, "held", int) or self.live

    def intact(self) -> list[Version]:
        """The versions that have weights, and have not been pruned."""
        rows = self._database.execute("SELECT DISTINCT version FROM parts WHERE name = 'weights' ORDER BY 1")
        return [self.version(number) for (number,) in rows.fetchall()]

    def versions(self) -> list[Version]:
        rows = self._database.execute("SELECT DISTINCT version FROM parts WHERE name = 'version' ORDER BY 1")
        return [Version(), *(self.version(number) for (number,) in rows.fetchall())]

    def version(self, number: int) -> Version:
        if (found := self._get(number, "version", Version) if number else Version()) is None:
            raise ConfigError(f"{self.path} has no version {number}. `irkit feedback status` lists them.")
        if self._format == 1:  # whose alarms quote queries, and whose evidence is one sum
            return structs.replace(
                found, first_day=found.last_day, alarms=[UNNAMED_ALARM] * len(found.alarms)
            )
        return found

    def weights(self, number: int) -> Weights | None:
        return self._content(number, "weights", Weights)

    def knowledge(self, number: int) -> Knowledge | None:
        return self._content(number, "knowledge", Knowledge)

    def fingerprint(self, number: int) -> str:
        """A hash of what searches read of a version. It changes only if evidence is taken out of it."""
        digest = xxh3_128(str(self.version(number).revision).encode())
        for chunk in self._chunks(number, "weights"):
            digest.update(chunk)
        return digest.hexdigest()

    def has_learnt(self, keys: Array, number: int) -> Flags:
        """Which of these pages are in a version, through it or a version that it was learnt from."""
        order = np.argsort(keys)
        ordered, known = keys[order], np.zeros(len(keys), np.bool_)
        for earlier in self._page_keys(number):
            known[order] |= earlier.take(earlier.searchsorted(ordered), mode="clip") == ordered
        return known

    def pages(self, number: int) -> Array:
        """The keys of all the pages in a version, those that were learnt first coming first."""
        return np.concatenate([np.empty(0, np.uint64), *reversed(list(self._page_keys(number)))])

    @property
    def is_simulated(self) -> bool:
        """Whether the live version owes anything to simulated clicks."""
        return any(version.action == SIMULATE for version in self._lineage(self.live))

    def add(self, version: Version, parts: Mapping[str, object]) -> None:
        """`parts` may hold the version's weights, its knowledge and the sorted keys of its new pages."""
        for name, value in {"version": version, **parts}.items():
            self._put(version.number, name, value)

    def next_number(self) -> int:
        return self._database.execute("SELECT coalesce(max(version), 0) + 1 FROM parts").fetchone()[0]

    def make_live(self, number: int) -> None:
        self.weights(number)  # refuses a version that is absent, pruned or damaged
        self._put(0, "live", number)
        self.hold(0)

    def hold(self, number: int) -> None:
        """Learn the next version from this one, although it is not live."""
        self._put(0, "held", number)

    def prune(self, keep: int) -> int:
        """Free all but the live version, a held-back one and the latest ones."""
        spared, latest = (self.live, self.head), self.next_number() - 1
        numbers = [each.number for each in self.intact() if each.number <= latest - keep]
        return self.free(number for number in numbers if number not in spared)

    def free(self, numbers: Iterable[int]) -> int:
        """Delete the weights and evidence of some versions, and say how many. Their pages stay known."""
        rows = [(number,) for number in numbers]
        self._database.executemany(
            "DELETE FROM parts WHERE version = ? AND name IN ('weights', 'knowledge')", rows
        )
        self.scrub()
        return len(rows)

    def scrub(self) -> None:
        """When this transaction ends, leave no copy of what it deleted in the write-ahead log."""
        self._scrub = True

    @property
    def accepted(self) -> dict[str, list[str]]:
        """The recorded top results of each regression query, by its `query_id`."""
        return self.noted("accepted", dict[str, list[str]]) or {}

    def accept(self, results: dict[str, list[str]]) -> None:
        self.note("accepted", results)

    def noted(self, name: str, kind: Any) -> Any:
        """A record that belongs to no version, or None."""
        return self._get(0, name, kind)

    def note(self, name: str, value: object) -> None:
        self._put(0, name, value)

    def _page_keys(self, number: int) -> Iterator[Array]:
        for version in self._lineage(number):
            if (keys := self._get(version.number, "pages", Array)) is not None and len(keys):
                yield keys

    def _lineage(self, number: int) -> Iterator[Version]:
        """A version, then those that it was learnt from."""
        while number:
            yield (version := self.version(number))
            number = 0 if version.fresh else version.held_parent or version.parent

    def _content(self, number: int, name: str, kind: Any) -> Any:
        if self.version(number).learner is None:
            return None
        if (found := self._get(number, name, kind)) is None:
            raise StorageError(
                f"Version {number} of {self.path} was pruned or has expired. Choose a later one."
            )
        return found

    def _chunks(self, number: int, name: str) -> list[bytes]:
        query = "SELECT data FROM parts WHERE version = ? AND name = ? ORDER BY chunk"
        return [data for (data,) in self._database.execute(query, (number, name))]

    def _get(self, number: int, name: str, kind: Any) -> Any:
        chunks = self._chunks(number, name)
        try:
            return unpack(b"".join(chunks), kind) if chunks else None
        except (ValueError, TypeError):
            raise CorruptionError(
                f"{self.path} is damaged: the {name} of version {number} cannot be read. "
                "Roll back to another version, or learn the logs into a new store."
            ) from None

    def _put(self, number: int, name: str, value: object) -> None:
        data = memoryview(pack(value))
        self._database.execute("DELETE FROM parts WHERE version = ? AND name = ?", (number, name))
        rows = ((number, name, begin, data[begin : begin + _CHUNK]) for begin in range(0, len(data), _CHUNK))
        self._database.executemany("INSERT INTO parts VALUES (?, ?, ?, ?)", rows)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        if self.path.is_dir():
            raise StorageError(f"{self.path} is a folder, but a weight store is one file. Name another path.")
        if not self._create and not self.path.exists():
            raise self._absent()
        if self.path.exists() and not os.access(self.path, os.R_OK):
            raise StorageError(
                f"{self.path} is private to its owner. Run as that user, or share it (chgrp, chmod 640)."
            )
        with contextlib.ExitStack() as stack:
            try:
                if self._write:
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                    real = self.path.resolve()
                    stack.enter_context(
                        sole_writer(lock := real.with_name(f".{real.name}.lock"), str(self.path))
                    )
                    _make_private(lock)
                    if not real.exists():
                        real.touch(_PRIVATE)  # SQLite gives its side files the same mode
                self._database = database = stack.enter_context(contextlib.closing(self._connect()))
                self._begin(database)
                yield
                database.execute("COMMIT")
                if self._scrub:
                    self._empty_log()
            except (sqlite3.Error, UnicodeDecodeError) as error:
                raise self._failure(error) from None

    def _connect(self) -> sqlite3.Connection:
        # Reading a write-ahead log needs files beside the store, unless SQLite is told that nobody can write.
        real = self.path.resolve()
        frozen = not os.access(real.parent, os.W_OK) and not Path(f"{real}-wal").exists()
        uri = real.as_uri() + ("?immutable=1" if frozen else "")
        return sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)

    def _begin(self, database: sqlite3.Connection) -> None:
        query = (
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        application, version, tables = database.execute(query).fetchone()
        if not tables and not application:  # new, or left by a first learner that died
            if not self._create:
                raise self._absent()
            database.execute("PRAGMA journal_mode = WAL")
        elif application != _APPLICATION:
            raise StorageError(f"{self.path} is not an irkit weight store. Name another path.")
        elif version > FORMAT:
            raise NewerFormatError(
                f"{self.path} has format {version}, and this irkit reads up to {FORMAT}. Upgrade irkit."
            )
        if self._write:
            database.execute("PRAGMA secure_delete = ON")
        if self._write and (version == 1 or not tables):
            for suffix in ("", *_SIDE_FILES):
                _make_private(Path(f"{self.path.resolve()}{suffix}"))
        if self._write and version == 1:
            database.execute("VACUUM")  # its free pages may hold what was pruned
        database.execute("BEGIN IMMEDIATE" if self._write else "BEGIN")
        for statement in () if tables else _SCHEMA:
            database.execute(statement)
        if not tables:
            self._put(0, "live", 0)
        # Asked again, as a writer may have upgraded the file just before this transaction began.
        (self._format,) = database.execute("SELECT * FROM pragma_user_version").fetchone()
        if self._write and self._format == 1:
            self._upgrade()

    def _upgrade(self) -> None:
        for version in self.versions()[1:]:
            self.add(version, {})
        self.hold(self.head)
        self.accept({query_id(query): docs for query, docs in self.accepted.items()})
        self._database.execute(f"PRAGMA user_version = {FORMAT}")
        self._format, self._scrub = FORMAT, True

    def _empty_log(self) -> None:
        """Copy the write-ahead log into the file and empty it, so that neither keeps what was deleted."""
        try:
            (busy, *_) = self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except sqlite3.OperationalError:  # a full disk, after the change itself was committed
            busy = True
        if busy:
            log.warning(
                "%s is being read or the disk is full, so what was deleted stays in its bytes for now. "
                "It goes when the last program closes the file.",
                self.path,
            )

    def _absent(self) -> StorageError:
        return StorageError(
            f"There is no weight store at {self.path}. Check the path, or make one with "
            "`irkit feedback learn` (or an empty one with `irkit feedback reset`)."
        )

    def _failure(self, error: Exception) -> StorageError:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return CorruptionError(f"{self.path} is damaged or is not a weight store: {error}.")
        return StorageError(
            f"Cannot use the weight store {self.path}: {error}. It is unchanged. "
            "Check the disk's free space and the folder's permissions."
        )


def query_id(query: str) -> str:
    return xxh3_64_hexdigest(query.encode())


def _make_private(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError, PermissionError):  # a file that its owner has shared
        path.chmod(path.stat().st_mode & _PRIVATE)
