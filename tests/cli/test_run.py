import json
import re
from pathlib import Path

import pytest

from tests.cli.conftest import invoke, means, rankings, write

QUICK = ["demo.yaml", "simulation=null", "systems={bm25: {}, ql: {model: dirichlet}}"]


def written(*arguments):
    return set(re.findall(r"Wrote .*/(.*)\.run", invoke("run", *QUICK, *arguments).stderr))


def test_the_demo_compares_every_baseline_and_marks_what_learnt_from_clicks(demo):
    arguments = ["run", "demo.yaml", "simulation={pages: 2000, days: 8, seeds: 1}"]
    table = invoke(*arguments).stdout
    for name in ("bm25", "ql", "sdm", "ql+rm3", "bm25+sirchmunk-clicks", "bm25+debiased-clicks"):
        assert f"\n{name} " in table and len(rankings(demo / f"{name}.run")) == 20
    assert "clicks on these same topics" in table
    page = (demo / "report.html").read_text(encoding="utf-8")
    assert "Runner" in page and "data:image/png" in page
    again = invoke(*arguments)
    assert again.stdout == table and not re.search(r"Wrote .*\.run", again.stderr)
    learnt = invoke("evaluate", "--qrels", "qrels.txt", demo / "bm25+debiased-clicks.run")
    assert "clicks on these same topics" in learnt.stdout


def test_runs_made_from_a_learnt_run_or_store_keep_its_mark(demo):
    invoke("simulate-feedback", "demo.yaml", "simulation={pages: 500, days: 3, seeds: 1, learners: debiased}")
    (demo / "bm25+debiased-clicks.run").rename(demo / "renamed.run")
    systems = (
        "systems={plain: {}, rescored: {rescore: runs/demo/renamed.run}, "
        "fed: {expansion: {first_pass: runs/demo/renamed.run}}, "
        "stored: {weights: runs/demo/simulation/debiased.weights.db}}"
    )
    invoke("search", "demo.yaml", systems)
    invoke("fuse", demo / "plain.run", demo / "rescored.run", "-o", demo / "fused.run")
    write(demo / "piped.run", invoke("fuse", demo / "plain.run", demo / "fused.run").stdout)
    invoke("fuse", demo / "plain.run", demo / "plain.run", "-o", demo / "fair.run")
    result = json.loads(invoke("evaluate", "demo.yaml", systems, "--format", "json").stdout)
    assert set(result["means"]) - set(result["notes"]) == {"plain", "fair"}
    assert set(result["notes"]) == {"renamed", "rescored", "fed", "stored", "fused", "piped"}


def test_a_store_that_owes_anything_to_simulated_clicks_marks_its_runs(demo):
    def is_marked(store):
        invoke("search", "demo.yaml", f"systems={{live: {{weights: {store}}}}}", "output=out")
        return "simulated clicks" in invoke("evaluate", "--qrels", "qrels.txt", "out/live.run").stdout

    invoke("simulate-feedback", "demo.yaml", "simulation={pages: 500, days: 3, seeds: 1, learners: debiased}")
    (demo / "simulation/debiased.weights.db").rename("moved.db")
    assert is_marked("moved.db")
    write("real.jsonl", '{"time": "2026-03-01T09:30:00Z", "query": "knee", "shown": ["d001"]}')
    learn = ("feedback", "learn", "demo.yaml", "feedback.store=own.db")
    invoke(*learn, demo / "simulation/debiased.clicks.jsonl")
    invoke(*learn, "real.jsonl")
    assert is_marked("own.db")
    invoke("feedback", "reset", *learn[2:])
    invoke(*learn, "real.jsonl")
    assert not is_marked("own.db")


def test_run_redoes_exactly_what_changed(demo):
    everything = {"bm25", "ql", "bm25+rm3", "ql+rm3"}
    assert written() == everything
    assert written("threads=1", "evaluate.measures=map", "systems.ql.mu=2500") == set()
    assert written("systems.ql.mu=100") == {"ql", "ql+rm3"}
    assert written("rm3.terms=5") == everything - {"bm25"}
    (demo / "bm25.run").unlink()
    (demo / "ql+rm3.queries.tsv").unlink()
    assert written("rm3.terms=5") == {"bm25", "ql+rm3"}
    write("topics.tsv", "1\tknee\n")
    assert written("rm3.terms=5") == written("rm3.terms=5", "--force") == everything


def test_runs_are_never_written_among_the_documents(demo):
    Path("notes").mkdir()
    write("notes/a.txt", "solar power")
    refused = invoke("run", *QUICK, "collection.documents=notes", "output=notes/runs", fails=True)
    assert "inside the documents' folder" in refused.stderr and not Path("notes/runs").exists()


def test_a_changed_input_run_is_noticed(demo):
    for doc in ("d001", "d003"):
        write("given.run", f"1 Q0 {doc} 1 1 n\n")
        assert "ql" in written("systems.ql.rescore=given.run")


def test_run_rebuilds_an_index_with_a_missing_file(demo):
    next(Path("indexes/demo").glob("segment*")).unlink()
    assert "damaged" in invoke("run", *QUICK).stderr


def test_the_record_remakes_the_same_bytes(demo):
    invoke("run", *QUICK, "systems.ql.mu=77", "rm3.terms=7")
    record = demo / "ql+rm3.provenance.json"
    content = json.loads(record.read_text(encoding="utf-8"))
    assert content["config"]["systems"]["ql+rm3"]["expansion"]["docs"] == 10
    assert content["fingerprints"]["index"] in invoke("inspect", "demo.yaml").stdout
    assert content["seconds"] > 0 and "numba" in content["versions"]
    invoke("run", record, "output=again", "index.path=again/index")
    assert Path("again/ql+rm3.run").read_bytes() == (demo / "ql+rm3.run").read_bytes()


def test_both_forms_of_evaluate_agree(demo):
    by_run = means("run", *QUICK)
    assert means("evaluate", *QUICK) == by_run
    files = means("evaluate", "--qrels", "qrels.txt", demo / "ql.run", "-m", "AP", "-m", "nDCG@10")
    assert files == {"ql": {"AP": by_run["ql"]["map"], "nDCG@10": by_run["ql"]["ndcg_cut_10"]}}
    assert "other settings" in invoke("evaluate", *QUICK, "systems.ql.mu=5").stdout
    assert "--qrels" in invoke("evaluate", demo / "ql.run", fails=True).stderr


def test_the_mean_is_over_the_configs_topics(demo):
    write("topics.tsv", "16\tvarroa\n")
    assert means("run", *QUICK)["bm25"]["recip_rank"] == 1


def test_evaluate_takes_other_runs_a_baseline_and_writes_a_report(demo):
    assert "irkit run" in invoke("evaluate", "demo.yaml", fails=True).stderr
    invoke("search", *QUICK)
    write("lr=0.1.run", "1 Q0 d001 1 1 n\n")
    assert list(means("evaluate", *QUICK, "lr=0.1.run")) == ["bm25", "ql", "lr=0.1"]
    shown = invoke(
        "evaluate", *QUICK, "--differences", "--baseline", "bm25", "--per-topic", "--report", "r.html"
    ).stdout
    assert "win/tie/loss" in shown and "running knee pain" in Path("r.html").read_text(encoding="utf-8")
    assert "tabular" in invoke("evaluate", *QUICK, "--format", "latex").stdout


def test_the_regression_gate(demo):
    invoke("search", *QUICK)
    invoke("evaluate", *QUICK, "-m", "AP", "--write-expected", "expected.tsv")
    assert "AP" not in means("evaluate", *QUICK, "--expected", "expected.tsv")["bm25"]
    changed = [*QUICK, "systems.bm25.k1=0"]
    invoke("search", *changed)
    assert (
        "bm25, AP: expected" in invoke("evaluate", *changed, "--expected", "expected.tsv", fails=True).stderr
    )
    invoke("evaluate", *changed, "--expected", "expected.tsv", "--tolerance", 0.5)


@pytest.mark.parametrize("option", ["--report", "--write-expected"])
def test_an_option_taken_for_a_flag_overwrites_no_run(here, option):
    write("qrels.txt", "1 0 x 1\n")
    for name in ("a.run", "b.run"):
        write(name, "1 Q0 x 1 9 run\n")
    assert "a.run" in invoke("evaluate", "--qrels", "qrels.txt", option, "a.run", "b.run", fails=True).stderr
    assert rankings("a.run") == {"1": {"x": 9}}


def test_fuse(here):
    write("a.run", "1 Q0 x 1 9 a\n1 Q0 y 2 1 a\n")
    write("b.run", "1 Q0 y 1 5 b\n1 Q0 z 2 4 b\n")
    invoke("fuse", "a.run", "b.run", "-o", "both.run")
    assert rankings("both.run")["1"] == pytest.approx({"y": 1 / 61 + 1 / 62, "x": 1 / 61, "z": 1 / 62})
    weighted = invoke("fuse", "a.run", "b.run", "--method", "combsum", "-w", 3, "-w", 1, "--depth", 1)
    assert weighted.stdout == "1 Q0 x 1 3 combsum\n"


def test_a_tuned_runs_record_keeps_the_relevance_level(demo):
    invoke("tune", "demo.yaml", "--system", "bm25", "evaluate.relevance_level=2")
    invoke("run", demo / "bm25-tuned.provenance.json", "output=again")
    for name in ("bm25-tuned.run", "tuning/bm25.json"):
        assert Path("again", name).read_bytes() == (demo / name).read_bytes()


def test_evaluate_marks_a_run_left_over_from_another_index(demo):
    invoke("search", "demo.yaml", "--system", "bm25", "--system", "ql")
    invoke("build-index", "demo.yaml", "index.analyzer=indri")
    invoke("search", "demo.yaml", "index.analyzer=indri", "--system", "ql")
    shown = json.loads(invoke("evaluate", "demo.yaml", "index.analyzer=indri", "--format", "json").stdout)
    assert shown["notes"] == {"bm25": "out of date: made with other index settings"}
