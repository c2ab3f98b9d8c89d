"""The public functions with DataFrames, and what they return as a notebook shows it."""

import pickle
import random
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import irkit
from irkit.evaluation import comparison as comparing
from irkit.experiments.display.columns import aligned

MEASURES = ["AP", "nDCG@10", "P@5", "RR", "R@20"]


def random_table(seed, column, value):
    """Shuffled rows with integer ids."""
    chance = random.Random(seed)
    rows = [(topic, doc, value(chance)) for topic in range(1, 13) for doc in chance.sample(range(60), 25)]
    return pd.DataFrame(chance.sample(rows, len(rows)), columns=["qid", "docno", column])


@pytest.fixture(scope="module")
def qrels():
    return random_table(0, "label", lambda chance: chance.randint(0, 3))


@pytest.fixture(scope="module")
def runs():
    """With many tied scores."""
    return {name: random_table(name, "score", lambda chance: chance.randint(0, 9) / 2) for name in "ab"}


@pytest.fixture(scope="module")
def comparison(runs, qrels):
    return irkit.evaluate(runs, qrels, MEASURES, baseline="a")


@pytest.fixture
def collection(tmp_path, qrels):
    (tmp_path / "topics.tsv").write_text("1\tcats\n2\tdogs\n")
    qrels.to_csv(tmp_path / "qrels.csv", index=False)
    return irkit.load_collection(topics=tmp_path / "topics.tsv", qrels=tmp_path / "qrels.csv")


def test_ir_measures_takes_our_frames_and_gives_the_same_figures(comparison, runs, collection):
    ir_measures = pytest.importorskip("ir_measures")
    measures = list(map(ir_measures.parse_measure, MEASURES))
    qrels, run = (
        collection.qrels_frame("ir_measures"),
        irkit.Run.from_frame(runs["b"]).to_frame("ir_measures"),
    )
    means = ir_measures.calc_aggregate(measures, qrels, run)
    ours = comparison.to_frame().set_index("name").loc["b"].tolist()
    assert ours == pytest.approx([means[measure] for measure in measures], abs=1e-12)

    names = dict(zip(measures, comparison.means["b"], strict=True))
    theirs = {(m.query_id, names[m.measure]): m.value for m in ir_measures.iter_calc(measures, qrels, run)}
    by_topic = comparison.to_frame("ir_measures", per_topic=True).query("name == 'b'")
    assert by_topic.set_index(["query_id", "measure"]).value.to_dict() == pytest.approx(theirs, abs=1e-12)


def test_ir_measures_tuples_go_in(comparison, runs, collection, tmp_path):
    ir_measures = pytest.importorskip("ir_measures")
    irkit.Run.from_frame(runs["b"]).write(tmp_path / "b.run")
    qrels = (ir_measures.Qrel(*row) for row in collection.qrels_frame().itertuples(index=False))
    again = irkit.evaluate({"b": ir_measures.read_trec_run(str(tmp_path / "b.run"))}, qrels, MEASURES)
    assert again.scores["b"] == comparison.scores["b"]


def test_topics_in_every_shape_choose_the_same(runs, qrels, collection):
    frame = collection.topics_frame()
    assert frame.to_dict("list") == {"qid": ["1", "2"], "query": ["cats", "dogs"]}
    shapes = [frame, frame.qid, frame.set_index("qid")["query"], qrels[qrels.qid < 3], np.array([1, 2])]
    shapes += [collection.topics(), range(1, 3), frame.itertuples(), irkit.Run.from_dict({1: {}, 2: {}})]
    for topics in shapes:
        assert sorted(irkit.evaluate(runs, qrels, topics=topics).topics) == ["1", "2"]


def test_frames_fuse(runs):
    fused = irkit.fuse(list(runs.values()))
    assert len(fused) == 12 and fused == irkit.fuse([irkit.Run.from_frame(run) for run in runs.values()])


def test_arguments_in_the_wrong_place_are_named(runs, qrels):
    for given, judged, message in [
        ({"a": qrels}, qrels, "no column score in the run"),
        (runs, runs["a"], "no column label or relevance in the qrels"),
        (runs, irkit.Run.from_frame(runs["a"]), "Give qrels as"),
        (runs["a"], qrels, "runs by name"),
    ]:
        with pytest.raises(irkit.IrkitError, match=message):
            irkit.evaluate(given, judged)


def test_a_comparison_as_frames(comparison, runs):
    assert comparison.to_frame().set_index("name").to_dict("index") == comparison.means
    scores = comparison.scores["a"]
    assert scores.to_frame().set_index("qid").to_dict("index") == scores.by_topic
    tests = comparison.contrasts_frame().set_index(["name", "measure"])
    assert tuple(tests.loc["b", "AP"]) == (*comparison.contrasts["b"]["AP"], "a")
    noted = comparing.evaluate(runs, {"1": {"3": 1}}, ["map"], notes={"b": "knew the answers"})
    assert noted.to_frame().note.tolist() == ["", "knew the answers"]
    assert noted.contrasts_frame().note.tolist() == ["knew the answers"]


def test_results_pickle_and_compare(comparison, runs, qrels, collection):
    for value in comparison, comparison.scores["a"], collection:
        assert pickle.loads(pickle.dumps(value)) == value
    assert comparison.scores["a"] != comparison.scores["b"]
    assert comparison != irkit.evaluate(runs, qrels, MEASURES, baseline="b")
    assert collection != irkit.load_collection("vaswani")


def test_reprs_are_short(comparison):
    assert str(comparison).startswith(repr(comparison)) and len(repr(comparison).splitlines()) == 6
    assert repr(comparison.scores["a"]).startswith("<Scores on 12 topics: AP 0.")
    assert repr(irkit.load_collection("vaswani")) == "<Collection: dataset 'vaswani'>"


def test_html_shows_names_as_text(runs):
    name, note = "<script>alert('x')</script> & $a$", "</p><img src=x>"
    named = {name: runs["a"], "b": runs["b"]}
    shown = comparing.evaluate(named, {"1": {"3": 1}, "2": {"4": 1}}, baseline=name, notes={"b": note})
    page = ElementTree.fromstring(f"<body>{shown._repr_html_()}</body>")
    assert not page.findall(".//script") + page.findall(".//img")
    assert page.find(".//td").text == name and note in "".join(page.itertext())
    assert len(page.findall(".//table")) == 2


def test_columns_line_up_under_wide_characters():
    assert aligned([("中文", "1"), ("a", "2")]) == "中文  1\na     2"


@pytest.mark.parametrize(
    "shape",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"docno": str}).assign(docid=[0, 1, 2]),
        lambda frame: frame.rename(columns={"docno": "doc_id"}),
        lambda frame: frame.set_index("docno"),
        lambda frame: frame.astype({"docno": float}),
        lambda frame: frame.convert_dtypes(),
        lambda frame: iter(frame.to_dict("records")),
        lambda frame: ({"docno": np.int64(row.docno), "text": row.text} for row in frame.itertuples()),
    ],
)
def test_documents_as_pyterrier_has_them(tmp_path, shape):
    frame = pd.DataFrame({"docno": [7, 10, 8], "text": ["cats", None, "dogs"]})
    index = irkit.build_index(shape(frame), tmp_path / "index")
    assert {doc: index.term_vector(doc) for doc in index.document_ids} == {
        "7": {"cat": 1},
        "10": {},
        "8": {"dog": 1},
    }
