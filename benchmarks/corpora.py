"""The corpora of the grid. Each is the benchmark's passages, chosen, ordered and joined in its own way."""

import functools
import json
import random
import re
import zlib
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks.worker import read_corpus

Grouping = Sequence[Sequence[int]]  # the passage numbers of each document

ABSTRACTS, CHINESE_PASSAGES = 5_000, 200_000
_COMMON_HANZI = b"".join(
    bytes([row, cell]) for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF)
).decode("gb2312")


def chinese(text: str) -> str:
    """Every word as one or two characters, unspaced: the script of Chinese with the statistics of English."""
    return "".join(map(_hanzi, text.lower().split()))


@functools.cache
def _hanzi(word: str) -> str:
    letters = word.rstrip(".,")
    first, second = divmod(zlib.crc32(letters.encode()), len(_COMMON_HANZI))
    characters = _COMMON_HANZI[first % len(_COMMON_HANZI)] + _COMMON_HANZI[second] * (len(letters) > 3)
    return characters + {".": "。", ",": "，"}.get(word[-1], "")


def ascii_bigrams(text: str) -> str:
    """Chinese as irkit cuts it, with each bigram an ASCII word that every peer's analyzer leaves whole."""
    runs = [[ord(character) for character in run] for run in re.findall(r"\w+", text)]
    return " ".join(f"z{a}{b}" for run in runs for a, b in list(pairwise(run)) or [(run[0], "")])


def _joined(size: int, passages: int) -> Grouping:
    return [range(first, min(first + size, passages)) for first in range(0, passages, size)]


def _abstracts(passages: int) -> Grouping:
    documents = _joined(4, passages)
    return documents[:: max(1, len(documents) // ABSTRACTS)][:ABSTRACTS]


def _shuffled(passages: int) -> Grouping:
    return [(number,) for number in random.Random(0).sample(range(passages), passages)]


class Corpus(NamedTuple):
    grouping: Callable[[int], Grouping]  # given the number of passages
    spell: Callable[[str], str] = str  # of documents and queries alike
    for_peers: Callable[[str], str] | None = None  # a further rewriting, which is not timed


CORPORA = {
    "abstracts": Corpus(_abstracts),
    "articles": Corpus(functools.partial(_joined, 10)),
    "long-documents": Corpus(functools.partial(_joined, 94)),  # about 5,000 words
    "passages": Corpus(functools.partial(_joined, 1)),
    "shuffled": Corpus(_shuffled),
    "chinese": Corpus(lambda passages: _joined(1, min(passages, CHINESE_PASSAGES)), chinese, ascii_bigrams),
}


def write(passages: str, name: str, output: str) -> None:
    """Writes a corpus as JSON lines. Ids are line numbers, which are all that some peers return."""
    texts, corpus = [text for _, text in read_corpus(passages)], CORPORA[name]
    documents = (" ".join(texts[number] for number in group) for group in corpus.grouping(len(texts)))
    with Path(output).open("w", encoding="utf-8") as file:
        for number, text in enumerate(map(corpus.spell, documents)):
            file.write(json.dumps({"id": str(number), "text": text}, ensure_ascii=False) + "\n")


def write_for_peers(corpus: str, name: str, output: str) -> None:
    rewrite = CORPORA[name].for_peers or str
    with Path(output).open("w", encoding="utf-8") as file:
        file.writelines(
            json.dumps({"id": n, "text": rewrite(text)}) + "\n" for n, text in read_corpus(corpus)
        )
