import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

from irkit.formats.qrels import read_qrels
from irkit.formats.topics import read_topics
from tests.clicks.site import DEMO, browsed_pages, counted_pages, live_weights, top, write_log
from tests.faults.processes import irkit

KNEE = "running knee pain"
CONFIG = """
collection: {documents: documents.jsonl, topics: topics.tsv, qrels: qrels.txt}
index: {path: index}
output: out
systems: {bm25: {model: bm25}, ql: {model: dirichlet}}
feedback: {store: weights.db}
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DEMO, tmp_path, dirs_exist_ok=True)
    Path("site.yaml").write_text(CONFIG, encoding="utf-8")


def feedback(command, *arguments, **outcome):
    return irkit("feedback", command, "site.yaml", *arguments, **outcome)


def status(*arguments):
    return json.loads(feedback("status", "--format", "json", *arguments).stdout)


def test_an_engineers_week(site, index):
    shown, live = top(index, KNEE), "systems.bm25.weights=weights.db"
    irkit("build-index", "site.yaml")
    assert "no weight store" in irkit("search", "site.yaml", live, succeeds=False).stderr
    write_log("log.jsonl", browsed_pages(KNEE, shown, {shown[4]}, 300))
    assert "Version 1" in feedback("learn", "log.jsonl").stdout
    assert "Nothing new" in feedback("learn", "log.jsonl").stdout
    irkit("search", "site.yaml", live)
    assert Path("out/bm25.run").read_text(encoding="utf-8").split()[2] == shown[4]
    explained = irkit("explain", "site.yaml", live, "--query", KNEE, "--doc", shown[4]).stdout
    assert "in 300.0 impressions" in explained
    assert "1 weights rose and 9 fell" in feedback("compare").stdout

    feedback("export-qrels", "-o", "judged")
    assert read_topics("judged/topics.tsv") == {"q1": KNEE}
    judged = read_qrels("judged/qrels.txt")["q1"]
    assert [doc for doc, grade in judged.items() if grade] == [shown[4]] and judged[shown[0]] == 0

    assert "Version 0 is live" in feedback("rollback").stdout
    feedback("rollback", "1")
    feedback("reset")
    assert (status()["live"], live_weights("weights.db")) == (2, {})
    assert "pruned: 1" in feedback("prune", "--keep", "0").stdout


def test_the_alarm_holds_a_version_back_until_it_is_accepted(site, index):
    shown, watched = top(index, KNEE), "feedback={regression: topics.tsv, check: false, store: weights.db}"
    for day in range(2):
        write_log(f"{day}.jsonl", browsed_pages(KNEE, shown[:3], {shown[1]}, 200, day))
    result = feedback("learn", "0.jsonl", watched, succeeds=False)
    assert result.exit_code == 3 and f"{shown[0]} fell from rank 1" in result.stdout
    assert f"irkit feedback accept site.yaml 1 '{watched}'" in result.stderr
    assert status()["live"] == 0
    assert "1 of 20 regression queries" in feedback("compare", "0", "1", watched).stdout
    assert "version 1 is still held back" in feedback("learn", "0.jsonl", watched, succeeds=False).stdout
    feedback("rollback", "0")
    assert feedback("learn", "0.jsonl", watched, "--force", succeeds=False).exit_code == 3
    assert (status()["live"], status()["held"]) == (2, None)
    assert "Version 2 is live" in feedback("accept", watched).stdout
    feedback("learn", "1.jsonl", watched)
    assert status()["live"] == 3


def test_health_compares_whole_weeks(site):
    pages = [
        each
        for day in range(9)
        for each in counted_pages(KNEE, ["d001", "d002"], 10, {"d001": 2, "d002": 4}, day)
    ]
    pages += [
        each
        for day in range(9, 16)
        for each in counted_pages(KNEE, ["d001", "d002"], 10, {"d001": 8}, day, dwell=3)
    ]
    feedback("learn", write_log("log.jsonl", pages))
    assert [list(week.values()) for week in status()["weeks"]] == [
        ["2026-03-03", "2026-03-09", 70, 0.3, 0.6, 1.5, 0.0],
        ["2026-03-10", "2026-03-16", 70, 0.4, 0.2, 1.0, 1.0],
    ]
    assert "2026-03-10  2026-03-16" in feedback("status").stdout


def test_seeds_must_name_known_documents(site):
    Path("seeds.csv").write_text(f"query,doc,weight\n{KNEE},d999,2\n", encoding="utf-8")
    assert "no document 'd999'" in feedback("seed", "seeds.csv", succeeds=False).stderr
    Path("seeds.csv").write_text(f"query,doc,weight\n{KNEE},d001,20\n", encoding="utf-8")
    assert "line 2" in feedback("seed", "seeds.csv", succeeds=False).stderr


def test_the_trec_session_log(site, shared):
    source = shared / "collections/trec-session-2013/sessiontrack2013.xml.gz"
    assert (
        "401 pages"
        in irkit("feedback", "import", source, "-o", "log.jsonl", "--documents", "snippets.jsonl").stdout
    )
    feedback("learn", "log.jsonl", "collection.documents=snippets.jsonl")
    figures = status()
    assert [rank["clicked"] for rank in figures["by_rank"][:10]] == [121, 81, 72, 58, 41, 37, 22, 23, 23, 7]
    assert figures["by_rank"][0]["click_rate"] == approx(121 / 399)
    assert figures["versions"][1]["counts"]["pages learnt"] == 401
    assert figures["versions"][1]["weights"] > 1000


def test_a_simulation_writes_a_log_that_teaches_the_same_and_a_marked_run(site):
    users = "{a: {}, b: {browsing: dbn, intent_change: 2}}"
    simulation = f"simulation={{pages: 900, days: 3, seeds: [1, 2], users: {users}, interleave: [bm25, ql]}}"
    irkit("build-index", "site.yaml")
    table = irkit("simulate-feedback", "site.yaml", simulation, "threads=2").stdout
    for part in (
        "logged queries",
        "new phrasings",
        "never-logged",
        "changed intent",
        "best order",
        "±",
        "Interleaving",
    ):
        assert part in table
    assert Path("out/simulation/learning-curves.png").read_bytes().startswith(b"\x89PNG")
    assert "same topics" in irkit("evaluate", "--qrels", "qrels.txt", "out/bm25+debiased-clicks.run").stdout
    for learner in ("debiased", "sirchmunk"):
        log, store = f"out/simulation/{learner}.clicks.jsonl", f"out/simulation/{learner}.weights.db"
        assert "Nothing new" in feedback("learn", log, f"feedback.store={store}").stdout
        feedback("learn", log, f"feedback.store={learner}.db", f"feedback.learner={learner}")
        assert live_weights(f"{learner}.db") == approx(live_weights(store), rel=1e-3)
    run = Path("out/bm25+debiased-clicks.run").read_bytes()
    assert irkit("simulate-feedback", "site.yaml", simulation, "threads=1").stdout == table
    assert Path("out/bm25+debiased-clicks.run").read_bytes() == run
