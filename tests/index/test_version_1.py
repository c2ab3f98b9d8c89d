"""An index of format version 1, made from the demo's first documents, must open in every later release."""

import json
import shutil
from pathlib import Path

import pytest

from irkit import Expansion, Index, Searcher, System, build_index, delete
from irkit.index import merging

FOLDER = Path(__file__).with_name("version-1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def test_it_is_whole():
    index = Index(FOLDER / "index")
    index.check()
    assert (index.size, len(index.shards)) == (20, 2)
    assert index.document(3)._asdict() == EXPECTED["document"]


@pytest.mark.parametrize("case", EXPECTED["searches"], ids=lambda case: case["query"])
def test_it_ranks_as_it_did(case):
    system = System(model="dirichlet", mu=50.0, expansion=Expansion(docs=2) if case["expand"] else None)
    results = Searcher(FOLDER / "index", system, structured=True).search(case["query"], 5)
    assert [result.id for result in results] == list(case["results"])
    assert [result.score for result in results] == pytest.approx(list(case["results"].values()))


def test_it_can_be_added_to(tmp_path):
    shutil.copytree(FOLDER / "index", tmp_path / "index")
    index = build_index([("new", "zebra")], tmp_path / "index", append=True, numeric=["number"], shards=2)
    assert index.size == 21
    assert [result.id for result in Searcher(index).search("zebra")] == ["new"]


@pytest.mark.parametrize("small_bytes", [0, 10**9])
def test_documents_can_be_deleted_and_replaced(small_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "_SMALL_BYTES", small_bytes)
    old = Index(shutil.copytree(FOLDER / "index", tmp_path / "index"))
    ids, kept = list(old.document_ids), [doc for doc in range(20) if doc not in (2, 15)]
    delete(old, [ids[2]])
    index = build_index([(ids[15], "zebra")], old.path, append=True, numeric=["number"], duplicates="last")
    assert list(index.document_ids) == [*(ids[doc] for doc in kept), ids[15]]
    assert [index.term_vector(doc) for doc in range(18)] == list(map(old.term_vector, kept))
    assert index.prior("early", range(19)).tolist() == old.prior("early", [*kept, 15]).tolist()
    assert index.content_hashes(range(18)).tolist() == old.content_hashes(kept).tolist()


def test_its_documents_have_the_hashes_that_a_new_index_gives_them(tmp_path):
    old = Index(FOLDER / "index")
    records = [{"id": doc, **old.document(doc).fields} for doc in old.document_ids]
    new = build_index(records, tmp_path / "index", fields=["title", "text", "number"], analyzer="lucene")
    assert new.content_hashes(range(20)).tolist() == old.content_hashes(range(20)).tolist()
    assert len(set(new.content_hashes(range(20)).tolist())) == 20
