"""Each text is encoded once. A stand-in for the model counts the texts, so this needs no extra."""

import importlib.util
import sqlite3
import zlib

import numpy as np
import pytest
from pytest import approx

import irkit
from irkit.errors import ConfigError, CorruptionError, InputError, NewerFormatError, QueryError, StorageError
from irkit.stages.dense import corpus
from irkit.stages.dense.encoder import Encoded, Encoder
from tests.stages.helpers import scores_of

TEXTS = {f"d{number}": f"text number {number}" for number in range(10)}


def vector_of(text):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=8).astype(np.float32)


@pytest.fixture(autouse=True)
def encoded(monkeypatch, tmp_path):
    seen = []

    def documents(self, threads, texts):
        if "fatal" in texts and "survived" not in seen:
            raise KeyboardInterrupt
        seen.extend(texts)
        is_cut = np.array([len(text) > 20 for text in texts])
        return Encoded(np.array(list(map(vector_of, texts))), np.ones(len(texts), int), is_cut)

    monkeypatch.setattr(Encoder, "documents", documents)
    monkeypatch.setattr(Encoder, "query", lambda self, text: vector_of(text))
    monkeypatch.setattr(Encoder, "similarity", lambda self: "dot")
    monkeypatch.setattr(corpus, "_CHUNK_TEXTS", 4)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    (tmp_path / "model/weights").write_text("1")
    return seen


def searcher(path="index", model="model", **keys):
    return irkit.Searcher(path, irkit.stage("dense", model=model, **keys), threads=1)


def assert_finds(texts, path="index"):
    expected = {name: float(vector_of("q") @ vector_of(text)) for name, text in texts.items()}
    assert scores_of(searcher(path), "q") == approx(expected, abs=1e-5)


def test_vectors_outlive_appends_deletes_and_rebuilds(encoded):
    irkit.build_index(TEXTS, "index")
    assert_finds(TEXTS)
    more = {"copy": TEXTS["d4"], "new": "another", "twin": "another", "d2": "rewritten"}
    irkit.build_index(more, "index", append=True, duplicates="last")
    irkit.delete("index", ["d0"])
    assert_finds({name: text for name, text in (TEXTS | more).items() if name != "d0"})
    irkit.build_index(dict(reversed(TEXTS.items())), "index", analyzer="lucene")
    assert_finds(TEXTS)
    irkit.build_index({name: {"title": text} for name, text in TEXTS.items()}, "other", fields=["title"])
    assert_finds(TEXTS, "other")
    assert sorted(encoded) == sorted([*TEXTS.values(), "another", "rewritten"])


def test_another_model_or_setting_has_its_own_vectors(encoded, tmp_path):
    irkit.build_index(TEXTS, "index")
    searcher(), searcher(query_prompt="q: "), searcher(similarity="cosine")
    assert len(encoded) == 10
    (
        searcher(max_length=32),
        searcher(document_prompt="p: "),
        searcher(passages=True),
        searcher(precision="int8"),
    )
    (tmp_path / "model/weights").write_text("2")
    searcher()
    assert len(encoded) == 60


def test_encoding_resumes_after_a_kill(encoded, tmp_path):
    texts = TEXTS | {"last": "fatal"}
    irkit.build_index(texts, "index")
    with pytest.raises(KeyboardInterrupt):
        searcher()
    with next(tmp_path.glob("neural.cache/*/vectors.f32")).open("ab") as file:
        file.write(b"half a row")
    encoded[:] = ["survived"]
    assert_finds(texts)
    assert encoded[1:] == [TEXTS["d8"], TEXTS["d9"], "fatal"]


def test_cut_documents_are_counted_from_the_cache_too(caplog):
    irkit.build_index(TEXTS | {"long": "word " * 9}, "index")
    searcher().search_batch({"1": "q"}), searcher()
    assert caplog.text.count("1 of 11 documents are longer") == 2


def test_a_damaged_or_newer_store_is_refused(tmp_path):
    irkit.build_index(TEXTS, "index")
    searcher()
    (folder,) = (tmp_path / "neural.cache").iterdir()
    data = (folder / "vectors.f32").read_bytes()
    for bad in (data[:-1], data[:40] + b"\x55" + data[41:]):
        (folder / "vectors.f32").write_bytes(bad)
        with pytest.raises(CorruptionError, match="Delete"):
            searcher()
    sqlite3.connect(folder / "keys.sqlite").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(NewerFormatError):
        searcher()
    (folder / "keys.sqlite").write_text("not a database" * 20)
    with pytest.raises(CorruptionError, match="Delete"):
        searcher()


def test_the_cache_can_be_moved(tmp_path, monkeypatch):
    irkit.build_index(TEXTS, "index")
    (tmp_path / "neural.cache").write_text("in the way")
    with pytest.raises(StorageError, match="IRKIT_NEURAL_CACHE"):
        searcher()
    monkeypatch.setenv("IRKIT_NEURAL_CACHE", "elsewhere")
    assert_finds(TEXTS)
    assert list(tmp_path.glob("elsewhere/model-*/vectors.f32"))


def test_what_a_model_cannot_read(monkeypatch):
    index = irkit.build_index(TEXTS, "index")
    assert searcher().search("  ") == []
    with pytest.raises(QueryError, match="plain topics"):
        irkit.Searcher(index, irkit.stage("dense", model="model"), structured=True).search("#1(text number)")
    with pytest.raises(InputError, match="no model folder"):
        searcher(model="./absent")
    irkit.build_index(TEXTS, "bare", store_text=False)
    with pytest.raises(ConfigError, match="store_text"):
        searcher("bare")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    for name in ("dense", "cross_encoder"):
        first = irkit.stage("remove_self" if name == "dense" else "retrieve")
        with pytest.raises(ConfigError, match=r"pip install '\.\[neural\]'"):
            irkit.Searcher(index, first >> irkit.stage(name, model="some/model"))
