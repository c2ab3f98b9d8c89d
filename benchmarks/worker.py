"""The inside of a measured process. Standard library only, as it also runs in the peers' environments.

python -m benchmarks.worker MODULE:FUNCTION JSON_ARGUMENTS RESULT_FILE
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

Topics = dict[str, str]
Search = Callable[[Topics, int], Any]
Record = dict[str, Any]


def read_corpus(path: str | Path) -> Iterator[tuple[str, str]]:
    with open(path, encoding="utf-8") as lines:
        for document in map(json.loads, lines):
            yield document["id"], document["text"]


def read_topics(path: str | Path, limit: int | None = None) -> Topics:
    with open(path, encoding="utf-8") as lines:
        return dict(line.rstrip("\n").split("\t") for line in islice(lines, limit))


def write_topics(path: Path, topics: Topics) -> Path:
    path.write_text("".join(f"{topic}\t{text}\n" for topic, text in topics.items()), encoding="utf-8")
    return path


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, dict[str, float]]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return result, {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def save(results: str | Path, record: Record) -> None:
    """Appends a record at once, so that a later failure cannot lose it."""
    with open(results, "a", encoding="utf-8") as file:
        file.write(json.dumps(record) + "\n")


def load(results: str | Path) -> list[Record]:
    return [json.loads(line) for line in Path(results).read_bytes().splitlines()]


if __name__ == "__main__":
    target, encoded, result_file = sys.argv[1:]
    module, function_name = target.split(":")
    returned = getattr(import_module(f"benchmarks.{module}"), function_name)(**json.loads(encoded))
    Path(result_file).write_text(json.dumps(returned), encoding="utf-8")
