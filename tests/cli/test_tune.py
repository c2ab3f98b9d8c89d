import json
from pathlib import Path

import pytest

from irkit import System
from irkit.config.loading import load_config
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
