"""Learning from clicks: how much it gains on real collections, and how fast it learns and searches."""

import json
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import announce, measure, table
from benchmarks.workspace import IRKIT, REPOSITORY, Workspace, cleared, command_line

CASCADE = {"browsing": "cascade"}
NOISE = {"robots": 0.2, "clickbait": 0.2}
USERS = {
    "navigational, position": {},
    "navigational, cascade": CASCADE,
    "informational, position": {"clicks": "informational"},
    "informational, cascade": {"clicks": "informational"} | CASCADE,
}
STRESSES = {
    "informational, position, no dwell": {"clicks": "informational", "dwell": False},
    "navigational, DBN": {"browsing": "dbn"},
    "trust bias": {"browsing": "trust"},
    "random clicks": {"clicks": "random"},
    "robots and clickbait, position": NOISE,
    "robots and clickbait, cascade": NOISE | CASCADE,
    "change of intent": {"intent_change": 17},
}
GROUPS = ("logged", "rephrased", "unlogged")
LOGGED_QUERIES, PAGE = 100_000, 10


def overrides(folder: Path, **simulation: Any) -> list[str]:
    return [f"index.path={folder / 'index'}", f"output={folder}", f"simulation={json.dumps(simulation)}"]


def simulated(collection: str, folder: Path, **simulation: Any) -> dict[str, Any]:
    announce(f"simulating on {collection}")
    arguments = [REPOSITORY / f"configs/{collection}.yaml", *overrides(folder, **simulation)]
    measure([IRKIT, "build-index", *arguments])
    measure([IRKIT, "simulate-feedback", *arguments])
    return json.loads((folder / "simulation/results.json").read_bytes())["trials"]


def quality(folder: Path, collections: list[str]) -> list[str]:
    from irkit.experiments.display.simulation_table import mean_and_margin

    def gains(outcomes: list[Any]) -> list[str]:
        by_group = (
            [each["curve"][-1][group] - each["static"][group] for each in outcomes] for group in GROUPS
        )
        return ["{:+.3f} ±{:.3f}".format(*mean_and_margin(values)) for values in by_group]

    def means(outcomes: list[Any], name: str) -> list[str]:
        return [f"{np.mean([each[name][group] for each in outcomes]):.3f}" for group in GROUPS]

    rows, notes, seeds = [], [], [1, 2, 3, 4, 5]
    for collection in collections:
        first = dict(islice(USERS.items(), 1))
        users = USERS | (STRESSES if collection == "vaswani" else {})
        (baseline,) = simulated(
            collection, folder / collection, users=first, learners=["sirchmunk"], seeds=seeds
        ).values()
        outcomes = baseline["sirchmunk"]
        rows.append([collection, "static BM25", *means(outcomes, "static"), ""])
        rows.append(["", "best order of its top 200", *means(outcomes, "best"), ""])
        trials = simulated(collection, folder / collection, users=users, learners=["debiased"], seeds=seeds)
        named = {f"`sirchmunk`: {next(iter(first))}": outcomes} | {
            user: each["debiased"] for user, each in trials.items()
        }
        for user, outcomes in named.items():
            shown = np.mean([each["curve"][-1]["shown"] - each["static"]["shown"] for each in outcomes])
            rows.append(["", user, *gains(outcomes), f"{shown:+.3f}"])
        if changed := named.get("change of intent"):
            curve = np.mean([[point["changed"] for point in each["curve"][17:]] for each in changed], axis=0)
            before = np.mean([each["curve"][16]["logged"] for each in changed])
            notes.append(
                f"Change of intent: logged queries had {before:.3f} the day before. The changed ones have "
                f"{curve[0]:.3f} after a day, {curve[6]:.3f} after a week and {curve[13]:.3f} after two."
            )
    header = ["Collection", "Users", "Logged queries", "New phrasings", "Never logged", "Pages shown"]
    return [table(header, rows), *notes]


def learning_speed(folder: Path, clock: str) -> str:
    config, pages = REPOSITORY / "configs/vaswani.yaml", 1_000_000
    learners = ["debiased", "sirchmunk"]
    simulated("vaswani", folder, learners=learners, seeds=[1], pages=1000, days=1)  # compiles the kernels
    arguments = [*overrides(folder, learners=["debiased"], seeds=[1], pages=pages), "threads=1"]
    usages = {"`simulate-feedback`, log written": measure([IRKIT, "simulate-feedback", config, *arguments])}
    for learner in learners:
        feedback = [f"feedback.store={folder / learner}.db", f"feedback.learner={learner}"]
        log = folder / "simulation/debiased.clicks.jsonl"
        usages[f"`feedback learn`, {learner}"] = measure(
            [IRKIT, "feedback", "learn", config, log, *arguments, *feedback]
        )
    rows = [
        [name, getattr(usage, clock), pages / getattr(usage, clock), usage.rss]
        for name, usage in usages.items()
    ]
    return table(["A million pages, whole process", "Seconds", "Pages/s", "Peak MB"], rows)


def million_weights(work: Workspace, index: Any, timed: list[str], folder: Path) -> dict[str, Path]:
    """Stores with made-up evidence on the first page of 100,000 queries, among them all the timed ones."""
    from irkit.experiments.ranking.searcher import Searcher

    from irkit.clicks import operation
    from irkit.clicks.debiased.learner import Debiased
    from irkit.clicks.debiased.weights import QueryWeights
    from irkit.clicks.learning import Knowledge
    from irkit.clicks.names import Names, numbered
    from irkit.clicks.sirchmunk.weights import TermWeights
    from irkit.clicks.step import static_ranker
    from irkit.clicks.store import WeightStore
    from irkit.storage.arrays import offsets_of

    announce("making a million weights")
    random, texts = np.random.default_rng(work.seed), list(timed)
    with work.corpus.open("rb") as lines:
        for line in islice(lines, 0, None, max(1, index.size // (2 * LOGGED_QUERIES))):
            words = json.loads(line)["text"].split()
            start = random.integers(max(1, len(words) - 8))
            texts.append(" ".join(words[start : start + random.integers(3, 9)]))
    names = Names()
    names.reanalyze(index.analyzer)
    names.number_queries(
        [*timed, *random.permutation(texts[len(timed) :])[: int(1.05 * LOGGED_QUERIES)].tolist()],
        index.analyzer,
    )
    pages = [docs for docs, _ in static_ranker(Searcher(index, threads=1)).rank(names.texts, PAGE)]
    distinct, docs = np.unique(np.concatenate(pages), return_inverse=True)
    names.docs = index.ids(distinct).to_list()
    evidence = np.array([[4], [3], [0], [0], [0]]) * random.standard_normal((5, len(docs))) + [
        [0],
        [0],
        [10],
        [20],
        [3],
    ]
    by_query = QueryWeights(names, offsets_of(list(map(len, pages))), docs, *evidence.astype(np.float32))

    vocabulary: list[str] = []
    pairs = [
        (term, doc)
        for query, doc in zip(by_query.queries, docs, strict=True)
        for term in names.keys[query].split()
    ]
    keys = numbered(vocabulary, (term for term, _ in pairs), {}) << 32 | np.array([doc for _, doc in pairs])
    keys = np.sort(random.permutation(np.unique(keys))[: len(docs)])
    values = random.lognormal(0, 0.05, len(keys))
    by_term = TermWeights(
        names.analyzer,
        0.4,
        vocabulary,
        names.docs,
        keys >> 32,
        keys & 0xFFFFFFFF,
        values,
        np.zeros((3, len(keys))),
    )
    stores = {}
    for name, weights in (("debiased", by_query), ("sirchmunk", by_term)):
        stores[f"{name}, {weights.size:,} weights"] = path = folder / f"million-{name}.db"
        with WeightStore(path, create=True) as store:
            knowledge = Knowledge(Debiased())  # never read: nothing is learnt on top of these
            operation.save(
                store,
                operation.describe(store, "seed", knowledge, weights, Counter()),
                knowledge,
                weights,
                keys[:0],
            )
    return stores


def search_speed(work: Workspace, folder: Path, clock: str) -> str:
    from irkit.experiments.ranking.searcher import Searcher

    from irkit.config.system import System
    from irkit.formats.topics import read_topics
    from irkit.index.reader import Index

    if not work.index("irkit").exists():
        work.irkit("build-index")
    index, now = Index(work.index("irkit")), time.process_time if clock == "cpu" else time.perf_counter
    sets = {name: read_topics(work.queries() / f"{name}.tsv") for name in ("short", "question")}
    warm_up = dict(islice(read_topics(work.queries(warm_up=True) / "question.tsv").items(), 100))
    stores = million_weights(
        work, index, [text for topics in sets.values() for text in topics.values()], folder
    )

    def rate(store: Path | None, topics: dict[str, str], depth: int) -> float:
        """Each timing has a searcher of its own, so no cache holds the timed queries."""
        searcher = Searcher(index, System(weights=store and str(store)), threads=1)
        searcher.search_batch(warm_up, depth)
        start = now()
        searcher.search_batch(topics, depth)
        return len(topics) / (now() - start)

    rows = []
    for depth in (1000, 10):
        for name, topics in sets.items():
            announce(f"timing {name} at depth {depth}")
            static, *learnt = np.median(
                [[rate(store, topics, depth) for store in (None, *stores.values())] for _ in range(3)], axis=0
            )
            rows.append(
                [f"{name}, depth {depth}", static, *(f"{each:,.0f} ({each / static:.0%})" for each in learnt)]
            )
    return table(["BM25 queries/s", "static", *stores], rows)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument(
        "--parts", nargs="+", choices=["quality", "learning", "search"], default=["learning", "search"]
    )
    parser.add_argument(
        "--collections", nargs="+", default=["vaswani", "cranfield", "nfcorpus"], help="for quality"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if "quality" in options.parts:
            print(*quality(Path(name), options.collections), sep="\n\n", end="\n\n")
        if "learning" in options.parts:
            print(learning_speed(cleared(Path(name, "speed")), options.clock), end="\n\n")
        if "search" in options.parts:
            work = Workspace.open(options)
            work.report(
                "clicks", options.clock, [figures := search_speed(work, Path(name), options.clock)], figures
            )


if __name__ == "__main__":
    main()
