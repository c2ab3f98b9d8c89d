"""The public reader gives what plain Python counts, and a clear error for all else."""

import pickle
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

import irkit
from irkit.errors import InputError, StorageError
from irkit.index.priors import add_prior
from tests.hostile import calls_with_hostile_arguments
from tests.index.test_contents import random_documents


def build_in_parts(documents, path, parts, **settings):
    """Each part is a segment, since each is much smaller than the one before."""
    for begin, end in zip([0, *parts], [*parts, len(documents)], strict=True):
        index = irkit.build_index(documents[begin:end], path, append=begin > 0, **settings)
    return index


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("reader") / "index"
    documents = [
        {"id": "a", "text": "The runner was running, and running fast", "year": "1999"},
        {"id": "1", "text": "fast cars " * 2000},
        {"id": "é", "text": "..."},
    ]
    irkit.build_index(documents, path, fields=["text", "year"], numeric=["year"], shards=2)
    add_prior(path, "a", {"a": -1.0})
    return irkit.Index(path)


@pytest.mark.parametrize("analyzer", ["english", "indri", "chinese"])
@pytest.mark.parametrize(("parts", "shards"), [([], 1), ([], 3), ([34, 39], 2)])
def test_against_plain_python(tmp_path, analyzer, parts, shards):
    documents = [{"id": each["id"], "text": each["text"]} for each in random_documents(analyzer)]
    documents[-1]["text"] += " aardvark"
    index = build_in_parts(documents, tmp_path / "i", parts, analyzer=analyzer, shards=shards)
    assert (len(index.manifest.segments) > 1) == (len(index.shards) > 1) == (shards > 1)
    tokens = {each["id"]: index.analyzer.tokens(each["text"]) for each in documents}
    bags = {doc: Counter(filter(None, own)) for doc, own in tokens.items()}
    places = defaultdict(lambda: defaultdict(list))
    for doc, own in tokens.items():
        for position, term in enumerate(own):
            places[term][doc].append(position)
    terms, ids = sorted(filter(None, places)), list(tokens)

    assert (list(index.vocabulary), list(index.document_ids)) == (terms, ids)
    for number, term in enumerate(terms):
        postings, expected = index.postings(term=term), places[term]
        assert list(postings) == [(doc, len(own), own) for doc, own in expected.items()]
        assert index.document_ids[postings.numbers] == postings.ids
        assert index.document_frequency(term=term) == len(postings) == len(expected)
        assert index.collection_frequency(term=term) == postings.tf.sum() == sum(map(len, expected.values()))
        assert index.vocabulary.index(term) == number
    for number, doc in enumerate(ids):
        assert index.term_vector(doc) == index.term_vector(number) == bags[doc]
        assert index.length(doc) == (len(tokens[doc]) if analyzer == "indri" else bags[doc].total())
    assert index.average_length == pytest.approx(np.mean([index.length(doc) for doc in ids]))

    some = random.Random(1).choices(ids, k=15)
    for docs, rows in (None, ids), (some, some), (index.find_documents(some), some), ([], []):
        matrix, row_ids, columns = index.document_term_matrix(docs)
        assert (row_ids, list(columns)) == (rows, terms)
        assert matrix.toarray().tolist() == [[bags[doc][term] for term in terms] for doc in rows]
        matrix.check_format()
        assert all((np.diff(row) > 0).all() for row in np.split(matrix.indices, matrix.indptr))


def test_a_word_is_analysed_and_a_term_is_not(index):
    assert index.collection_frequency(word="Running") == index.collection_frequency(term="run") == 2
    assert index.collection_frequency(term="running") == 0
    assert list(index.postings(word="RUNS")) == [("a", 2, [3, 5])]
    with pytest.raises(InputError, match="word='Running' is analysed first"):
        index.document_frequency("running")
    with pytest.raises(InputError, match=r"2 terms, \['fast', 'car'\]"):
        index.postings(word="fast cars")


@pytest.mark.parametrize("asked", [{"term": "zzz"}, {"term": ""}, {"term": "\ud800"}, {"word": "the"}])
def test_what_is_unseen_counts_zero(index, asked):
    assert index.document_frequency(**asked) == index.collection_frequency(**asked) == 0
    assert list(index.postings(**asked)) == []
    assert index.document_frequencies([*asked.values(), "fast"]).tolist() == [0, 2]
    assert index.collection_frequencies([*asked.values(), "fast"]).tolist() == [0, 2001]


def test_an_index_without_terms(tmp_path):
    index = irkit.build_index({"a": "the"}, tmp_path / "i")
    assert index.document_frequency(term="a") == len(index.postings(term="a")) == len(index.vocabulary) == 0
    assert index.document_term_matrix().matrix.shape == (1, 0)


@pytest.mark.parametrize("numbers", [[-5], [3], [2**32], [0.5], [True], [[0]], 0, "0", np.uint64([2**63])])
def test_what_is_no_list_of_document_numbers_is_refused(index, numbers):
    for method in index.ids, index.spans, index.term_vectors, index.document_term_matrix:
        with pytest.raises(InputError):
            method(numbers)


def test_no_argument_crashes_or_gives_garbage(index):
    """Whatever is returned must be that of a document or term which the arguments really name."""
    ids, terms, answered = list(index.document_ids), list(index.vocabulary), set()
    vectors = {doc: index.term_vector(doc) for doc in ids}

    def picked(texts, numbers):
        assert all(isinstance(n, int | np.integer) and 0 <= n < len(texts) for n in numbers)
        return [texts[number] for number in numbers]

    def named(doc):
        return doc if isinstance(doc, str) else picked(ids, [doc])[0]

    for name, given, result in calls_with_hostile_arguments(index):
        answered.add(name)
        match name:
            case "ids":
                assert result.to_list() == picked(ids, given[0])
            case "terms":
                assert result == picked(terms, given[0])
            case "spans":
                assert result.tolist() == [{"a": 8, "1": 4000, "é": 0}[doc] for doc in picked(ids, given[0])]
            case "term_vectors":
                assert result.counts.tolist() == [
                    n for doc in picked(ids, given[0]) for n in vectors[doc].values()
                ]
            case "document":
                assert result.id == named(given[0])
            case "term_vector":
                assert result == vectors[named(given[0])]
            case "document_term_matrix" if given and given[0] is not None:
                assert result.ids == list(map(named, given[0]))
            case "find_terms" if isinstance(given[0], list):
                assert result.tolist() == [terms.index(term) if term in terms else -1 for term in given[0]]
    assert answered == {name for name in dir(index) if name[0] != "_" and callable(getattr(index, name))}
    assert {doc: index.term_vector(doc) for doc in ids} == vectors


def test_arrays_are_read_only_or_copies(index):
    arrays = [getattr(index, name) for name in dir(index) if name[0] != "_"]
    arrays = [array for array in arrays if isinstance(array, np.ndarray)]
    assert len(arrays) >= 4
    for array in arrays:
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True
    index.postings(term="run").tf[:] = index.document_term_matrix().matrix.data[:] = index.ids([0]).data[
        :
    ] = 0
    assert list(index.postings(term="run")) == [("a", 2, [3, 5])]


def test_texts_by_number(index):
    ids = index.document_ids
    assert (ids[np.uint8(2)], ids[::-1], ids[[1, 1]], ids[7:]) == ("é", ["é", "1", "a"], ["1", "1"], [])
    assert ids == ["a", "1", "é"] != index.vocabulary and index.vocabulary[index.df > 1] == ["fast"]
    assert "1" in ids and 1 not in ids and "b" not in ids
    with pytest.raises(IndexError, match="from 0 to 2, not to -1"):
        ids[-1]
    with pytest.raises(InputError, match="no document 'b'"):
        index.document_term_matrix(["a", "b"])


def test_reprs_are_short(index):
    postings = index.postings(term="fast")
    shown = [postings, list(postings), index.document("1"), index.vocabulary, index.document_term_matrix()]
    assert max(len(repr(each)) for each in shown) < 150
    assert repr(index) == f"<Index '{index.path}': 3 documents, 5 terms>"


def test_an_index_pickles_by_path(index):
    copy = pickle.loads(data := pickle.dumps(index))
    assert len(data) < 600 and copy.term_vector("a") == index.term_vector("a")
    assert list(pickle.loads(pickle.dumps(index.document_term_matrix())).terms) == list(index.vocabulary)


@pytest.mark.parametrize(
    "change",
    [
        lambda path: irkit.build_index({"a": "dog bites man"}, path),
        lambda path: irkit.build_index({"b": "news"}, path, append=True),
        lambda path: add_prior(path, "quality", {"a": -1.0}),
    ],
)
def test_a_pickle_of_an_index_that_changed_is_refused(tmp_path, change):
    data = pickle.dumps(irkit.build_index({"a": "man bites dog"}, tmp_path / "i"))
    change(tmp_path / "i")
    with pytest.raises(StorageError, match="rebuilt or changed after it was pickled"):
        pickle.loads(data)
