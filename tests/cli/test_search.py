import math
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from irkit.config.loading import load_config
from irkit.experiments.experiment import Experiment
from irkit.experiments.searching import run_systems
from tests.cli.conftest import invoke, means, rankings, write, write_collection

FIVE = {
    "a": "solar power from roof panels",
    "b": "solar panels and inverters",
    "c": "wind power at sea",
    "d": "sourdough bread",
    "e": "knee pain",
}


def test_plain_topics_never_meet_the_parser(here):
    topics = {"1": "what's solar/wind {power}?", "2": "#combine(solar", "3": 'title:solar "x'}
    write_collection(FIVE, topics)
    invoke("run", "c.yaml")
    found = {topic: set(docs) for topic, docs in rankings("runs/c/ql.run").items()}
    assert found == {"1": {"a", "b", "c"}, "2": {"a", "b"}, "3": {"a", "b"}}


def test_topics_without_results_warn_once_and_score_zero(here):
    write_collection(FIVE, {"1": "bread", "2": "xylophone", "3": "the of", "4": "?!"}, "rm3:\n")
    write("qrels.txt", "".join(f"{topic} 0 d 1\n" for topic in "1234"))
    warnings = invoke("run", "c.yaml").stderr
    assert warnings.count("match no document") == 1 and "2, 3, 4" in warnings
    assert [run["map"] for run in means("evaluate", "c.yaml", "--qrels", "qrels.txt").values()] == [0.25] * 4


def test_accents_and_chinese_match_under_the_default_analyzer(here):
    documents = {"composed": "caf\u00e9", "decomposed": "cafe\u0301", "zh": "屋顶太阳能发电", "other": "tea"}
    write_collection(documents, {"1": "caf\u00e9", "2": "CAFE\u0301", "3": "太阳能"})
    invoke("run", "c.yaml")
    assert [set(docs) for docs in rankings("runs/c/bm25.run").values()] == [
        {"composed", "decomposed"}
    ] * 2 + [{"zh"}]


def test_empty_documents_are_counted(here):
    write_collection({"a": "", "b": "?! ...", "c": "solar"}, {"1": "solar"}, "rm3:\n")
    assert "2 of 3 documents have no indexable words" in invoke("run", "c.yaml").stderr
    for run in Path("runs/c").glob("*.run"):
        assert math.isfinite(rankings(run)["1"]["c"])


def test_feedback_expands_on_five_documents_with_default_settings(here):
    write_collection(FIVE, {"1": "roof"})
    invoke("build-index", "c.yaml")
    invoke("rm3", "c.yaml")
    assert set(rankings("runs/c/bm25+rm3.run")["1"]) == {"a", "b", "c"}
    assert '"from"' not in Path("runs/c/bm25+rm3.queries.tsv").read_text()


def test_dirichlet_on_two_documents_is_the_textbooks(here):
    write_collection({"a": "cat cat dog", "b": "dog"}, {"1": "cat dog"})
    invoke("run", "c.yaml", "systems.ql.mu=2")
    wanted = {"a": math.log(3 / 5) + math.log(2 / 5), "b": math.log(1 / 3) + math.log(2 / 3)}
    assert rankings("runs/c/ql.run")["1"] == pytest.approx(wanted)


def test_a_repeated_id_names_both_places_or_keeps_the_first(here):
    write("docs.tsv", "a\tsolar\nb\twind\na\ttide\n")
    write("c.yaml", "collection: {documents: docs.tsv}")
    assert re.search("'a'.*line 1.*line 3", invoke("build-index", "c.yaml", fails=True).stderr)
    invoke("build-index", "c.yaml", "index.duplicates=first")
    assert "solar" in invoke("inspect", "c.yaml", "--doc", "a").stdout


def test_one_query_a_batch_and_any_thread_count_give_the_same_bytes(demo):
    write("one.tsv", "1\trunning knee pain\n")
    for output, setting in (("a", "threads=1"), ("b", "threads=3"), ("c", "collection.topics=one.tsv")):
        invoke("run", "demo.yaml", "simulation=null", f"output={output}", setting)
    runs = list(Path("a").glob("*.run"))
    assert len(runs) == 6
    for run in runs:
        assert run.read_bytes() == Path("b", run.name).read_bytes()
        assert Path("c", run.name).read_text().splitlines() == re.findall(r"(?m)^1 .*", run.read_text())


def test_the_self_match_can_be_removed(here):
    write_collection(FIVE, {"a": FIVE["a"]}, "systems: {keep: {}, drop: {remove_self: true}}")
    invoke("run", "c.yaml")
    assert [list(rankings(f"runs/c/{name}.run")["a"]) for name in ("keep", "drop")] == [[*"abc"], [*"bc"]]


def test_of_two_jobs_writing_one_run_a_whole_file_survives(demo):
    def job(k1, output="both"):
        with Experiment(
            load_config("demo.yaml", [f"systems.bm25.k1={k1}", f"output={output}"])
        ) as experiment:
            run_systems(experiment, {"bm25": experiment.config.system("bm25")})
        return Path(output, "bm25.run").read_bytes()

    wholes = {job(1, "one"), job(2, "two")}
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(job, [1, 2] * 4)) <= wholes


@pytest.mark.parametrize("change", ["documents", "analyzer"])
def test_search_reports_a_stale_index_and_run_rebuilds_it(here, change):
    write_collection(FIVE, {"1": "panel"})
    invoke("run", "c.yaml")
    overrides = ["index.analyzer.stemmer=none"] if change == "analyzer" else []
    if change == "documents":
        write_collection(FIVE | {"f": "panel"}, {"1": "panel"})
    assert "stale" in invoke("search", "c.yaml", *overrides, fails=True).stderr
    assert set(rankings("runs/c/bm25.run")["1"]) == {"a", "b"}
    invoke("run", "c.yaml", *overrides)
    assert set(rankings("runs/c/bm25.run").get("1", ())) == (set() if overrides else {"a", "b", "f"})


def test_an_index_whose_documents_are_gone_still_works(demo):
    Path("documents.jsonl").unlink()
    assert "cannot be checked" in invoke("search", "demo.yaml").stderr
    assert len(rankings(demo / "bm25.run")) == 20


def test_appending_equals_a_fresh_build(here):
    write_collection(FIVE, {"1": "solar tide"})
    write("more.jsonl", '{"id": "f", "text": "tide power"}\n')
    invoke("build-index", "c.yaml")
    invoke("build-index", "c.yaml", "--append", "collection.documents=more.jsonl")
    invoke("run", "c.yaml")
    invoke("run", "c.yaml", "collection.documents=[docs.jsonl, more.jsonl]", "index.path=fresh", "output=out")
    assert "f" in rankings("out/ql.run")["1"]
    assert Path("runs/c/ql.run").read_bytes() == Path("out/ql.run").read_bytes()


def test_a_bad_topic_or_system_stops_everything_before_any_run(demo):
    write("bad.tsv", "1\t#combine(knee pain)\n2\t#combin(solar)\n")
    structured = ["collection.topics=bad.tsv", "collection.structured=true"]
    assert "Topic 2" in invoke("search", "demo.yaml", *structured, fails=True).stderr
    assert "absent.run" in invoke("search", "demo.yaml", "systems.sdm.rescore=absent.run", fails=True).stderr
    assert "Did you mean 'bm25'?" in invoke("search", "demo.yaml", "--system", "bm52", fails=True).stderr
    assert not list(demo.glob("[!.]*"))


def test_a_query_prints_titles_and_snippets_and_writes_nothing(demo):
    lines = invoke("search", "demo.yaml", "--query", "varroa colony", "--top", 2).stdout.splitlines()
    assert re.fullmatch(r" +1 +\d\.\d{4} +d112 +Varroa", lines[0])
    assert lines[1].strip() == "An untreated colony usually collapses within three years."
    assert len(lines) == 4 and not demo.exists()


def test_a_snippet_finds_the_match_and_drops_control_characters(here):
    write_collection({"a": "word " * 500 + "solar \x1b[2J " + "word " * 500}, {})
    invoke("build-index", "c.yaml")
    shown = invoke("search", "c.yaml", "--query", "solar").stdout
    assert "solar [2J" in shown and len(shown) < 220


def test_extents_on_request(here):
    documents = {"a": "one two three four solar power", "b": "wind"}
    write_collection(documents, {"1": "#combine[passage2:2](solar)", "2": "wind"})
    invoke("build-index", "c.yaml")
    invoke("search", "c.yaml", "--system", "ql", "--extents", "collection.structured=true")
    assert Path("runs/c/ql.extents.tsv").read_text() == "1\ta\t4\t6\n2\tb\t0\t1\n"


def test_explain_adds_up_to_the_runs_score(demo):
    invoke("rm3", "demo.yaml", "--system", "sdm", "--drift", 0)
    doc, score = list(rankings(demo / "sdm+rm3.run")["3"].items())[2]
    shown = invoke("explain", "demo.yaml", "--topic", 3, "--doc", doc, "--system", "sdm+rm3").stdout
    assert float(shown.split()[0]) == pytest.approx(score, abs=1e-6)
    assert "no topic '99'" in invoke("explain", "demo.yaml", "--topic", 99, fails=True).stderr


def test_inspect(demo):
    assert re.search(r"documents +150 \(0 empty\)", invoke("inspect", "demo.yaml").stdout)
    assert (
        "capybara: 2 occurrences in 2 documents"
        in invoke("inspect", "indexes/demo", "--term", "Capybaras").stdout
    )
    assert "stop word" in invoke("inspect", "demo.yaml", "--term", "the").stdout
    assert re.search(r"title +Varroa", invoke("inspect", "demo.yaml", "--doc", "d112").stdout)
    assert "look like 'd001'" in invoke("inspect", "demo.yaml", "--doc", "112", fails=True).stderr
    assert re.search(r"1 +running +run +9", invoke("inspect", "demo.yaml", "--analyze", "The Running").stdout)


def test_check_finds_a_flipped_byte(demo):
    assert "intact" in invoke("inspect", "demo.yaml", "--check").stdout
    (segment,) = Path("indexes/demo").glob("segment*")
    data = bytearray(segment.read_bytes())
    data[len(data) // 2] ^= 1
    segment.write_bytes(data)
    assert segment.name in invoke("inspect", "demo.yaml", "--check", fails=True).stderr


RECORDS = {
    "docs.csv": "id,text,site,date,price\na,solar,react.dev,2021-03-01,5\nb,solar,vuejs.org,2020-06-15,9\n",
    "docs.jsonl": '{"id": "a", "text": "solar", "site": "react.dev", "date": "2021-03-01", "price": 5}\n'
    '{"id": "b", "text": "solar", "site": "vuejs.org", "date": "2020-06-15", "price": 9}\n',
}


@pytest.mark.parametrize("name", RECORDS)
def test_site_and_date_need_no_settings_and_other_fields_name_theirs(here, name):
    write(name, RECORDS[name])
    write("topics.tsv", "1\t#filter(date>2020 solar)\n2\tsite:vuejs.org\n")
    write("c.yaml", f"collection: {{documents: {name}, topics: topics.tsv, structured: true}}\n")
    invoke("run", "c.yaml")
    assert {topic: list(docs) for topic, docs in rankings("runs/c/ql.run").items()} == {
        "1": ["a"],
        "2": ["b"],
    }
    assert "collection.fields" in invoke("search", "c.yaml", "--query", "price<7", fails=True).stderr


def test_operators_in_plain_topics_get_a_warning(here):
    write_collection(FIVE, {"1": "#combine(solar panels)", "2": "c#(sharp) #1 solar"})
    invoke("build-index", "c.yaml")
    assert invoke("search", "c.yaml").stderr.count("collection.structured") == 1
    assert "collection.structured" in invoke("search", "c.yaml", "--query", "#1(solar panels)").stderr
    assert "collection.structured" not in invoke("search", "c.yaml", "--query", "c#(sharp) #1 solar").stderr
