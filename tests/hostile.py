"""Calls every public method of an object with arguments that no caller should give."""

import inspect
import itertools
import random

import numpy as np

from irkit.errors import IrkitError
from irkit.storage.strings import Strings

_BYTES = np.frombuffer(bytearray(b"abc"), np.uint8)
SCALARS = [
    *(
        0,
        1,
        2,
        3,
        -1,
        -5,
        2**31,
        2**32,
        2**32 + 1,
        2**63,
        -(2**63),
        2**64 + 1,
        10**30,
        np.uint8(1),
        np.int8(-1),
    ),
    *(0.0, 0.5, float("nan"), float("inf"), 1j, None, object(), ...),
    *("", "a", "1", "run", "year", "é", "\0", "\ud800", "\U0010ffff", "x" * 5000, b"a"),
]
CONTAINERS = [
    *([], (), {}, set(), {"a": 1}, {"a": {"b": None}}, {"a": {"b": 1}}, [[0]], [[0], [0, 1]], [[]], slice(1)),
    *(range(2), range(-1, 1), range(10**18), range(1, -1, -1)),
    *(np.array(0), np.zeros((2, 2), int), np.arange(4)[::2], np.array([1, 0], ">i4"), np.array(["a", "zz"])),
    *(np.array([2**64 - 1], np.uint64), np.array([2**32 - 1], np.uint32), np.array([0], "m8[s]")),
    *(np.ones(size, bool) for size in range(5)),
    *(np.array([0.0, 1.0, np.nan]), np.array([0, None]), np.broadcast_to(np.int64(1), 3)),
    *(Strings(_BYTES, np.array(offsets)) for offsets in ([0, 1, 2, 3], [0, 2**40], [0, -9, 3], [5, 1], [])),
    Strings(_BYTES.astype(float), np.array([0, 3])),
    Strings(_BYTES, np.ma.array([0, 2**40, 3], mask=[False, True, False])),
    Strings(None, None),
]


def hostile_values(chance):
    lists = [chance.choices(SCALARS, k=chance.randint(1, 2)) for _ in range(150)]
    return [*SCALARS, *CONTAINERS, *([value] for value in SCALARS), *lists]


def calls_with_hostile_arguments(subject, skipped=(), seed=0):
    """Yields the name, arguments and result of each call that does not raise an `IrkitError`."""
    chance = random.Random(seed)
    values = hostile_values(chance)
    for name, method in inspect.getmembers(subject, inspect.ismethod) + inspect.getmembers(
        subject, inspect.isfunction
    ):
        if name.startswith("_") or name in skipped:
            continue
        parameters = inspect.signature(method).parameters.values()
        positional = [each for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]
        keywords = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]
        if len(positional) <= 1:
            calls = [(given, {}) for given in itertools.product(values, repeat=len(positional))]
        else:
            calls = [(chance.choices(values, k=len(positional)), {}) for _ in range(500)]
            calls += [
                (["a", value, *given[2:]], {}) for value, (given, _) in zip(values, calls, strict=False)
            ]
        calls += [((), {keyword: value}) for keyword in keywords for value in values]
        for given, named in calls:
            try:
                result = method(*given, **named)
            except IrkitError:
                continue
            yield name, given, result
