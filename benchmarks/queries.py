"""Seeded known-item queries for a corpus of the grid. Each is drawn from one of its documents."""

import json
import random
import re
from collections import Counter
from itertools import accumulate, islice
from pathlib import Path

from benchmarks.corpora import CORPORA
from benchmarks.worker import write_topics

SET_SIZE = 2000
WORDS = {"short": (2, 4), "question": (5, 9), "long": (20, 30)}
KINDS = [*WORDS, "paragraph"]
PASSAGES_IN_A_PARAGRAPH = 3
OPENERS = ["what is", "what is the", "what are", "what does", "how", "how does", "when", "why"]
FUNCTION_WORDS = frozenset(
    """about after all also an and any are as at be been before being between both but by can
    could did do does each for from had has have he her his how if in into is it its may might
    more most must no not of on one only or other shall she should so some such than that the
    their them then there these they this those to under up was we were what when where which
    while who why will with would you your""".split()  # noqa: SIM905
)
QUERY_WORD = re.compile(r"\b(?:[a-z]{2,20}|a)\b(?!')")


def sample_query(kind: str, text: str, common: set[str], rng: random.Random) -> list[str]:
    """Draw one query from a passage; empty when the draw is unsuitable."""
    length = rng.randint(*WORDS[kind])
    words = QUERY_WORD.findall(text.lower())
    if kind == "short":
        words = [word for word in words if len(word) > 2 and word not in FUNCTION_WORDS]
    opener = rng.choice(OPENERS).split() if kind == "question" else []
    start = rng.randint(0, max(0, len(words) - length))
    query = opener + words[start : start + length - len(opener)]
    content = {word for word in query if len(word) > 2 and word not in FUNCTION_WORDS}
    suitable = {
        "short": len(content) == length,
        "question": bool(content & common and content - common),
        "long": len(content) >= 8,
    }[kind]
    return query if suitable and len(query) == length else []


def survey(passages: str, output: str) -> None:
    """Writes where each passage starts and which words are common, so that drawing need not read them all."""
    with open(passages, "rb") as lines:
        starts = list(accumulate(map(len, lines), initial=0))[:-1]
        lines.seek(0)
        sample = [json.loads(line)["text"] for line in islice(lines, 0, None, 20)]
    counts = Counter(word for text in sample for word in set(QUERY_WORD.findall(text.lower())))
    common = [word for word, count in counts.items() if count > len(sample) / 1000]
    Path(output).write_text(json.dumps([starts, common]), encoding="utf-8")


def write(passages: str, surveyed: str, name: str, seed: int, output: str) -> None:
    """Writes the folder `output`, with KIND.tsv and KIND.qrels for each kind of query."""
    starts, words = json.loads(Path(surveyed).read_bytes())
    corpus, common, folder = CORPORA[name], set(words), Path(output)
    documents = corpus.grouping(len(starts))
    folder.mkdir(exist_ok=True)

    def draw(kind: str, passage: int, rng: random.Random) -> str:
        lines.seek(starts[passage])
        if kind == "paragraph":
            return " ".join(json.loads(line)["text"] for line in islice(lines, PASSAGES_IN_A_PARAGRAPH))
        return " ".join(sample_query(kind, json.loads(lines.readline())["text"], common, rng))

    with open(passages, "rb") as lines:
        for kind in KINDS:
            rng = random.Random(f"{kind}-{seed}")
            sources: dict[str, int] = {}
            while len(sources) < SET_SIZE:
                source = rng.randrange(len(documents))
                if query := draw(kind, rng.choice(documents[source]), rng):
                    sources.setdefault(corpus.spell(query), source)
            write_topics(folder / f"{kind}.tsv", {str(n): text for n, text in enumerate(sources, 1)})
            qrels = "".join(f"{n} 0 {source} 1\n" for n, source in enumerate(sources.values(), 1))
            (folder / f"{kind}.qrels").write_text(qrels, encoding="utf-8")
