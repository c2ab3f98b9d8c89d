"""Errors that a user can cause and mend. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class IrkitError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class ConfigError(IrkitError):
    """A setting is unknown, out of range or at odds with another."""


class InputError(IrkitError):
    """A file of documents, topics, judgments, results or clicks cannot be read."""


class NotFoundError(InputError, KeyError, IndexError):
    """A run or an index has no such topic, document or term. It is also what a dictionary or list raises."""

    __str__ = InputError.__str__  # KeyError would put the message in quotes


class QueryError(IrkitError):
    """A query is malformed, names something that the index lacks, or is past a limit."""


class StorageError(IrkitError):
    """An index or weight store is missing, locked, stale or cannot be written."""


class CorruptionError(StorageError):
    """Stored bytes are not the ones that were written."""


class NewerFormatError(StorageError):
    """Stored data was written by a later irkit."""


class StaleError(IrkitError):
    """A run was made from other inputs than there are now."""


class ClusterError(IrkitError):
    """A Dask cluster cannot be reached, or a worker cannot do its part."""


class PluginError(IrkitError):
    """The user's own function raised an exception, or returned what it must not."""

    def __init__(self, function: str, problem: str, topic: str = "") -> None:
        super().__init__(function, problem, topic)
        self.function, self.problem, self.topic = function, problem, topic

    def __str__(self) -> str:
        return f"{self.function}{self.topic and f', on {self.topic},'} {self.problem}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them all when none is near."""
    names = sorted(known)
    if near := difflib.get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
