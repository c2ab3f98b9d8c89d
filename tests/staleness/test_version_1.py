"""A project as the first release left it: its records, runs, index and report."""

import shutil
from pathlib import Path

import pytest

from tests.cli.conftest import invoke, write
from tests.staleness.conftest import edit, table

PROJECT = Path(__file__).with_name("version-1")


@pytest.fixture
def old(here, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROJECT, here / "moved"))


@pytest.mark.parametrize("name", ["bm25", "ql+rm3", "bm25-tuned"])
def test_a_record_remakes_its_run(old, name):
    invoke("run", f"runs/c/{name}.provenance.json", "output=again")
    assert Path(f"again/{name}.run").read_bytes() == Path(f"runs/c/{name}.run").read_bytes()


def test_its_runs_are_evaluated_and_replaced(old):
    before = table("evaluate", "c.yaml")
    assert all("another version of irkit" in before["notes"][name] for name in before["means"])
    assert "true feedback" in before["notes"]["ql+rm3"]
    invoke("run", "c.yaml")
    invoke("rm3", "c.yaml", "--system", "ql", "--judge", 1)
    after = table("evaluate", "c.yaml")
    assert after["means"] == before["means"] and list(after["notes"]) == ["ql+rm3"]


def test_changed_inputs_are_noticed(old):
    write("runs/c/judged-top1.qrels", "1 0 a 1\n")
    assert "judged-top1.qrels is no longer" in invoke("evaluate", "c.yaml", fails=True).stderr
    edit("docs.tsv", "heron", "egret")
    assert "other documents" in invoke("evaluate", "c.yaml", fails=True).stderr
