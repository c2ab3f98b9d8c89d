"""Files that appear whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from irkit.errors import StorageError

_PARTIAL, _HELD = ".irkit-partial", ".irkit-held"


@contextlib.contextmanager
def atomic_write(path: Path, admit: Callable[[Path, Path], None] | None = None) -> Iterator[BinaryIO]:
    """Write beside `path` and replace it on success. Of two writers, one whole file survives.

    This is for irkit's own folders. All else goes through `outputs.py`, whose `admit` may refuse to replace.
    """
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        with naming(path), path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(target.parent)
    partial = target.with_name(f".{secrets.token_hex(8)}{_PARTIAL}")
    lock = partial.with_suffix(_HELD)
    try:
        with naming(path, instead_of=partial.stem), FileLock(lock):
            with durable_write(partial) as file:
                yield file
            if admit:
                admit(partial, target)
            partial.replace(target)
            sync_folder(target.parent)
    finally:
        for temporary in (partial, lock):
            with contextlib.suppress(OSError):
                temporary.unlink()


@contextlib.contextmanager
def durable_write(path: Path) -> Iterator[BinaryIO]:
    """Write a new file through to the disk. Nothing should refer to it until then."""
    with naming(path), path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make new names survive a power cut, on the systems that allow it."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def naming(path: Path, instead_of: str | None = None) -> Iterator[None]:
    """A failed write, unlike a failed open, does not say which file it was for."""
    try:
        yield
    except OSError as error:
        if not error.filename or (instead_of and instead_of in str(error.filename)):
            error.filename = str(path)
        raise


@contextlib.contextmanager
def sole_writer(lock: Path, what: str) -> Iterator[None]:
    """Refuse a second writer. The system releases the lock of a process that dies."""
    try:
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise StorageError(f"Another process is writing {what}. Try again when it has finished.") from None
    with held:
        yield


def is_temporary(path: Path) -> bool:
    return path.suffix in (_PARTIAL, _HELD)


def clear_abandoned(folder: Path) -> None:
    """Delete what killed writers left behind: a live writer still holds its lock."""
    for found in folder.glob(".*.irkit-*"):
        lock = found.with_suffix(_HELD)
        if is_temporary(found):
            # The file may be another user's. Timeout is an OSError too.
            with contextlib.suppress(OSError), FileLock(lock).acquire(blocking=False):
                found.with_suffix(_PARTIAL).unlink(missing_ok=True)
                lock.unlink()
