"""Phrases as synonyms, and jieba's user dictionary."""

import json
import random

import msgspec
import numpy as np
import pytest

import irkit
from irkit.analysis.analyzer import Analyzer
from irkit.analysis.settings import PRESETS, resolve_analyzer
from irkit.index.tokenizing import Tokenizer
from irkit.storage.strings import Strings
from tests.faults.processes import irkit as command

SYNONYMS = {
    "nyc": "new york",
    "york": "new york",
    "big apple": "new york",
    "big apple pie": "dessert",
    "television set": "tv",
    "telly": "television",
    "bank of america": "bofa",
    "蓝牙耳机": "无线耳麦",
}
DOCUMENTS = {
    "short": "NYC hotels",
    "long": "hotels of the Big Apple",
    "plain": "New York hotels",
    "fruit": "a big red apple",
    "chinese": "新款蓝牙耳机",
}


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("NYC hotels", "new york hotel"),
        ("new york, York", "new york new york"),
        ("the big apples", "_ new york"),
        ("big apples pie", "dessert"),
        ("big big apple", "big new york"),
        ("big", "big"),
        ("telly sets and a telly", "tv _ _ televis"),
        ("Bank of America bank america", "bofa bank america"),
    ],
)
def test_phrases_are_replaced_from_the_left_and_longest_first(text, tokens):
    analyzer = Analyzer(resolve_analyzer({"synonyms": SYNONYMS}))
    assert [token or "_" for token in analyzer.tokens(text)] == tokens.split()
    assert analyzer.word_terms(analyzer.words(text)) == analyzer.tokens(text)


@pytest.mark.parametrize("base", PRESETS)
def test_documents_are_analysed_as_queries_are(base):
    analyzer = Analyzer(resolve_analyzer({"base": base, "synonyms": SYNONYMS}))
    rng, phrases = random.Random(0), [*SYNONYMS, *SYNONYMS.values()]
    words = [*phrases, *" ".join(phrases).split(), "the", "新款蓝牙耳机好"]
    texts = [" ".join(rng.choices(words, k=rng.randrange(6))) for _ in range(500)]
    tokenizer, expected = Tokenizer(analyzer, 1 << 24), list(map(analyzer.tokens, texts))
    terms, first_token, first_term = tokenizer.tokenize(Strings.of(texts))
    names = np.array(tokenizer.terms.strings().to_list())
    assert [part.tolist() for part in np.split(names[terms], first_token[1:-1])] == expected
    assert np.diff(first_term).tolist() == [len(list(filter(None, tokens))) for tokens in expected]


@pytest.mark.parametrize(
    ("query", "structured", "found"),
    [
        ("big apple", False, "long plain short"),
        ("big apple", True, "long plain short"),
        ("#1(big apple hotels)", True, "plain short"),
        ("#1(nyc hotels)", True, "plain short"),
        ("#uw8(hotels big apple)", True, "long plain short"),
        ("apple", False, "fruit"),
        ("无线耳麦", False, "chinese"),
    ],
)
def test_any_wording_finds_the_others(query, structured, found, tmp_path):
    irkit.build_index(DOCUMENTS, tmp_path / "index", analyzer={"synonyms": SYNONYMS})
    results = irkit.Searcher(tmp_path / "index", structured=structured).search(query)
    assert sorted(result.id for result in results) == found.split()


def test_a_dictionary_is_stored_in_the_index_and_affects_no_other(tmp_path):
    text, words = "石墨烯电热毯真暖和", tmp_path / "words.txt"
    words.write_text("\ufeff# 商品\r\n石墨烯 5 n\r\n\r\nT恤 n\r\n", encoding="utf-8")
    (tmp_path / "documents.jsonl").write_text(json.dumps({"id": "a", "text": text}))
    analyzer = {"base": "chinese", "dictionary": "words.txt"}
    config = {
        "collection": {"documents": "documents.jsonl"},
        "index": {"path": "index", "analyzer": analyzer},
    }
    (path := tmp_path / "config.yaml").write_text(json.dumps(config))
    assert "left out 1 words, such as 'T恤'" in command("build-index", path).stderr
    words.write_text("石墨烯电热毯", encoding="utf-8")
    assert "index.analyzer has changed" in command("search", path, "--query", text, succeeds=False).stderr
    index = irkit.Index(tmp_path / "index")
    assert index.analyzer.terms(text)[:2] == ["石墨烯", "电热毯"] and "石墨烯" in index.vocabulary
    assert Analyzer(PRESETS["chinese"]).terms(text)[:2] == ["石墨", "烯"]
    listed = resolve_analyzer(analyzer | {"dictionary": ["石墨烯", "石墨烯电热毯"]})
    assert Analyzer(listed).terms(text)[0] == "石墨烯电热毯"


def test_an_analyzer_without_a_dictionary_is_written_as_in_version_1():
    assert b"dictionary" not in msgspec.json.encode(PRESETS["chinese"])
