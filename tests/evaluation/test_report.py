import json
import subprocess
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from irkit.evaluation.comparison import evaluate
from irkit.evaluation.report import page_data
from irkit.evaluation.report.passages import Excerpter, needles_of
from irkit.evaluation.report.sources import Document, Sources
from irkit.evaluation.report.writing import write_report
from irkit.experiments.display.sensitivity import plot_sensitivity
from tests.programs import missing, program

MARKUP = "</script><i>{{ 1 }} & 中文 <!--"
QRELS = {"1": {MARKUP: 2, "b": 0}, "2": {"b": 1}}
RUNS = {"base": {"1": {"b": 3, "x": 2, MARKUP: 1}, "2": {"b": 1}}, MARKUP: {"1": {MARKUP: 2, "b": 1}}}


def data_of(path):
    return json.loads(LexborHTMLParser(path.read_bytes()).css_first("#data").text())


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "curves.svg").write_bytes(b'<svg xmlns="http://www.w3.org/2000/svg"/>')
    write_report(
        folder / "report.html",
        evaluate(RUNS, QRELS, baseline="base", notes={MARKUP: f"note {MARKUP}"}),
        RUNS,
        QRELS,
        Sources(MARKUP, {"1": f"query {MARKUP}"}, figures={MARKUP: folder / "curves.svg"}),
    )
    return folder / "report.html"


def test_the_page_is_self_contained_and_names_stay_text(page):
    tree = LexborHTMLParser(page.read_bytes())
    assert [node.attributes["src"][:18] for node in tree.css("[src]")] == ["data:image/svg+xml"]
    assert all(node.attributes["href"].startswith("#") for node in tree.css("[href]"))
    assert tree.css_first("h1").text() == f"base and {MARKUP} on {MARKUP}"
    assert tree.css_first("figcaption").text() == MARKUP
    assert f"note {MARKUP}" in tree.css_first("#results").text()
    assert not tree.css("i")


def test_precision_recall_curves(page):
    base, other = data_of(page)["runs"]
    assert base["curve"] == pytest.approx([2 / 3] * 11)
    assert other["curve"] == [0.5] * 11


def test_many_topics_are_sampled_and_the_page_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(page_data, "MAX_RESULTS", 150)
    monkeypatch.setattr(page_data, "MAX_TEXT", 7500)
    qrels = {str(topic): {f"{topic}-0": 1} for topic in range(200)}
    runs = {"x": {topic: {f"{topic}-{rank}": -rank for rank in range(30)} for topic in qrels}}
    path = tmp_path / "report.html"
    write_report(
        path,
        evaluate(runs, qrels),
        runs,
        qrels,
        Sources(documents=lambda ids: [Document(doc, "", "word " * 1000) for doc in ids]),
    )
    data = data_of(path)
    assert len(data["docs"]) == 150 and 5000 < sum(len(text) for _, text, _ in data["texts"]) <= 7500
    assert b"sample of 50 of the 200 topics" in path.read_bytes()


def test_short_documents_stay_whole_and_long_ones_keep_what_matches(tmp_path, monkeypatch):
    monkeypatch.setattr(page_data, "MAX_TEXT", 1500)
    filler = "Prices of other things. " * 500
    documents = [
        Document("short", "A title", "No match here."),
        Document(
            "long",
            "",
            f"The opening. {filler}Rice alone. {filler}İ Wild rice grows. {filler}Herons fish. {filler}",
        ),
    ]
    qrels = {"1": {"long": 1}, "2": {"long": 1}}
    runs = {"x": {topic: {"long": 2, "short": 1} for topic in qrels}}
    sources = Sources(topics={"1": "wild rice", "2": "herons"}, documents=lambda ids: documents)
    write_report(tmp_path / "r.html", evaluate(runs, qrels), runs, qrels, sources)
    (_, text, is_cut), short = data_of(tmp_path / "r.html")["texts"]
    assert short == ["A title", "No match here.", False]
    assert is_cut and len(text.encode()) <= 1500 and text.startswith("The opening.")
    assert "Wild rice grows." in text and "Herons fish." in text and "Rice alone" not in text


@given(
    st.text("ab 中\n", max_size=600),
    st.integers(10, 700),
    st.lists(st.sampled_from(["a", "ab", "中中"]), min_size=1),
)
def test_a_document_never_takes_more_than_its_room(text, room, terms):
    queries = [needles_of({term: 1}, {}) for term in terms]
    kept = Excerpter(Sources().terms_of).fitted(Document("d", text[:50], text), room, queries)
    assert len((kept.title + kept.text).encode()) <= room


def test_each_run_is_compared_with_the_one_that_it_builds_on(tmp_path):
    expected = {
        "ql": "sdm",
        "sdm": "ql",
        "sdm+rm3": "sdm",
        "sdm-tuned": "sdm",
        "sdm+rm3-tuned": "sdm-tuned",
        "reranked": "sdm+rm3",
    }
    runs = dict.fromkeys(expected, RUNS["base"])
    write_report(
        tmp_path / "r.html", evaluate(runs, QRELS), runs, QRELS, Sources(parents={"reranked": "sdm+rm3"})
    )
    assert [list(runs)[run["parent"]] for run in data_of(tmp_path / "r.html")["runs"]] == list(
        expected.values()
    )


def test_plots_find_a_font_for_chinese_names(tmp_path):
    listed = subprocess.run([program("fc-list"), ":lang=zh"], capture_output=True, check=True).stdout
    if not listed:
        missing("a Chinese font")
    grid = [({"模型": "甲"}, 0.2), ({"模型": "乙"}, 0.3)]
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of every box that it draws
        plot_sensitivity(tmp_path / "plot.png", "基线", "map", grid, [grid[1][0]])
    assert (tmp_path / "plot.png").stat().st_size
