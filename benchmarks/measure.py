"""Timing whole processes, and printing what was measured."""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

MEGABYTE = 1e6


class Usage(NamedTuple):
    wall: float
    cpu: float
    rss: float  # peak megabytes, mapped files included
    heap: float  # peak anonymous and shared megabytes of the first process, sampled
    log: str

    def figures(self) -> dict[str, Any]:
        return {"wall": self.wall, "cpu": self.cpu, "rss": self.rss, "heap": self.heap}


def measure(command: Sequence[Any], *, pin: bool = False, status: int = 0, **environment: str) -> Usage:
    """Runs a command to its end; `pin` holds it and all its threads to one core."""
    words = ["taskset", "-c", str(max(os.sched_getaffinity(0)))] * pin + [str(word) for word in command]
    heaps, finished = [0.0], threading.Event()

    def sample_heap() -> None:
        while not finished.wait(0.02):
            with suppress(OSError, IndexError):  # the process has just ended
                report = Path(f"/proc/{process.pid}/status").read_bytes()
                kibibytes = [int(report.split(kind)[1].split()[0]) for kind in (b"RssAnon:", b"RssShmem:")]
                heaps.append(sum(kibibytes) * 1024 / MEGABYTE)

    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdout=output, stderr=output, env=os.environ | environment)
        threading.Thread(target=sample_heap, daemon=True).start()
        _, exit_status, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        finished.set()
        process.returncode = os.waitstatus_to_exitcode(exit_status)
        output.seek(0)
        log = output.read().decode(errors="replace")
    if process.returncode != status:
        raise RuntimeError(f"{shlex.join(words)} ended with status {process.returncode}:\n{log[-3000:]}")
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / MEGABYTE, max(heaps), log)


def median_of(count: int, attempt: Callable[[], Usage]) -> Usage:
    return sorted(attempt() for _ in range(count))[count // 2]


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / MEGABYTE


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Markdown, padded so that it also reads well in a terminal."""
    cells = [[number(cell) if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    lines = [header, ["-" * width for width in widths], *cells]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def announce(step: str) -> None:
    print(time.strftime("%H:%M:%S"), step, file=sys.stderr, flush=True)
