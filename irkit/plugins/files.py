"""Running the files that a config names under `plugins`. No other file's code is ever run."""

import importlib.util
import linecache
import sys
import threading
import traceback
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from irkit.errors import ConfigError, IrkitError

_PACKAGE = str(Path(__file__).parents[1])


class PluginFile(NamedTuple):
    path: str
    source: bytes


class _Loaded:
    """The files of the latest config, and what they defined."""

    def __init__(self) -> None:
        self.files: tuple[PluginFile, ...] = ()
        self.running: tuple[PluginFile, ...] = ()  # the one being run now, after those before it
        self.undo: list[Callable[[], Any]] = []
        self.lock = threading.RLock()


loaded = _Loaded()


def read_plugins(paths: Sequence[Path]) -> tuple[PluginFile, ...]:
    files = []
    for path in dict.fromkeys(paths):
        if not path.is_file():
            raise ConfigError(f"There is no plug-in file {path}.")
        files.append(PluginFile(str(path), path.read_bytes()))
    return tuple(files)


def load_plugins(files: tuple[PluginFile, ...]) -> None:
    """Run the files in order, in place of those of an earlier config. One can import those before it."""
    with loaded.lock:
        if files == loaded.files:
            return
        while loaded.undo:
            loaded.undo.pop()()
        loaded.files = (PluginFile("", b""),)  # equal to no config's, should a file fail
        try:
            for count, file in enumerate(files, 1):
                loaded.running = files[:count]
                _run(file)
        finally:
            loaded.running = ()
        loaded.files = files


def users_traceback(error: BaseException) -> str:
    """An exception as Python prints it, without irkit's own frames."""
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(_PACKAGE)]
    return "".join(summary.format()).rstrip()


def _run(file: PluginFile) -> None:
    name = Path(file.path).stem
    if not name.isidentifier() or name in sys.modules or _is_another_module(name, file):
        name = f"irkit_plugin_{len(loaded.running)}"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = file.path
    loaded.undo.append(lambda: sys.modules.pop(name, None))
    linecache.checkcache(file.path)
    try:
        exec(compile(file.source, file.path, "exec", dont_inherit=True), vars(module))
    except IrkitError as error:
        raise ConfigError(f"{file.path}: {error}") from None
    except Exception as error:
        raise ConfigError(f"The plug-in {file.path} cannot be run.\n{users_traceback(error)}") from error


def _is_another_module(name: str, file: PluginFile) -> bool:
    found = importlib.util.find_spec(name)
    return found is not None and found.origin != file.path
