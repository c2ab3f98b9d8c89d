import json
import re
from importlib import import_module

import numba

import irkit
from benchmarks import corpora, grid, jobs, tenfold
from benchmarks.compare import earlier_runs, parse_options, plan, report
from benchmarks.targets import TARGETS, verdicts
from benchmarks.timing import Cell, reciprocal_rank
from benchmarks.worker import read_corpus, save
from benchmarks.workspace import Workspace


def cells(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def record(system, queries, wall, corpus="passages", **more):
    cell = {"job": "grid", "corpus": corpus, "set": "short", "batch": 2000, "depth": 10}
    return cell | {"system": system, "queries": queries, "wall": wall, **more}


def test_a_rate_is_held_against_the_fastest_peer_whatever_its_subset():
    records = [record("irkit", 2000, 1.0), record("pisa", 100, 0.5), record("bm25s", 1250, 1.0, saved=True)]
    (line,) = cells(verdicts(TARGETS, records, "wall"))
    assert line[1:] == ["2,000 q/s", "bm25s (saved)", "1,250 q/s", "**1.60**", "2"]


def test_several_runs_give_the_median_ratio_and_each_keeps_its_own_peer(tmp_path):
    files = [tmp_path / name for name in "abc"]
    for seed, (ours, peer) in enumerate([(4.0, 10.0), (1.0, 1.5), (0.5, 2.0)]):
        for each in {"seed": seed}, record("irkit", 2000, ours), record("pisa", 2000, peer):
            save(files[seed], each)
    assert cells(verdicts(TARGETS, earlier_runs(files), "wall"))[0][1:5] == [
        "500 q/s",
        "pisa",
        "200 q/s",
        "2.50",
    ]
    assert cells(verdicts(TARGETS, earlier_runs(files[:2]), "wall"))[0][4] == "**1.50**"


def test_a_cost_is_held_against_another_variant_of_irkit():
    records = [record("irkit", 10, t, job="fields", variant=v) for v, t in [("BM25", 1.0), ("BM25F", 4.0)]]
    assert cells(verdicts(TARGETS, records, "wall"))[0][-2:] == ["**4.00 times the cost**", "3"]


def test_the_headline_has_the_geometric_mean_and_the_worst_of_the_cells_with_a_peer():
    records = [record("irkit", 10, 1.0, corpus) for corpus in ("passages", "articles", "chinese")]
    records += [record("pisa", 10, 18.0), record("bm25s", 10, 0.5, "articles")]
    headline = grid.headline(grid.outcomes(records, "wall"))
    assert "2 of the grid's 144 cells" in headline and "mean 3.00" in headline
    assert "worst cell **0.50** (target 1.2), against bm25s on articles" in headline


def test_options_choose_one_cell():
    words = "--jobs grid single --corpora articles --systems irkit --sets long --batches 200 --depths 10"
    assert list(plan(parse_options(words.split()))) == [
        ("grid", "articles", "irkit", [Cell("long", 200, 10)])
    ]


def test_a_failure_is_reported_beside_what_was_measured_before_and_after_it(tmp_path, monkeypatch):
    def process(work, system):
        yield {"wall": 2.0 if system == "irkit" else 8.0}
        if system == "irkit":
            raise RuntimeError("out of memory")

    monkeypatch.setitem(jobs.JOBS, "evaluate", jobs.Job(process=process))
    session = jobs.Session(tmp_path / "results.jsonl", "wall", 1.0)
    save(session.results, {"clock": "wall"})
    for system in ("irkit", "ir_measures"):
        session.run(Workspace(tmp_path, tmp_path, 1), "evaluate", "passages", system, [])
    failure, figures = report(session.records(), False).split("\n\n")
    assert failure == "**Failed: evaluate, passages, irkit.**"
    assert cells(figures)[0][1:5] == ["2 s", "ir_measures", "8 s", "4.00"]


def test_the_whole_corpora_hold_every_passage_once():
    for name in ("articles", "long-documents", "passages", "shuffled"):
        groups = corpora.CORPORA[name].grouping(1001)
        assert sorted(number for group in groups for number in group) == list(range(1001))


def test_peers_get_the_bigrams_that_irkit_indexes(tmp_path):
    text = corpora.chinese("A server, a name. Name servers answer a server")
    built = [
        irkit.build_index({"0": t}, tmp_path / str(n))
        for n, t in enumerate([text, corpora.ascii_bigrams(text)])
    ]
    assert sorted(built[0].cf) == sorted(built[1].cf)


def test_the_sanity_check_counts_a_missed_source_as_zero(tmp_path):
    qrels = tmp_path / "qrels"
    qrels.write_text("1 0 b 1\n2 0 c 1\n", encoding="utf-8")
    assert reciprocal_rank({"1": "x", "2": "y"}, [["a", "b"], ["a"]], qrels) == 0.25


def test_a_batch_is_timed_again_only_if_it_compiled_a_kernel(caplog):
    with caplog.at_level("INFO", "irkit"):  # undoes the adapter's silencing of the logger
        adapter = import_module("benchmarks.engines.irkit")
    doubled, depths = numba.njit(lambda depth: 2 * depth), []

    def search(topics, depth):
        depths.append(depth)
        return doubled(depth)

    assert [adapter.timed_batch(search, {}, depth)[0] for depth in (10, 100)] == [20, 200]
    assert depths == [10, 10, 100]


def test_the_tenfold_corpus_is_valid_and_gains_words_in_every_tenth(tmp_path):
    passages = [(str(n), f'The café "word{n}" is rare{n}é and \\ these are not.') for n in range(200)]
    source, output = tmp_path / "corpus.jsonl", tmp_path / "tenfold.jsonl"
    source.write_text("".join(json.dumps({"id": n, "text": t}) + "\n" for n, t in passages), encoding="utf-8")
    tenfold.write(source, output)

    ids, texts = zip(*read_corpus(output), strict=True)
    assert ids == tuple(map(str, range(2000)))
    assert list(zip(ids, texts, strict=True))[:200] == passages
    sizes = [len(set(re.findall(r"\w+", " ".join(texts[:end])))) for end in range(200, 2001, 200)]
    assert sizes == sorted(set(sizes))
