import json
import pickle
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import irkit
from irkit.errors import ConfigError, InputError, QueryError
from irkit.formats.topics import read_topics
from irkit.index.stored import first_disagreement

TERMS = ["the", "The", "##ing", "running", "run", ".", "New York", "中文", "中文字", "é", "12", '"', "a:b"]
TERMS += [f"t{number}" for number in range(30)]
IMPACT = irkit.System(model="impact")


def vector(rng, most):
    return {term: rng.randint(0, most) for term in rng.sample(TERMS, rng.randint(0, 12))}


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_vectors(path, vectors, contents=""):
    return write_lines(path, ({"id": id_, "contents": contents, "vector": v} for id_, v in vectors.items()))


def ranking(index, query, depth=10):
    return [(hit.id, hit.score) for hit in irkit.Searcher(index, IMPACT).search(query, depth)]


def dot_products(vectors, query, depth):
    scores = {
        id_: sum(weight * own.get(term, 0) for term, weight in query.items())
        for id_, own in vectors.items()
        if any(weight and own.get(term) for term, weight in query.items())
    }
    return sorted(scores.items(), key=lambda item: item[::-1], reverse=True)[:depth]


def check(index, vectors, rng):
    assert {id_: index.term_vector(id_) for id_ in index.document_ids} == {
        id_: {term: weight for term, weight in own.items() if weight} for id_, own in vectors.items()
    }
    assert index.collection_frequencies(TERMS).tolist() == [
        sum(own.get(term, 0) for own in vectors.values()) for term in TERMS
    ]
    for depth in (1, 10, 1000) * 4:
        query = {term: weight / 4 for term, weight in vector(rng, 40).items()}
        assert ranking(index, query, depth) == dot_products(vectors, query, depth)


@pytest.mark.parametrize(("most", "shards"), [(3, 1), (300, 3), (100_000_000, 1)])
@pytest.mark.parametrize("in_place", [False, True])
def test_scores_are_dot_products_through_appends_and_deletes(tmp_path, monkeypatch, most, shards, in_place):
    if in_place:
        monkeypatch.setattr("irkit.index.merging._SMALL_BYTES", 0)
    rng, path = random.Random(most), tmp_path / "index"
    vectors = {f"d{number}": vector(rng, most) for number in range(300)}
    check(irkit.build_index(write_vectors(tmp_path / "a.jsonl", vectors), path, shards=shards), vectors, rng)
    for first in (290, 310):
        more = {f"d{number}": vector(rng, most) for number in range(first, first + 20)}
        vectors |= more
        check(irkit.build_index(more, path, append=True, duplicates="last", shards=shards), vectors, rng)
        gone = rng.sample(sorted(vectors), 7)
        vectors = {id_: own for id_, own in vectors.items() if id_ not in gone}
        index = irkit.delete(path, gone)
        check(index, vectors, rng)
    assert first_disagreement(index.segments, index.manifest.schema) is None


def test_size_does_not_grow_with_the_weights(tmp_path):
    index = irkit.build_index({str(n): {"a": 10**9, "b": 10**9} for n in range(100)}, tmp_path / "index")
    assert index.statistics.length == 2 * 10**11
    assert sum(segment.file.seal.size for segment in index.segments) < 20_000


@pytest.mark.parametrize("settings", [{}, {"fields": "vector"}, {"analyzer": "pretokenized"}])
def test_contents_are_stored_but_not_searched(tmp_path, settings):
    path = write_vectors(tmp_path / "a.jsonl", {"a": {"Cats": 3}, "b": {"cat": 2}}, "Dogs bark.")
    index = irkit.build_index(path, tmp_path / "index", **settings)
    assert list(index.vocabulary) == ["Cats", "cat"]
    assert ranking(index, "Cats Cats cat Dogs") == [("a", 6), ("b", 2)]
    assert index.document("a").text == ("" if "fields" in settings else "Dogs bark.")
    assert list(index.postings(term="Cats")) == [("a", 3, [])]


def test_the_text_beside_a_vector_can_be_chosen(tmp_path):
    path = write_vectors(tmp_path / "a.jsonl", {"a": {"Cats": 3}}, "Dogs bark.")
    assert list(irkit.build_index(path, tmp_path / "index", fields="contents").vocabulary) == ["bark", "dog"]


def test_other_containers(tmp_path):
    vectors = [{"x": 1, "Y": 200}, {"Y": 5}]
    records = [{"id": id_, "vector": own} for id_, own in zip("ab", vectors, strict=True)]
    (tmp_path / "a.json").write_text(json.dumps(records))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "struct.parquet")
    column = pa.array(vectors, pa.map_(pa.string(), pa.float32()))
    pq.write_table(pa.table({"id": ["a", "b"], "vector": column}), tmp_path / "map.parquet")
    toks = [{"docno": id_, "toks": own} for id_, own in zip("ab", vectors, strict=True)]
    files = [tmp_path / name for name in ("a.json", "struct.parquet", "map.parquet")]
    for number, documents in enumerate([*files, records, toks, list(zip("ab", vectors, strict=True))]):
        index = irkit.build_index(documents, tmp_path / str(number))
        assert [index.term_vector(id_) for id_ in "ab"] == vectors


def test_fractions_need_a_scale(tmp_path):
    path = write_vectors(tmp_path / "a.jsonl", {"a": {"x": 2.0}, "b": {"x": 1.257, "y": 0.004}})
    with pytest.raises(InputError, match=r"Document b gives 'x' the weight 1\.257.*weight_scale"):
        irkit.build_index(path, tmp_path / "index")
    index = irkit.build_index(path, tmp_path / "index", weight_scale=100)
    assert [index.term_vector(id_) for id_ in "ab"] == [{"x": 200}, {"x": 126}]
    with pytest.raises(ConfigError, match="weight_scale"):
        irkit.build_index({"c": {"x": 1}}, tmp_path / "index", append=True)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"x": -1}, "cannot be negative"),
        ({"x": 2**30, "y": 2**30}, "add up to more than"),
        ({"x": 1e300}, "add up to more than"),
        ({"x": float("nan")}, "line 2: the weight of 'x'"),
        ({"x": "heavy"}, "line 2: the weight of 'x' is 'heavy'"),
        ({"x": True}, "line 2: the weight of 'x'"),
        ({"x": [1]}, "line 2: the weight of 'x'"),
        ({"": 1}, "line 2: .* empty term"),
        ({"\ud800": 1}, "line 2: .* half of a character"),
        (None, "line 2: the document has no 'vector'"),
        ([0.1, 0.2], "line 2: the document has no 'vector'"),
    ],
)
def test_faulty_vectors(tmp_path, second, message):
    with pytest.raises(InputError, match=message):
        irkit.build_index(write_vectors(tmp_path / "a.jsonl", {"a": {"x": 1}, "b": second}), tmp_path / "i")


def test_a_vector_in_a_string_is_not_indexed_as_words(tmp_path):
    (tmp_path / "a.csv").write_text('id,vector\na,"{""x"": 12}"\n')
    with pytest.raises(InputError, match="a vector written as text"):
        irkit.build_index(tmp_path / "a.csv", tmp_path / "index")
    index = irkit.build_index([{"id": "a", "vector": "mosquito"}], tmp_path / "index")
    assert not index.is_weighted


def test_text_and_vectors_do_not_mix(tmp_path):
    vectors = write_vectors(tmp_path / "a.jsonl", {"a": {"x": 1}})
    text = write_lines(tmp_path / "b.jsonl", [{"id": "b", "text": "x"}])
    with pytest.raises(InputError, match="only one kind"):
        irkit.build_index([vectors, text], tmp_path / "index")
    for first, second in ((vectors, text), (text, vectors)):
        irkit.build_index(first, tmp_path / first.stem)
        with pytest.raises(InputError, match="only one kind"):
            irkit.build_index(second, tmp_path / first.stem, append=True)
        assert irkit.Index(tmp_path / first.stem).size == 1


def test_operators_need_no_positions_or_say_so(tmp_path):
    documents = [
        {"id": "a", "vector": {"x": 5, "y": 1}, "date": "2021-01-01"},
        {"id": "b", "vector": {"y": 2}, "date": "2019-01-01"},
    ]
    index = irkit.build_index(documents, tmp_path / "index")
    searcher = irkit.Searcher(index, IMPACT, structured=True)
    assert [(hit.id, hit.score) for hit in searcher.search("#max(x y)")] == [("a", 5), ("b", 2)]
    assert [hit.id for hit in searcher.search("#filreq(#dateafter(01/01/2020) y)")] == ["a"]
    for query in ("#1(x y)", "#uw8(x y)", "#combine[passage5:2](x)"):
        with pytest.raises(QueryError, match="no positions"):
            searcher.search(query)


def test_topics_with_vectors(tmp_path):
    records = [
        {"id": "1", "vector": {"X": 0.5, "New York": 2}},
        {"id": "2", "text": "dog", "vector": {"X": 3}},
    ]
    topics = pickle.loads(pickle.dumps(read_topics(write_lines(tmp_path / "topics.jsonl", records))))
    weighted = irkit.build_index({"a": {"X": 4, "New York": 1, "dog": 9}}, tmp_path / "weighted")
    run = irkit.Searcher(weighted, IMPACT).search_batch(topics)
    assert (run["1"], run["2"]) == ({"a": 4}, {"a": 12})
    run = irkit.Searcher(irkit.build_index({"a": "x dog dog"}, tmp_path / "text"), IMPACT).search_batch(
        topics
    )
    assert (run["1"], run["2"]) == ({"a": 0.5}, {"a": 2})

    (tmp_path / "by-id.json").write_text('{"7": {"X": 2, "title": 1}}')
    assert read_topics(tmp_path / "by-id.json")["7"].weights == {"X": 2, "title": 1}
    with pytest.raises(InputError, match="line 2: topic 1 is also"):
        read_topics(write_lines(tmp_path / "t.jsonl", [{"id": 1, "vector": {"X": n}} for n in (1, 2)]))


def test_the_pretokenized_analyzer_only_splits_at_white_space(tmp_path):
    index = irkit.build_index({"a": "The the ##ing U.S. 中文字\t,"}, tmp_path / "i", analyzer="pretokenized")
    assert set(index.vocabulary) == {"The", "the", "##ing", "U.S.", "中文字", ","}
    assert ranking(index, "##ing ##ing The THE") == [("a", 3)]
