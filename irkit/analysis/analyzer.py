"""Text to terms: tokenize, fold accents, stop, stem, replace synonyms."""

import re
import threading
import unicodedata
from typing import TYPE_CHECKING

from irkit.analysis.settings import FIRST_CJK, AnalyzerSettings
from irkit.analysis.stemmers import make_stemmer
from irkit.analysis.synonyms import Synonyms
from irkit.analysis.tokenizers import TOKENIZERS, jieba_with, normalize_indri

if TYPE_CHECKING:
    from irkit.storage.arrays import Ints

MAX_TERM_BYTES = 510
_SURELY_SHORT = MAX_TERM_BYTES // 4

_ACCENTS = re.compile("[\u0300-\u036f]")
_UNDECOMPOSABLE = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})


class _StemmerOfThread(threading.local):
    def __init__(self, name: str) -> None:
        self.stem = make_stemmer(name)


class Analyzer:
    """Safe to share between threads. A position that holds no term (a stop word, an over-long word) is ""."""

    def __init__(self, settings: AnalyzerSettings) -> None:
        self.settings = settings
        self.stopwords_count_in_length = settings.tokenizer == "indri"
        self._tokenizer = (
            jieba_with(settings.dictionary) if settings.dictionary else TOKENIZERS[settings.tokenizer]
        )
        self.clean = self._tokenizer.clean
        self.chunk_bytes = self._tokenizer.chunk_bytes
        self._space_separators = self.chunk_bytes.replace(b"\0", b" ")
        self._stopwords = frozenset(map(self.fold, settings.stopwords))
        self._stemmer = _StemmerOfThread(settings.stemmer)
        self.synonyms = Synonyms(settings.synonyms, self.split, self._stems)

    def tokens(self, text: str) -> list[str]:
        """One entry for each position."""
        words = self.split(text)
        tokens = self.word_terms(words)
        return self.synonyms.replace(words, tokens)[1] if self.synonyms.phrases else tokens

    def terms(self, text: str) -> list[str]:
        return list(filter(None, self.tokens(text)))

    def words(self, text: str) -> list[str]:
        """The case-folded word at each position, before stopping and stemming."""
        return self._with_phrases(self.split(text))

    def split(self, text: str) -> list[str]:
        """The tokenizer's words, before any phrase is replaced by its synonym."""
        if self.clean:
            text = self.clean(text)
        return self._tokenizer.split(text.encode(errors="replace").translate(self._space_separators).decode())

    def query_words(self, word: str) -> list[str]:
        """`words` for one term of a structured query. Indri's queries bypass its tokenizer."""
        if self.settings.tokenizer == "indri":
            return self._with_phrases([normalize_indri(word)])
        return self.words(word)

    def term(self, word: str) -> str:
        """What the index holds for one of `words`."""
        return self.word_terms([word])[0]

    def word_terms(self, words: list[str]) -> list[str]:
        """`term` for many words."""
        terms, synonyms = self._stems(words), self.synonyms.words
        return list(map(synonyms.get, terms, terms)) if synonyms else terms

    def fold(self, word: str) -> str:
        """Normalise case and accents only, as for a stop word or a wildcard's prefix."""
        word = self._tokenizer.fold(word)
        return _without_accents(word) if self.settings.fold_accents else word

    def analyze_chunks(self, chunks: list[str]) -> tuple[list[str], "Ints"]:
        """The tokens of all the chunks that `chunk_bytes` cut, and how many each chunk gave."""
        import numpy as np

        counts = np.ones(len(chunks), np.int64)
        words: list[str] = []
        keeps_case = self._tokenizer.keeps_case
        for number, chunk in enumerate(chunks):
            if chunk.isascii() and chunk.isalnum():
                words.append(chunk if keeps_case else chunk.lower())
            else:
                parts = self._tokenizer.split(chunk)
                counts[number] = len(parts)
                words += parts
        return self.word_terms(words), counts

    def _with_phrases(self, words: list[str]) -> list[str]:
        return self.synonyms.replace(words, self.word_terms(words))[0] if self.synonyms.phrases else words

    def _stems(self, words: list[str]) -> list[str]:
        if self.settings.fold_accents:
            words = list(map(_without_accents, words))
        stopwords = self._stopwords
        kept = [
            ""
            if word in stopwords or (len(word) > _SURELY_SHORT and len(word.encode()) > MAX_TERM_BYTES)
            else word
            for word in words
        ]
        return self._stem(kept)

    def _stem(self, words: list[str]) -> list[str]:
        if self.settings.tokenizer != "words" or max(words, default="") < FIRST_CJK:
            return self._stemmer.stem(words)
        # Bigrams have no stems, and asking would double the time that Chinese takes.
        stems = iter(self._stemmer.stem([word for word in words if word < FIRST_CJK]))
        return [next(stems) if word < FIRST_CJK else word for word in words]


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word)).translate(_UNDECOMPOSABLE)
    return unicodedata.normalize("NFC", bare)
