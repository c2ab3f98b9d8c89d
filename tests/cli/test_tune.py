import json
from pathlib import Path

import pytest

from irkit import System
from irkit.config.grids import Grid
from irkit.config.loading import load_config
from irkit.experiments.crossvalidation import edges_of
from tests.cli.conftest import invoke, means, rankings, write

GRID = "tune.grids.bm25={k1: [0.1, 3], b: {from: 0, to: 1, step: 1}}"


def tuning(output, name):
    return json.loads((output / f"tuning/{name}.json").read_text())


def search(name, point, *arguments):
    """A setting of the grid run on its own, into the folder `alone`."""
    system = name.removesuffix("+rm3")
    section = {key: "rm3" if key in ("docs", "terms") else f"systems.{system}" for key in point}
    settings = [
        "demo.yaml",
        "output=alone",
        *(f"{section[key]}.{key}={value}" for key, value in point.items()),
    ]
    invoke("search", *settings, "--system", name, *arguments)
    return means("evaluate", *settings, *arguments)[name]["map"]


def test_each_fold_runs_the_best_setting_of_the_other_folds(demo):
    invoke("tune", "demo.yaml", GRID, "tune.folds=3")
    result, tuned = tuning(demo, "bm25"), rankings(demo / "bm25-tuned.run")
    topics = dict(line.split("\t") for line in Path("topics.tsv").read_text().splitlines())
    assert sorted(topic for fold in result["folds"] for topic in fold["topics"]) == sorted(topics)
    for fold in result["folds"]:
        write(
            "rest.tsv",
            "".join(f"{topic}\t{topics[topic]}\n" for topic in topics if topic not in fold["topics"]),
        )
        values = [search("bm25", point, "collection.topics=rest.tsv") for point, _ in result["grid"]]
        assert fold["choice"] == result["grid"][values.index(max(values))][0]
        assert fold["training"] == pytest.approx(max(values))
        search("bm25", fold["choice"])
        assert all(rankings("alone/bm25.run")[topic] == tuned[topic] for topic in fold["topics"])
    assert (demo / "tuning/bm25.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "axis"), [("bm25+rm3", "k1: [0.5, 2]"), ("ql+rm3", "mu: [50, 900]")])
def test_shared_work_changes_no_figure(demo, name, axis):
    invoke("tune", "demo.yaml", f"tune.grids.{name}={{docs: [2, 8], {axis}}}")
    for point, value in tuning(demo, name)["grid"]:
        assert search(name, point) == pytest.approx(value, abs=1e-12)


def test_separate_training_topics(demo):
    lines = Path("topics.tsv").read_text().splitlines(keepends=True)
    write("train.tsv", "".join(lines[:12]))
    arguments = ["demo.yaml", GRID, "tune.training.topics=train.tsv"]
    assert "not be held out" in invoke("tune", *arguments, fails=True).stderr
    write("topics.tsv", "".join(lines[12:]))
    invoke("tune", *arguments)
    (fold,) = tuning(demo, "bm25")["folds"]
    assert search("bm25", fold["choice"], "collection.topics=train.tsv") == pytest.approx(fold["training"])
    search("bm25", fold["choice"])
    assert rankings(demo / "bm25-tuned.run") == rankings("alone/bm25.run")


def test_run_tunes_once_and_searches_unjudged_topics_too(demo):
    write("topics.tsv", Path("topics.tsv").read_text() + "21\tcoffee\n")
    arguments = [
        "run",
        "demo.yaml",
        "simulation=null",
        "rm3=null",
        "tune.grids.ql.model=[jm, tfidf]",
        "systems.ql={}",
    ]
    assert "ql-tuned" in means(*arguments)
    assert "21" in rankings(demo / "ql-tuned.run")
    assert "ql-tuned.run is up to date" in invoke(*arguments).stderr


def test_more_folds_than_topics(demo):
    assert "only 20 topics" in invoke("tune", "demo.yaml", GRID, "tune.folds=21", fails=True).stderr


def test_usual_grids_and_exact_steps(demo):
    grids = load_config("demo.yaml").grids()
    assert [list(grids[name].axes) for name in ("bm25", "sdm", "ql+rm3")] == [
        ["k1", "b"],
        ["mu"],
        ["docs", "terms", "original_weight"],
    ]
    grid = load_config("demo.yaml", ["tune.grids.bm25.b={from: 0.1, to: 0.3, step: 0.1}"]).grids()["bm25"]
    assert grid.axes == {"b": [0.1, 0.2, 0.3]}


def test_tuning_one_part_of_a_preset_keeps_the_rest(demo):
    config = load_config("demo.yaml", ["systems.s.preset=strong", "tune.grids.s.docs=[7]"])
    grid = config.grids()["s"]
    assert grid.chain(grid.points[0]) == System(preset="strong", expansion={"docs": 7}).chain()


def test_parts_of_a_system_are_axes_in_an_override_too(demo):
    axes = ["tune.grids.s.emphasis.title=[0.7]", "tune.grids.s.field_weights.title=[3]"]
    grid = load_config("demo.yaml", ["systems.s.preset=strong", *axes]).grids()["s"]
    tuned = System(preset="strong", emphasis={"title": 0.7}, field_weights={"title": 3})
    assert grid.chain(grid.points[0]) == tuned.chain()
    twice = "tune.grids.bm25={neighbours: {docs: [5]}, neighbours.docs: [9]}"
    assert "repeated" in invoke("tune", "demo.yaml", twice, fails=True).stderr


@pytest.mark.parametrize("system", ["{model: bm25}", "{pipeline: [retrieve]}"])
def test_feedback_starts_from_each_folds_own_tuned_system(demo, system):
    config = "collection: {documents: documents.jsonl, topics: topics.tsv, qrels: qrels.txt}\n"
    config += f"index: {{path: indexes/demo}}\nsystems: {{bm25: {system}}}\nrm3: {{}}\n"
    write("c.yaml", config + "tune: {folds: 4, grids: {bm25+rm3: {docs: [2, 8]}}}")
    arguments = ["c.yaml", "output=runs/demo", "tune.grids.bm25={k1: [0.1, 1, 3], b: [0, 0.5, 1]}"]
    invoke("run", *arguments)
    plain, expanded = tuning(demo, "bm25"), tuning(demo, "bm25+rm3")
    tuned = rankings(demo / "bm25+rm3-tuned.run")
    assert len({str(fold["choice"]) for fold in plain["folds"]}) > 1
    for first, fold in zip(plain["folds"], expanded["folds"], strict=True):
        assert fold["topics"] == first["topics"]
        assert fold["choice"] == first["choice"] | {"docs": fold["choice"]["docs"]}
        search("bm25+rm3", fold["choice"])
        assert all(rankings("alone/bm25+rm3.run")[topic] == tuned[topic] for topic in fold["topics"])
    assert "bm25+rm3-tuned.run is up to date" in invoke("run", *arguments).stderr
    assert (
        "bm25+rm3-tuned.run is up to date" not in invoke("run", *arguments, "tune.grids.bm25.b=[0.3]").stderr
    )


@pytest.mark.parametrize(
    ("axes", "values", "edges"),
    [
        ({"k1": [1, 2, 3]}, [1, 2, 3], {"k1": "highest"}),
        ({"k1": [2, 1, 3]}, [2, 3, 1], {"k1": "lowest"}),
        ({"k1": [1, 2, 3]}, [1, 3, 2], {}),
        ({"k1": [1, 2, 3]}, [3, 3, 2], {}),
        ({"k1": [0, 1]}, [2, 1], {}),
        ({"b": [0.5, 1]}, [1, 2], {}),
        ({"b": [0.5, 0.9]}, [1, 2], {"b": "highest"}),
        ({"docs": [1, 5]}, [2, 1], {}),
        ({"docs": [2, 5]}, [2, 1], {"docs": "lowest"}),
        ({"k1": [2], "model": ["bm25", "tfidf"]}, [1, 2], {}),
    ],
)
def test_an_edge_is_reported_unless_it_is_the_parameters_limit(axes, values, edges):
    grid = Grid.of(System(expansion={}).checked(), axes)
    best = grid.points[values.index(max(values))]
    assert edges_of(grid, best, list(zip(grid.points, values, strict=True))) == edges


def test_the_summary_names_an_edge(demo):
    assert "On the edge of the grid: mu=" in invoke("tune", "demo.yaml", "tune.grids.ql.mu=[10, 9000]").stdout


def test_the_users_own_folds(demo):
    folds = [[f"{topic:03}" for topic in range(1, 6)], [*range(6, 21), 672]]
    expected = [[str(topic) for topic in own] for own in (range(1, 6), range(6, 21))]
    write("folds.json", json.dumps(folds))
    arguments = ["run", "demo.yaml", "simulation=null", "rm3=null", GRID]
    for given in (json.dumps(folds), "folds.json"):
        invoke(*arguments, f"tune.folds={given}")
        assert [fold["topics"] for fold in tuning(demo, "bm25")["folds"]] == expected
    write("folds.json", json.dumps({"b": folds[1], "a": folds[0]}))
    invoke(*arguments, "tune.folds=folds.json")
    assert [fold["topics"] for fold in tuning(demo, "bm25")["folds"]] == expected[::-1]


@pytest.mark.parametrize(
    ("folds", "words"),
    [
        ([range(1, 12), range(11, 21)], "topic 11 in folds 1 and 2"),
        ([range(1, 10), range(11, 21)], "leaves out 1 of the 20 judged topics, such as '10'"),
        ([range(1, 21), [99]], "Fold 2 of tune.folds has no judged topic"),
        ([range(1, 21)], "two or more"),
        ([[[1]]], "not a JSON list of folds"),
    ],
)
def test_faulty_folds(demo, folds, words):
    write("folds.json", json.dumps(list(map(list, folds))))
    assert words in invoke("tune", "demo.yaml", GRID, "tune.folds=folds.json", fails=True).stderr
