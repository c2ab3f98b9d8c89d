"""The strong preset on eight collections, with its settings chosen leaving one collection out.

python -m benchmarks.strong [figures | parts | selection | unseen | speed] [--collections FOLDER]
python -m benchmarks.strong --timed INDEX TOPICS...
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.measure import table
from irkit.config.presets import PRESETS
from irkit.config.system import System
from irkit.datasets.collection import Collection, CollectionSettings
from irkit.evaluation.evaluator import Evaluator
from irkit.formats.qrels import Qrels
from irkit.formats.topics import read_topics
from irkit.index.build import build_index
from irkit.index.reader import Index
from irkit.pipeline.searcher import Searcher
from irkit.storage.arrays import Floats

Settings = dict[str, Any]

CONVERTED = ("converted/docs.jsonl.gz", "converted/topics.tsv", "converted/qrels.txt")
BEIR = ("corpus.jsonl.gz", "queries.jsonl", "qrels/test.tsv")
FILES = {
    "cranfield": CONVERTED,
    "vaswani": ("doc-text.trec", "query-text.trec", "qrels"),
    **dict.fromkeys(("cacm", "time", "lisa", "cf"), CONVERTED),
    **dict.fromkeys(("nfcorpus", "scifact"), BEIR),
}
UNSEEN = {
    "nfcorpus dev": (*BEIR[:2], "qrels/dev.tsv"),
    "scifact train": (*BEIR[:2], "qrels/train.tsv"),
    **dict.fromkeys(("cmrc2018", "drcd"), CONVERTED),
}
MEASURES = ("map", "ndcg_cut_10")
ALLOWED_LOSS = 0.005  # of MAP against BM25, on any one collection

RM3: Settings = {"expansion": {}}
STRONG: Settings = {"preset": "strong"}
GRID = [
    STRONG
    | {
        "anchor": 0,
        "k1": k1,
        "b": b,
        "dependence_weights": (terms, 0.0, pairs),
        "emphasis": {"burstiness": burstiness},
        "expansion": {"original_weight": original},
        "neighbours": {"weight": smoothing},
    }
    for (k1, b), (terms, pairs), burstiness, original, smoothing in itertools.product(
        [(0.9, 0.4), (1.0, 0.6), (1.2, 0.75)], [(0.9, 0.1), (0.8, 0.2)], [0.25, 0.5], [0.4, 0.5], [0.3, 0.5]
    )
]


class Subject(NamedTuple):
    index: Index
    topics: dict[str, str]
    evaluator: Evaluator
    qrels: Qrels


def load(name: str, folder: Path, indexes: Path) -> Subject:
    documents, topics, qrels = (str(folder / name.split()[0] / file) for file in (FILES | UNSEEN)[name])
    fields = None if name == "vaswani" else ("title", "text")
    collection = Collection(
        CollectionSettings(documents=documents, topics=topics, qrels=qrels, fields=fields)
    )
    texts = collection.topics()
    qrels = collection.qrels() or {}
    evaluator = Evaluator(qrels, MEASURES, topics=texts)
    index = build_index(collection.documents(), indexes / name)
    return Subject(index, {topic: texts[topic] for topic in evaluator.topics}, evaluator, qrels)


def searcher(index: Index, settings: Settings) -> Searcher:
    return Searcher(index, System(**settings), threads=1)


def effectiveness(subjects: Mapping[str, Subject], settings: Settings) -> Floats:
    """A row for each collection and a column for each measure."""
    scores = [
        each.evaluator.score(searcher(each.index, settings).search_batch(each.topics))
        for each in subjects.values()
    ]
    return np.array([[each.means[measure] for measure in MEASURES] for each in scores])


def report(subjects: Mapping[str, Subject], rows: Mapping[str, Floats]) -> None:
    for column, measure in enumerate(MEASURES):
        cells = [
            [name, *(f"{value:.3f}" for value in values[:, column]), f"{values[:, column].mean():.4f}"]
            for name, values in rows.items()
        ]
        print(table([measure, *subjects, "mean"], cells), end="\n\n")


def figures(subjects: Mapping[str, Subject]) -> None:
    systems = {"BM25": {}, "BM25+RM3": RM3, "strong": STRONG}
    report(subjects, {name: effectiveness(subjects, settings) for name, settings in systems.items()})


def parts(subjects: Mapping[str, Subject]) -> None:
    whole = PRESETS["strong"] | {"anchor": 0}
    names = ("emphasis", "dependence", "expansion", "neighbours")
    base = {key: value for key, value in whole.items() if key not in names}
    systems = {"no part": base} | {f"only {name}": base | {name: whole[name]} for name in names}
    systems |= {f"all but {name}": whole | {name: None} for name in names}
    report(subjects, {name: effectiveness(subjects, settings) for name, settings in systems.items()})


def choose(values: Floats, bm25: Floats) -> int:
    """The setting with the best mean of both measures, among those that fall short on fewest collections."""
    shortfalls = (values[:, :, 0] < bm25[:, 0] - ALLOWED_LOSS).sum(axis=1)
    return int((values.mean(axis=(1, 2)) - shortfalls).argmax())


def selection(subjects: Mapping[str, Subject]) -> None:
    bm25, values = effectiveness(subjects, {}), np.array([effectiveness(subjects, point) for point in GRID])
    held_out = np.empty_like(bm25)
    for row, name in enumerate(subjects):
        choice = choose(np.delete(values, row, axis=1), np.delete(bm25, row, axis=0))
        held_out[row] = values[choice, row]
        print(f"without {name}: {GRID[choice]}")
    print(f"on all: {GRID[choose(values, bm25)]}")
    means = values.mean(axis=1)
    print(f"means over the grid: from {means.min(axis=0).round(4)} to {means.max(axis=0).round(4)}\n")
    report(subjects, {"BM25": bm25, "strong, held out": held_out})


def milliseconds(index: Index, topics: dict[str, str], settings: Settings) -> float:
    """Of CPU time for each topic, at best. Each timing starts with empty caches."""
    times = []
    for _ in range(3):
        start = time.process_time()
        searcher(index, settings).search_batch(topics)
        times.append(time.process_time() - start)
    return 1000 * min(times) / len(topics)


def speed(jobs: Mapping[str, tuple[Index, dict[str, str]]]) -> None:
    rows = []
    for name, job in jobs.items():
        rm3, strong = milliseconds(*job, RM3), milliseconds(*job, STRONG)
        rows.append([name, f"{rm3:.2f}", f"{strong:.2f}", f"{rm3 / strong:.2f}"])
    print(table(["topics", "BM25+RM3, ms", "strong, ms", "share of RM3's speed"], rows))


def main() -> None:
    steps = {"figures": figures, "parts": parts, "selection": selection, "unseen": figures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=[*steps, "speed"], nargs="?", default="figures")
    parser.add_argument("--collections", type=Path, default=Path("../shared/collections"))
    parser.add_argument("--timed", type=Path, nargs="+", metavar="PATH", help="an index, then topic files")
    arguments = parser.parse_args()
    if arguments.timed:
        index, *files = arguments.timed
        return speed({file.stem: (Index(index), read_topics(file)) for file in files})
    with tempfile.TemporaryDirectory() as indexes:
        names = UNSEEN if arguments.step == "unseen" else FILES
        subjects = {name: load(name, arguments.collections, Path(indexes)) for name in names}
        if arguments.step == "speed":
            return speed({name: (each.index, each.topics) for name, each in subjects.items()})
        steps[arguments.step](subjects)


if __name__ == "__main__":
    main()
