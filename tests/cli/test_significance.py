"""The options for tests and tables, as `evaluate` and `run` take them."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from irkit.cli.main import main

FILES = ["--qrels", "qrels", "a.run", "b.run", "c.run", "-m", "RR"]


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qrels").write_text("".join(f"{topic} 0 hit 1\n" for topic in range(8)))
    for name, misses in ("a", 3), ("b", 1), ("c", 0):
        docs = [*(f"x{n}" for n in range(misses)), "hit"]
        lines = [f"{topic} Q0 {doc} 0 {-at} t\n" for topic in range(8) for at, doc in enumerate(docs)]
        (tmp_path / f"{name}.run").write_text("".join(lines))

    def output(*options):
        result = CliRunner().invoke(main, ["evaluate", *FILES, *options])
        assert result.exit_code == 0, result.output
        return result.stdout

    return output


def test_no_baseline_is_dropped(evaluate):
    result = json.loads(evaluate("--baseline", "c.run", "--baseline", "a", "--format", "json"))
    assert result["baseline"] == "c" and list(result["contrasts_by_baseline"]) == ["c", "a"]
    assert "RR_p_vs_a" in evaluate("--baseline", "c", "--baseline", "a", "--format", "csv")


def test_without_tests_the_output_has_no_trace_of_them(evaluate):
    assert evaluate("--test", "none", "--format", "csv").splitlines()[0] == "run,topic,topics,RR,note"
    assert "contrasts" in json.loads(evaluate("--format", "json"))


def test_differences_come_on_request_and_before_the_means(evaluate):
    assert "win/tie/loss" not in evaluate()
    text = evaluate("--differences")
    assert "win/tie/loss" in text and text.endswith(evaluate())


def test_names_decimals_and_judged_only(evaluate):
    lines = evaluate("-J", "-m", "P(rel=1)@1", "--name", "P(rel=1)@1=a=b", "--decimals", "1").splitlines()
    assert [lines[0].split(), lines[2].split()] == [["run", "RR", "a=b"], ["a", "1.0", "1.0"]]


def test_the_report_is_written_again_only_when_something_in_it_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs.jsonl").write_text('{"id": "a", "text": "heron"}\n{"id": "b", "text": "heron marsh"}\n')
    (tmp_path / "topics.tsv").write_text("1\theron\n")
    (tmp_path / "qrels").write_text("1 0 a 1\n")
    (tmp_path / "c.yaml").write_text("collection: {documents: docs.jsonl, topics: topics.tsv, qrels: qrels}")

    def written(*options):
        assert CliRunner().invoke(main, ["run", "c.yaml", *options]).exit_code == 0
        return (tmp_path / "runs/c/report.html").stat().st_mtime_ns

    first = written()
    assert written() == first
    second = written("--decimals", "2")
    (tmp_path / "qrels").write_text("1 0 a 1\n1 0 b 0\n")
    assert len({first, second, written("--decimals", "2")}) == 3


def test_default_testing_imports_nothing_slow(evaluate, tmp_path):
    (tmp_path / "a.run").write_text("1 Q0 a 0 1 t\n0 Q0 hit 0 1 t\n1 Q0 hit 0 1 t\n")
    command = [sys.executable, "-X", "importtime", "-m", "irkit", "evaluate", *FILES]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported and not imported & {"numba", "pandas", "scipy.stats"}
