"""Tokenizers: text to case-folded words."""

import functools
import re
import string
import unicodedata
from collections.abc import Callable, Iterable
from operator import add
from typing import Any, NamedTuple

from irkit.analysis.settings import Dictionary, TokenizerName

_CJK = r"[[\p{L}\p{Nl}]&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}]]"
_CJK_RUN_OR_WORD = rf"({_CJK}+)|([[\p{{L}}\p{{N}}]--{_CJK}][[\p{{L}}\p{{M}}\p{{N}}]--{_CJK}]*)"
_PLAIN_HAN = re.compile("[\u4e00-\u9fbf]+")  # needs neither folding nor splitting into runs

_LETTER, _DIGIT = r"[\p{WB=ALetter}\p{WB=Hebrew_Letter}]", r"\p{WB=Numeric}"
_MARKS, _JOINER = r"[\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}]*+", r"\p{WB=ExtendNumLet}"
_INSIDE_ANY = r"\p{WB=MidNumLet}\p{WB=Single_Quote}"
_UAX29_WORD = rf"""(?x)
    (?: {_LETTER}++ {_MARKS} (?: [\p{{WB=MidLetter}}{_INSIDE_ANY}] {_MARKS} (?={_LETTER}) )?
      | {_DIGIT}++ {_MARKS} (?: [\p{{WB=MidNum}}{_INSIDE_ANY}] {_MARKS} (?={_DIGIT}) )?
      | {_JOINER}++ {_MARKS} )++
    | (?: [\p{{WB=Katakana}}] {_MARKS} )++
    | (?: \p{{Line_Break=Complex_Context}} {_MARKS} )++
    | [\p{{Han}}\p{{Hiragana}}\p{{Extended_Pictographic}}] {_MARKS}
"""
_POSSESSIVES = ("'s", "’s", "＇s")

# In this order the first alternative that matches is also the longest.
_INDRI_TOKEN = re.compile(
    r"(?:[A-Z0-9]\.)+|[A-Za-z0-9]*+[^\0-\x7f][A-Za-z0-9\x80-\U0010ffff]*|[A-Za-z0-9']+|-[0-9]+(?:\.[0-9]+)?"
)
_INDRI_LETTER = r"[^\p{P}\p{Z}\p{S}\p{Cc}]"
# A currency sign ends the word before it, even when that word is empty.
_INDRI_UNICODE_PART = rf"{_INDRI_LETTER}+|(?<!{_INDRI_LETTER})(?=\p{{Sc}})|\p{{Sc}}"
_INDRI_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(?:[A-Za-z/!]|\?xml)[^>]*>", re.DOTALL)
_INDRI_ENTITY = re.compile(r"&(?:[A-Za-z]+|#[0-9]+|#[xX][0-9A-Fa-f]+);")


class Tokenizer(NamedTuple):
    """`split` sees text that has been through `chunk_bytes`, with spaces for the separators.

    It must return a run of ASCII letters and digits whole and in lower case, unless it `keeps_case`: the
    analyzer does not ask.
    """

    chunk_bytes: bytes
    split: Callable[[str], list[str]]
    fold: Callable[[str], str]
    clean: Callable[[str], str] | None = None
    keeps_case: bool = False


@functools.cache
def _unicode_pattern(pattern: str) -> Any:
    """Compiled on first use: ASCII text never pays for the library or the character classes."""
    import regex

    return regex.compile(pattern, regex.VERSION1)


def _chunk_bytes(punctuation: str = "", *, keep_case: bool = False) -> bytes:
    kept = (string.ascii_letters + string.digits + punctuation).encode()
    table = bytes(byte if byte in kept or byte >= 0x80 else 0 for byte in range(256))
    return table if keep_case else table.lower()


def _fold_compatible(text: str) -> str:
    # NFKC would keep soft hyphens, and glue the letters TM to a product's name.
    text = unicodedata.normalize("NFKC", text.replace("\xad", "").replace("™", " "))
    return unicodedata.normalize("NFC", text.casefold().replace("i\u0307", "i"))


def _lower_each_character(text: str) -> str:
    """`str.lower` alone has a rule for the final sigma, and turns İ into two characters."""
    return text.replace("İ", "i").replace("Σ", "σ").lower()


def _bigrams(run: str) -> Iterable[str]:
    return map(add, run, run[1:]) if len(run) > 1 else run


def _jieba_words(run: str) -> Iterable[str]:
    import rjieba

    return rjieba.cut(run)


@functools.lru_cache(maxsize=4)
def _segmenter(dictionary: Dictionary) -> Any:
    """A jieba of its own. Short words go in first, so that a longer one is made to outweigh them."""
    import rjieba

    jieba = rjieba.Jieba()
    for word, frequency in sorted(dictionary, key=lambda entry: len(entry[0])):
        jieba.add_word(word, frequency, None)
    return jieba


def jieba_with(dictionary: Dictionary) -> Tokenizer:
    """The `jieba` tokenizer, knowing these words too. It is loaded when it first meets Chinese."""
    segmenter = functools.cache(functools.partial(_segmenter, dictionary))
    split = functools.partial(_split_words, lambda run: segmenter().cut(run))
    return TOKENIZERS["jieba"]._replace(split=split)


def _split_words(segment: Callable[[str], Iterable[str]], text: str) -> list[str]:
    if text.isascii():
        return text.split()
    if _PLAIN_HAN.fullmatch(text):
        return list(segment(text))
    words: list[str] = []
    for cjk_run, word in _unicode_pattern(_CJK_RUN_OR_WORD).findall(_fold_compatible(text)):
        if word:
            words.append(word)
        else:
            words += segment(cjk_run)
    return words


def _split_lucene(text: str) -> list[str]:
    words = _unicode_pattern(_UAX29_WORD).findall(_lower_each_character(text))
    return [word[:-2] if word.endswith(_POSSESSIVES) else word for word in words if word.strip("_")]


def normalize_indri(word: str) -> str:
    return _lower_each_character(word).replace(".", "").replace("'", "")


def _split_indri(text: str) -> list[str]:
    words = _INDRI_TOKEN.findall(text)
    if not text.isascii():
        parts = _unicode_pattern(_INDRI_UNICODE_PART).findall
        words = [part for word in words for part in ((word,) if word.isascii() else parts(word))]
    return list(map(normalize_indri, words))


def _strip_markup(text: str) -> str:
    # Past the last `>` every `<` would search the rest of the text in vain.
    end = text.rfind(">") + 1
    return _INDRI_ENTITY.sub(" ", _INDRI_TAG.sub(" ", text[:end]) + text[end:])


TOKENIZERS: dict[TokenizerName, Tokenizer] = {
    "words": Tokenizer(_chunk_bytes(), functools.partial(_split_words, _bigrams), _fold_compatible),
    "jieba": Tokenizer(_chunk_bytes(), functools.partial(_split_words, _jieba_words), _fold_compatible),
    "lucene": Tokenizer(_chunk_bytes("_.':,;"), _split_lucene, _lower_each_character),
    "whitespace": Tokenizer(
        _chunk_bytes(string.punctuation, keep_case=True), str.split, str, keeps_case=True
    ),
    "indri": Tokenizer(
        _chunk_bytes(".'-", keep_case=True), _split_indri, _lower_each_character, _strip_markup
    ),
}
