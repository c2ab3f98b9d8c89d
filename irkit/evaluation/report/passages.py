"""Fitting documents into a page: whole if there is room, or else the passages that match their queries."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import regex

from irkit.evaluation.report.sources import Document

# The page's script reads these two patterns too. Terms in unspaced scripts are found as substrings.
UNSPACED = (
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}"
    r"\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]"
)
WORD = rf"(?:(?!{UNSPACED})[\p{{L}}\p{{M}}\p{{N}}])+"
GAP = " … "

_PASSAGE, _SHORTEST_PASSAGE = 320, 100  # bytes
_TITLE = 300
_TERMS_SOUGHT = 10
_PLACES_TRIED = 60  # for a term in a document

_WORD, _UNSPACED = regex.compile(WORD), regex.compile(UNSPACED)


class Kept(NamedTuple):
    title: str
    text: str
    is_cut: bool


class Needle(NamedTuple):
    """A term to look for."""

    term: str
    weight: float
    starts: set[str]  # of the words that may be indexed as it


def needles_of(weights: Mapping[str, float], spellings: Mapping[str, str]) -> list[Needle]:
    """The heaviest terms. `spellings` are words that are known to give them."""
    needles = []
    for term in sorted(weights, key=lambda term: -weights[term])[:_TERMS_SOUGHT]:
        # A stemmer may change a word's last letter: `theory` is indexed as `theori`.
        start = term if len(term) < 4 or _UNSPACED.match(term) else term[:-1]
        starts = {start.lower()}
        if not (word := spellings.get(term, term).lower()).startswith(start):
            starts.add(word)
        needles.append(Needle(term, weights[term], starts))
    return needles


class Excerpter:
    def __init__(self, terms_of: Callable[[list[str]], list[list[str]]]) -> None:
        self._terms_of = terms_of
        self._terms_of_one = functools.cache(lambda word: terms_of([word])[0])

    def fitted(self, document: Document, room: int, queries: Iterable[Sequence[Needle]]) -> Kept:
        """The document in at most `room` bytes. The first of the queries are the surest of a passage."""
        title = clipped(document.title, min(_TITLE, room // 2))
        room -= len(_bytes(title))
        if len(document.text) <= room and len(_bytes(document.text)) <= room:
            return Kept(title, document.text.strip(), False)
        queries = list(islice(queries, max(room // _SHORTEST_PASSAGE, 1)))
        size = min(_PASSAGE, room // len(queries))
        text = document.text
        width = max(size * len(text[:200]) // len(_bytes(text[:200])), 1)  # in characters
        lowered = text.replace("İ", "I").lower()  # no other letter changes its length
        starts = {self._best_start(text, lowered, needles, width) for needles in queries}
        # What room is left goes to the opening.
        spans = [(0, width * (room - size * len(starts)) // size)] if room >= size * (len(starts) + 1) else []
        spans += [(start, start + width) for start in sorted(starts)]
        parts = [_words_within(text, start, end) for start, end in _merged(spans)]
        joined = (GAP.lstrip() if spans[0][0] else "") + GAP.join(parts)
        return Kept(title, _cut(joined + GAP.rstrip() if spans[-1][1] < len(text) else joined, room), True)

    def words_of(self, texts: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
        """Each distinct word of the texts with its terms, roughly the commonest first."""
        chunks: Counter[str] = Counter()
        for text in texts:
            chunks.update(text.split())
        words = list(dict.fromkeys(_WORD.findall(" ".join(chunk for chunk, _ in chunks.most_common()))))
        return zip(words, self._terms_of(words), strict=True)

    def _best_start(self, text: str, lowered: str, needles: Sequence[Needle], width: int) -> int:
        """Where the stretch starts that holds the most weight of distinct terms."""
        hits = sorted(
            (at, needle.term, needle.weight)
            for needle in needles
            for at in self._places(text, lowered, needle, width)
        )
        best, most, lead = 0, 0.0, width // 6
        for number, (first, _, _) in enumerate(hits):
            near = {}
            for at, term, weight in hits[number : number + 2 * _TERMS_SOUGHT]:
                if at > first + width - 2 * lead:
                    break
                near[term] = weight
            if (merit := sum(near.values())) > most:
                best, most = first, merit
        return max(best - lead, 0)

    def _places(self, text: str, lowered: str, needle: Needle, width: int) -> Iterator[int]:
        """Where the term stands. Analysis is slow, so it only confirms what `str.find` turns up."""
        is_unspaced = _UNSPACED.match(needle.term)
        for start in needle.starts:
            at = -1
            for _ in range(_PLACES_TRIED):
                if (at := lowered.find(start, at + 1)) < 0:
                    break
                if is_unspaced or self._is_term(text, at, needle.term):
                    yield at
                    at += width // 2

    def _is_term(self, text: str, at: int, term: str) -> bool:
        if at and _WORD.match(text, at - 1, at):
            return False
        word = _WORD.match(text, at, at + 100)
        return bool(word and term in self._terms_of_one(word[0]))


def clipped(text: str, size: int) -> str:
    """The text on one line, in at most `size` bytes."""
    return _cut(" ".join(text.split(maxsplit=size)[:size]), size)


def _cut(text: str, size: int) -> str:
    if len(encoded := _bytes(text)) <= size:
        return text
    # A long last word may be a sentence of Chinese, and is kept.
    return re.sub(r" \S{0,15}$", "", encoded[: max(size - 3, 0)].decode(errors="ignore")) + "…"


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged = spans[:1]
    for start, end in spans[1:]:
        if start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _words_within(text: str, start: int, end: int) -> str:
    """A stretch of the text without the broken words at its ends."""
    part = text[start:end]
    if start and (space := part.find(" ", 0, len(part) // 7)) >= 0:
        part = part[space:]
    if end < len(text) and (space := part.rfind(" ", len(part) * 6 // 7)) >= 0:
        part = part[:space]
    return part.strip()
