"""The default learner on held-out sessions of the TREC 2013 Session track, under NIST's judgments."""

from pathlib import Path

import numpy as np

import irkit
from irkit.clicks.simulation.world import dcg
from irkit.experiments.display.simulation_table import mean_and_margin
from irkit.formats.clicks.page import Problems, write_pages
from irkit.formats.clicks.trec_session import read_sessions, session_documents
from irkit.formats.qrels import read_qrels

FOLDS = 10


def held_out_sessions(folder: Path, work: Path) -> str:
    """Search the titles and snippets for each tenth of the sessions, with what the others taught."""
    log = [folder / "sessiontrack2013.xml.gz"]
    index = irkit.build_index(session_documents(log), work / "sessions", fields=["title", "text"], threads=1)
    pages, qrels = list(read_sessions(log, Problems())), read_qrels(folder / "qrels.txt")
    topics = dict(line.split() for line in (folder / "sessiontopicmap.txt").read_text().splitlines())
    known = set(index.ids(np.arange(index.size)).to_list())  # the ideal ranking has only what can be found
    qrels = {topic: {doc: judged[doc] for doc in judged.keys() & known} for topic, judged in qrels.items()}
    gains: dict[str, list[float]] = {}
    for fold in range(FOLDS):
        with (taught := work / f"fold-{fold}.jsonl").open("wb") as file:
            write_pages(file, (page for page in pages if int(str(page.session)) % FOLDS != fold))
        irkit.learn(index, store := work / f"fold-{fold}.db", [taught], check=False)
        searchers = [irkit.Searcher(index, irkit.System(weights=path), threads=1) for path in (None, store)]
        asked = {
            (str(page.session), str(page.query)) for page in pages if int(str(page.session)) % FOLDS == fold
        }
        for session, query in sorted(asked):
            if judged := qrels.get(topic := topics.get(session, "")):
                static, learnt = (ndcg([hit.id for hit in each.search(query)], judged) for each in searchers)
                gains.setdefault(topic, []).append(learnt - static)
    by_query = [gain for own in gains.values() for gain in own]
    by_topic = [float(np.mean(own)) for own in gains.values()]
    return "TREC Session 2013: {:+.3f} ±{:.3f} nDCG@10 on {} held-out queries".format(
        *mean_and_margin(by_query), len(by_query)
    ) + ", and {:+.3f} ±{:.3f} by topic, on {}.".format(*mean_and_margin(by_topic), len(by_topic))


def ndcg(ids: list[str], judged: dict[str, int]) -> float:
    found, ideal = [judged.get(doc, 0) for doc in ids], sorted(judged.values(), reverse=True)
    return float(dcg(np.array(found).clip(0)) / max(dcg(np.array(ideal).clip(0)), 1e-9))
