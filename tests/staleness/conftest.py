import json
from pathlib import Path

import pytest

from tests.cli.conftest import demo, here, indexed_demo, invoke, write  # noqa: F401

CONFIG = """collection: {documents: documents.jsonl, topics: topics.tsv, qrels: qrels.txt}
systems:
  bm25: {model: bm25}
  ql: {model: dirichlet}
"""


def table(*arguments):
    return json.loads(invoke(*arguments, "--format", "json").stdout)


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    write(path, text.replace(old, new))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def project(here, monkeypatch):  # noqa: F811
    """Works in a folder made by `irkit init`, after one `irkit run c.yaml`."""
    invoke("init", "project")
    monkeypatch.chdir("project")
    write("c.yaml", CONFIG)
    invoke("run", "c.yaml")
    return here / "project"
