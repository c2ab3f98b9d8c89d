import json
import pickle
import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irkit
from irkit import Expansion, Searcher, System
from irkit.config.axes import chain_at
from irkit.config.grids import usual_axes
from tests.cli.conftest import invoke, means, rankings, write
from tests.manual.pages import DOCS, follow
from tests.pipeline.test_chains import BASE

FILE = """import irkit, numpy as np
from pathlib import Path

@irkit.reranker
def shorter(query, results, index, weight: float = 0.1):
    with open(Path(__file__).with_name("calls"), "a") as calls:
        print(query.id, weight, file=calls)
    return results.scores - weight * np.log(index.lengths[results.numbers])

@irkit.reranker
def broken(query, results, index):
    return results.scores + (1 / 0 if query.id == "7" else 1)
"""


@pytest.fixture
def bm25_by_hand():
    @irkit.model
    def by_hand(tf, length, term, k1: float = 0.9, b=0.4):
        idf = np.log(1 + (term.documents - term.df + 0.5) / (term.df + 0.5))
        return idf * tf / (tf + k1 * (1 - b + b * length / term.average_length))

    return by_hand


@pytest.mark.parametrize("keys", [{}, {"dependence": "sequential"}, {"k1": 2, "b": 1}, {"preset": "strong"}])
def test_bm25_as_a_plug_in_equals_the_built_in(index, topics, bm25_by_hand, keys):
    ours, theirs = (
        Searcher(index, System(model=model, **keys)).search_batch(topics) for model in ("bm25", bm25_by_hand)
    )
    for topic, scores in ours.to_dict().items():
        assert theirs[topic] == pytest.approx(scores, abs=1e-9)


@given(st.lists(st.sampled_from([-1e18, -3.0, 0.0, 1e-300, 1.0, 2.5, 1e18]), min_size=5, max_size=5))
def test_the_results_below_a_reranker_follow_in_their_order(index, scores):
    @irkit.reranker
    def fixed(query, results, index, depth=5):
        return scores

    before = [each.id for each in Searcher(index).search("water running pain", 1000)]
    searcher = Searcher(index, System() >> fixed)
    run = searcher.search_batch({"1": "water running pain"})
    top = [doc for _, doc in sorted(zip(scores, before, strict=False), reverse=True)]
    assert list(run["1"]) == top + before[5:]
    assert list(irkit.Run.from_dict(run.to_dict())["1"]) == list(run["1"])  # as evaluation sorts it


def test_a_reranker_that_changes_nothing_changes_no_score(index, topics):
    @irkit.reranker
    def same(query, results, index):
        scores, results.scores[:] = results.scores.copy(), 0
        return scores

    assert Searcher(index, System() >> same(depth=3)).search_batch(topics) == Searcher(index).search_batch(
        topics
    )


@pytest.mark.parametrize("form", [" ".join, lambda terms: dict.fromkeys(terms, 1)])
def test_a_querys_own_terms_are_not_stemmed_twice(here, form):
    @irkit.rewriter
    def own_terms(query, index):
        return form(query.terms)

    index = irkit.build_index({"a": "experimental university", "b": "experiment univ"}, "index")
    text = "experimental universities"
    assert Searcher(index, own_terms >> System()).search(text) == Searcher(index).search(text)


def test_an_expanders_best_terms_are_mixed_with_the_query(index):
    @irkit.expander
    def chosen(query, results, index, docs=2, boost: float = 3.0):
        assert len(results) == docs
        return {"water": boost, "jaguar": 1, "bread": 0.5, "unseen-term": 9, "pain": -1}

    searcher = Searcher(index, System(expansion=Expansion(method="chosen", terms=2, original_weight=0.2)))
    assert searcher.expand("knee") == {"water": 0.75, "jaguar": 0.25}
    expected = Searcher(index).search({"knee": 0.2, "water": 0.6, "jaguar": 0.2})
    assert [each.score for each in searcher.search("knee")] == pytest.approx(
        [each.score for each in expected]
    )


def test_parameters_are_checked_by_their_annotations():
    @irkit.reranker
    def typed(
        query,
        results,
        index,
        share: Annotated[float, msgspec.Meta(le=1)] = 0.5,
        kind: "Literal['a', 'b']" = "a",
        count=3,
        lambda_: float = 0.1,
        words: list[str] = ["x"],  # noqa: B006
    ):
        return results.scores

    assert typed(lambda_=1, count=2.5).as_setting()[0]["typed"]["lambda"] == 1
    for keys, words in [
        ({"share": 2}, "<= 1"),
        ({"kind": "c"}, "cannot be 'c'"),
        ({"count": "x"}, "number"),
        ({"shaer": 1}, "Did you mean 'share'"),
        ({"depth": 0}, ">= 1"),
    ]:
        with pytest.raises(irkit.IrkitError, match=words):
            typed(**keys)


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        (lambda scores: scores * np.nan, "returned NaN"),
        (lambda scores: scores * np.inf, "infinite"),
        (lambda scores: scores[1:], "shape"),
        (lambda scores: scores[:, None], "shape"),
        (lambda scores: None, "returned None"),
        (lambda scores: [][0], r"test_plugins.py\", line \d+.*IndexError"),
    ],
)
def test_a_mistake_names_the_function_and_the_topic(index, returned, words):
    @irkit.reranker
    def late(query, results, index):
        return returned(results.scores) if query.id == "b" else results.scores

    @irkit.model
    def early(tf, length, term):
        return returned(tf) if term.df == index.document_frequency(word="water") else tf

    for name, system in (("reranker late", System() >> late), ("model early", System(model="early"))):
        with pytest.raises(irkit.IrkitError, match=f"(?s)The {name}.*on topic b,.*{words}"):
            Searcher(index, system, threads=1).search_batch({"a": "jaguar", "b": "water"})


def test_functions_that_cannot_be_used_are_refused():
    def bm25(tf, length, term): ...

    def retrieve(query, index): ...

    def short(query, results, weight=1): ...

    for decorator, function, words in [
        (irkit.model, bm25, "irkit's own"),
        (irkit.rewriter, retrieve, "irkit's own"),
        (irkit.reranker, short, r"must take \(query, results, index\)"),
    ]:
        with pytest.raises(irkit.IrkitError, match=words):
            decorator(function)
    with pytest.raises(irkit.IrkitError, match="Decorate it"):
        System() >> short


def test_a_notebooks_functions_pickle(index, topics, bm25_by_hand):
    floor = 2.0

    @irkit.reranker
    def floored(query, results, index):
        return results.scores.clip(floor)

    searcher = Searcher(index, System(model="by_hand", k1=2) >> floored(depth=5))
    assert pickle.loads(pickle.dumps(searcher)).search_batch(topics) == searcher.search_batch(topics)


def test_a_file_runs_only_for_the_config_that_names_it(demo):
    write("ideas.py", FILE)
    write("c.yaml", BASE + "plugins: ideas.py\nsystems: {s: {pipeline: [retrieve, shorter]}}")
    invoke("search", "c.yaml")
    assert "no stage or system 'shorter'" in invoke("search", "c.yaml", "plugins=[]", fails=True).stderr
    write("ideas.py", "raise SystemExit('ran')")
    assert "s" in means("evaluate", "--qrels", "qrels.txt", "runs/c/s.run")


def test_an_exception_shows_the_users_file_and_line(demo):
    write("ideas.py", FILE)
    write("c.yaml", BASE + "plugins: [ideas.py]\nsystems: {s: {pipeline: [retrieve, broken]}}")
    message = invoke("run", "c.yaml", fails=True).stderr
    assert re.search(r'(?s)broken, on topic 7,.*ideas.py", line 12.*1 / 0.*ZeroDivisionError', message)
    assert "functions.py" not in message and not Path("runs/c/s.run").exists()
    write("ideas.py", "import irkit\nx = (")
    assert re.search(r'(?s)ideas.py", line 2.*SyntaxError', invoke("run", "c.yaml", fails=True).stderr)


def test_common_work_is_done_once(demo):
    write("ideas.py", FILE)
    systems = """systems:
  both: {pipeline: [fuse: [short, short+rm3]]}
  short: {pipeline: [retrieve, shorter]}
  smooth: {pipeline: [short, neighbours]}
  rescored: {pipeline: [short, expand: {docs: 3}, rescore]}
"""
    write("c.yaml", BASE + "plugins: [ideas.py]\n" + systems)
    invoke("search", "c.yaml")
    assert len(Path("calls").read_text().splitlines()) == 2 * 20  # before and after feedback

    Path("calls").unlink()
    grid = "tune.grids.smooth={neighbours.weight: [0.1, 0.2, 0.3], shorter.weight: [1, 2]}"
    invoke("tune", "c.yaml", grid)
    assert len(Path("calls").read_text().splitlines()) == 2 * 20 + 20  # the grid, then the held-out run
    assert len(json.loads(Path("runs/c/tuning/smooth.json").read_text())["grid"]) == 6


@pytest.mark.parametrize("origin", ["file", "notebook"])
def test_workers_run_the_users_code(demo, index, topics, bm25_by_hand, origin):
    pytest.importorskip("distributed", reason="needs the extra dask")
    if origin == "file":
        write("ideas.py", FILE)
        write("c.yaml", BASE + "plugins: [ideas.py]\nsystems: {s: {pipeline: [retrieve, shorter]}}")
        invoke("search", "c.yaml")
        invoke("search", "c.yaml", "cluster.workers=1", "output=far")
        assert Path("far/s.run").read_bytes() == Path("runs/c/s.run").read_bytes()
        return
    with irkit.Cluster(workers=1) as cluster:
        far = Searcher(index, System(model="by_hand"), executor=cluster).search_batch(topics)
    assert far == Searcher(index, System(model="by_hand")).search_batch(topics)


def test_the_reference_page(demo):
    variables, output = follow("plugins.md")
    assert re.search(r"(?s)prefer_short.*first_word_twice made the query", output[1])
    assert variables["searcher"].search("knee")
    assert rankings("runs/ideas/rare.run") != rankings("runs/ideas/log.run")


def test_the_how_to_takes_thirty_lines(here):
    _, output = follow("howto-idea.md")
    code = re.findall(r"```(?:python|yaml)\n#.*?\n(.*?)```", (DOCS / "howto-idea.md").read_text(), re.DOTALL)
    assert len([line for line in "".join(code).splitlines() if line]) <= 30
    assert "titled-tuned" in output[1] and "by_title" in output[2]
    assert "Significantly above or below bm25-tuned" in Path("table.tex").read_text()


@pytest.mark.parametrize(
    "code", ["sys.exit()", "@irkit.reranker\ndef shorter(query, results, index): sys.exit()"]
)
def test_a_plug_in_cannot_end_the_command_as_a_success(demo, code):
    write("ideas.py", f"import irkit, sys\n{code}\n")
    write("c.yaml", BASE + "plugins: [ideas.py]\nsystems: {s: {pipeline: [retrieve, shorter]}}")
    assert "SystemExit" in invoke("run", "c.yaml", fails=True).stderr


def test_wrapped_functions_and_objects_as_parameters(index):
    @irkit.reranker
    @np.errstate(all="ignore")
    def scaled(query, results, index, by=np.array([2.0]), how=np.multiply):  # noqa: B008
        return how(results.scores, by)

    best = Searcher(index).search("knee")[0].score
    for step, factor in ((scaled, 2), (scaled(by=np.array([3.0])), 3)):
        assert "scaled" in repr(System() >> step)
        assert Searcher(index, System() >> step).search("knee")[0].score == factor * best


def test_a_models_parameter_takes_no_axis_of_another_system():
    @irkit.model
    def mine(tf, length, term, beta=1.0): ...

    rocchio = Expansion(method="rocchio")
    assert (
        chain_at(System(expansion=rocchio), {"beta": 2}) == System(expansion=rocchio.replace(beta=2)).chain()
    )
    assert "expansion.beta" in usual_axes(System(model="mine", expansion=rocchio))
