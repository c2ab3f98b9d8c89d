"""Other writers, readers and files."""

import pytest

from irkit.errors import InputError, StorageError
from irkit.executor import Threads
from irkit.index import snapshot as irkit_snapshot
from irkit.index.priors import add_prior
from irkit.index.reader import Index
from tests.faults.processes import fork, irkit, wait, wait_until
from tests.faults.samples import answers, build, debris, snapshot, write_config


def test_a_second_writer_is_refused_and_disturbs_nothing(first, second, folder, small_parts, tmp_path):
    old, writing, resume = answers(build(folder, first)), tmp_path / "writing", tmp_path / "resume"

    def slow_build():
        build(folder, first, second, progress=lambda _: writing.touch() or wait_until(resume.exists))

    pid = fork(slow_build)
    try:
        wait_until(writing.exists)
        for write in (
            lambda: build(folder, second),
            lambda: build(folder, second, append=True),
            lambda: add_prior(folder, "quality", {"d1": -1.0}),
        ):
            with pytest.raises(StorageError, match="Another process is writing the index"):
                write()
        assert answers(Index(folder)) == old
    finally:
        resume.touch()
    assert wait(pid) == 0
    Index(folder).check()
    assert Index(folder).size == 60 and not debris(folder)


def test_an_open_index_outlives_a_rebuild(first, second, folder):
    old, untouched = answers(build(folder, first)), Index(folder)
    build(folder, second)
    assert answers(untouched) == old != answers(Index(folder))
    untouched.check()


def test_opening_in_the_midst_of_a_rebuild_gives_the_new_index(first, second, folder, monkeypatch):
    build(folder, first)
    open_segments = irkit_snapshot.open_segments

    def rebuild_first(*arguments):
        monkeypatch.undo()
        build(folder, second)
        return open_segments(*arguments)

    monkeypatch.setattr(irkit_snapshot, "open_segments", rebuild_first)
    assert Index(folder).ids([0]).to_list() == ["d30"]


@pytest.mark.parametrize("name", ["thesis.tex", ".hidden", "segment-notes.irk", "sub/manifest.json", ""])
def test_what_is_not_an_index_is_never_touched(name, first, folder, tmp_path):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(b"mine")
    before = snapshot(tmp_path)
    for append in (False, True):
        with pytest.raises(StorageError, match="is not an irkit index"):
            build(folder, first, append=append)
    with pytest.raises(StorageError, match="no index"):
        add_prior(folder, "quality", {"d1": -1.0})
    assert snapshot(tmp_path) == before


def test_a_users_files_inside_an_index_survive_a_rebuild(first, folder):
    build(folder, first)
    (folder / "notes.txt").write_bytes(b"mine")
    build(folder, first)
    assert debris(folder) == {"notes.txt"}


@pytest.mark.parametrize("threads", [1, 2])
def test_bad_input_leaves_an_index_as_it_was_and_makes_no_folder(threads, first, second, folder, small_parts):
    with second.open("ab") as file:
        file.write(b'{"id": "cut short\n')
    with pytest.raises(InputError, match="line 31"):
        build(folder, first, second, executor=Threads(threads))
    assert not folder.exists()
    build(folder, first)
    before = snapshot(folder)
    with pytest.raises(InputError, match="line 31"):
        build(folder, second, executor=Threads(threads), append=True)
    assert snapshot(folder) == before


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "{tmp}/escaped"])
def test_a_systems_name_cannot_write_outside_the_output_folder(name, tmp_path):
    config = write_config(tmp_path, systems={name.format(tmp=tmp_path): {"model": "bm25"}})
    assert "escaped" in irkit("run", config, succeeds=False).stderr
    assert not list(tmp_path.rglob("*escaped*"))
