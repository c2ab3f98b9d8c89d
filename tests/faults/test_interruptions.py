"""Whenever a writer stops, the old state or the new one stands, and the next command tidies up."""

import itertools
import os
import shutil
import signal
import time

import pytest

from irkit.executor import Threads
from irkit.index.manifest import MANIFEST, read_manifest
from irkit.index.priors import add_prior
from irkit.index.reader import Index
from irkit.index.writer import SegmentWriter
from tests.faults.processes import fail_at, fork, irkit, wait, wait_until
from tests.faults.samples import (
    answers,
    build,
    debris,
    documents,
    snapshot,
    use_part_size,
    write_config,
    write_documents,
)

FAULTS = ("kill", "full disk", "ctrl-c")


def state(folder):
    if not (folder / MANIFEST).exists():
        return None
    index = Index(folder)
    index.check()
    return index.fingerprint, index.size, len(index.manifest.segments), list(index.manifest.priors)


@pytest.mark.parametrize(
    ("job", "fault"),
    [
        *itertools.product(["build", "append and merge", "prior"], FAULTS),
        ("rebuild", "kill"),
        ("drop and split", "kill"),
    ],
)
def test_a_fault_at_every_step_of_writing_an_index(job, fault, first, second, folder, small_parts, tmp_path):
    action = {
        "build": lambda: build(folder, first),
        "rebuild": lambda: build(folder, second),
        "append and merge": lambda: build(folder, second, append=True, duplicates="first"),
        "drop and split": lambda: build(folder, repeats, shards=3, duplicates="first"),
        "prior": lambda: add_prior(folder, "quality", {"d1": -1.0}),
    }[job]
    repeats = write_documents(tmp_path / "repeats.jsonl", documents(0, 9) + documents(8, 12))
    start = tmp_path / "start"
    if job != "build":
        build(start, first)

    def reset():
        shutil.rmtree(folder, ignore_errors=True)
        if start.exists():
            shutil.copytree(start, folder)

    reset()
    old = state(folder)
    action()
    new, seen = state(folder), []
    assert old != new
    for step in itertools.count():
        reset()
        if not fail_at(step, fault, folder, action):
            break
        seen.append(state(folder))
        assert seen[-1] in (old, new)
        action()
        assert seen[-1] == new or state(folder) == new
        assert state(folder)[1] == new[1] and not debris(folder)
    assert old in seen and new in seen


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_every_step_of_writing_a_run(fault, tmp_path):
    config, runs = write_config(tmp_path), tmp_path / "runs"
    run = runs / "bm25+rm3.run"
    irkit("build-index", config)
    irkit("rm3", config)
    new, names = run.read_bytes(), snapshot(runs).keys()
    irkit("rm3", config, "depth=2")
    before, old, seen = snapshot(runs), run.read_bytes(), set()

    def command():
        result = irkit("rm3", config, succeeds=None)
        said = "Interrupted" if fault == "ctrl-c" else "No space left"
        assert result.exit_code == 0 or said in result.stderr

    for step in itertools.count():
        for name, data in before.items():
            (runs / name).write_bytes(data)
        if not fail_at(step, fault, runs, command):
            break
        seen.add(run.read_bytes())
        irkit("rm3", config)
        assert run.read_bytes() == new and snapshot(runs).keys() == names
    assert seen == {old, new}


@pytest.mark.parametrize("command", ["build-index", "search"])
def test_a_write_that_the_system_cuts_short_is_named(command, tmp_path):
    resource = pytest.importorskip("resource")
    config = write_config(tmp_path)
    irkit("run", config)
    before = snapshot(tmp_path)

    def child():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        message = irkit(command, config, succeeds=False).stderr
        assert "File too large" in message and ("segment-" in message or "bm25.run" in message)

    assert wait(fork(child)) == 0
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("command", ["build-index", "search"])
def test_ctrl_c_does_not_wait_for_tasks(command, threads, tmp_path, small_parts, monkeypatch):
    """The tasks here never end by themselves."""
    config, started = write_config(tmp_path), tmp_path / "started"
    irkit("run", config)
    before, running = snapshot(tmp_path), []

    def endless(*_):
        running.append(True)
        try:
            started.touch()
            while True:
                time.sleep(0.005)
        finally:
            running.pop()

    def child():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(60)
        assert irkit(command, config, f"threads={threads}", succeeds=False).exit_code == 130
        assert not running

    monkeypatch.setattr(SegmentWriter, "__call__", endless)
    monkeypatch.setattr("irkit.search.engine.Engine.rank_texts", endless)
    pid = fork(child)
    wait_until(started.exists)
    time.sleep(0.1)
    os.kill(pid, signal.SIGINT)
    assert wait(pid) == 0
    started.unlink()
    assert snapshot(tmp_path) == before


class TestResuming:
    @pytest.fixture
    def finished(self, first, second, folder, small_parts):
        """The two segments that a killed build wrote."""
        counts = []

        def die_after_two(count):
            counts.append(count)
            if len(counts) == 2:
                os.kill(os.getpid(), signal.SIGKILL)

        assert wait(fork(lambda: build(folder, first, second, progress=die_after_two))) == -signal.SIGKILL
        names = {path.name for path in folder.glob("segment-*")}
        assert len(names) == 2
        return names

    @staticmethod
    def kept(finished, folder):
        assert not debris(folder)
        return len(finished & {seal.name for seal in read_manifest(folder).segments})

    @pytest.mark.parametrize(("part_size", "kept"), [(3000, 2), (2500, 2), (50_000, 2), (1000, 0)])
    def test_finished_segments_are_kept_if_their_size_still_fits_the_budget(
        self, part_size, kept, finished, first, second, folder, tmp_path, monkeypatch
    ):
        use_part_size(monkeypatch, part_size)
        counts = []
        index = build(folder, first, second, executor=Threads(2), progress=counts.append)
        assert self.kept(finished, folder) == kept and sum(counts) == 60
        assert answers(index) == answers(build(tmp_path / "fresh", first, second))

    def test_other_documents_start_afresh(self, finished, first, second, folder):
        write_documents(first, documents(100, 130))
        assert build(folder, first, second).ids([0]).to_list() == ["d100"]
        assert self.kept(finished, folder) == 0

    def test_other_settings_start_afresh(self, finished, first, second, folder):
        build(folder, first, second, analyzer="lucene")
        assert self.kept(finished, folder) == 0

    @pytest.mark.parametrize("pattern", ["segment-*", "journal-*"])
    def test_what_is_torn_is_done_again(self, pattern, finished, first, second, folder):
        path = next(folder.glob(pattern))
        path.write_bytes(path.read_bytes()[:-5])
        index = build(folder, first, second)
        index.check()
        assert index.size == 60 and self.kept(finished, folder) < 2
