"""What an analyzer does, as a config writes it and as an index stores it."""

import functools
import logging
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import UNSET, Struct, UnsetType

from irkit.analysis.stemmers import stemmer_names
from irkit.analysis.stopwords import STOP_LISTS
from irkit.errors import ConfigError, suggestion

TokenizerName: TypeAlias = Literal["words", "lucene", "indri", "jieba", "whitespace"]
Dictionary: TypeAlias = tuple[tuple[str, int | None], ...]  # words, each with its frequency if it has one

FIRST_CJK = "\u2e80"
_DICTIONARY_LINE = re.compile(r"(.+?)(?:\s+([0-9]{1,15}))?(?:\s+[A-Za-z]+)?")  # a word, a frequency, a tag


class AnalyzerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Holds the words themselves, so that an index never depends on a list that may change."""

    tokenizer: TokenizerName = "words"
    stopwords: tuple[str, ...] = STOP_LISTS["lucene"]
    stemmer: str = "porter"
    fold_accents: bool = False
    synonyms: tuple[tuple[str, str], ...] = ()
    dictionary: Dictionary | UnsetType = (
        UNSET  # unset, it is left out of the JSON that identifies an analyzer
    )


class AnalyzerOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """The mapping form of `index.analyzer`: a preset and what to change in it."""

    base: str = "english"
    tokenizer: TokenizerName | UnsetType = UNSET
    stopwords: str | tuple[str, ...] | UnsetType = UNSET  # a list's name, a file, or the words
    stemmer: str | UnsetType = UNSET
    fold_accents: bool = False
    synonyms: dict[str, str] = {}
    dictionary: str | tuple[str, ...] = ()  # more words for jieba: a file, or its lines


PRESETS = {
    "english": AnalyzerSettings(),
    "lucene": AnalyzerSettings(tokenizer="lucene"),
    "indri": AnalyzerSettings(tokenizer="indri", stopwords=(), stemmer="none"),
    "pretokenized": AnalyzerSettings(tokenizer="whitespace", stopwords=(), stemmer="none"),
    "chinese": AnalyzerSettings(tokenizer="jieba"),
}


def resolve_analyzer(
    choice: str | Mapping[str, Any] | AnalyzerOptions | AnalyzerSettings, folder: Path = Path()
) -> AnalyzerSettings:
    """Expand a preset's name or a mapping. A file of words is looked for from `folder`."""
    if isinstance(choice, AnalyzerSettings):
        return choice
    options = _options(choice)
    if options.base not in PRESETS:
        raise ConfigError(f"Unknown analyzer '{options.base}'. {suggestion(options.base, PRESETS)}")
    base = PRESETS[options.base]
    stemmer = base.stemmer if options.stemmer is UNSET else options.stemmer
    if stemmer not in (known := stemmer_names()):
        raise ConfigError(f"Unknown stemmer '{stemmer}'. {suggestion(stemmer, known)}")
    tokenizer = base.tokenizer if options.tokenizer is UNSET else options.tokenizer
    if options.dictionary and tokenizer != "jieba":
        raise ConfigError("A dictionary is for the jieba tokenizer. Set `base: chinese` too.")
    return AnalyzerSettings(
        tokenizer=tokenizer,
        stopwords=base.stopwords if options.stopwords is UNSET else _stopwords(options.stopwords, folder),
        stemmer=stemmer,
        fold_accents=options.fold_accents,
        synonyms=tuple(sorted(options.synonyms.items())),
        dictionary=_dictionary(options.dictionary, folder) or UNSET,
    )


def _options(choice: str | Mapping[str, Any] | AnalyzerOptions) -> AnalyzerOptions:
    if isinstance(choice, AnalyzerOptions):
        return choice
    if isinstance(choice, str):
        return AnalyzerOptions(base=choice)
    try:
        return msgspec.convert(choice, AnalyzerOptions)
    except msgspec.ValidationError as error:
        keys = ", ".join(AnalyzerOptions.__struct_fields__)
        raise ConfigError(f"analyzer: {error}. The keys are: {keys}.") from None


def _stopwords(choice: str | tuple[str, ...], folder: Path) -> tuple[str, ...]:
    if isinstance(choice, str):
        if choice in STOP_LISTS:
            return STOP_LISTS[choice]
        choice = _read_stopwords(folder / choice)
    return tuple(sorted(set(choice)))


def _dictionary(choice: str | tuple[str, ...], folder: Path) -> Dictionary:
    if isinstance(choice, str):
        text = _read(folder / choice, "dictionary", "Give a file or a list of words.")
        choice = tuple(text.splitlines())
    return _parsed_dictionary(choice)


@functools.lru_cache(maxsize=4)
def _parsed_dictionary(lines: tuple[str, ...]) -> Dictionary:
    """Lines as jieba's own dictionaries have them."""
    entries = (_DICTIONARY_LINE.fullmatch(unicodedata.normalize("NFKC", line).strip()) for line in lines)
    words = {
        entry[1]: int(entry[2]) if entry[2] else None for entry in entries if entry and entry[1][0] != "#"
    }
    if mixed := [word for word in words if min(word) < FIRST_CJK or not word.isalpha()]:
        logging.getLogger(__name__).warning(
            "dictionary: left out %d words, such as '%s', since jieba is given only Chinese characters. "
            "To make one term of such a word, give it a synonym.",
            *(len(mixed), mixed[0]),
        )
    return tuple(sorted((word, words[word]) for word in words.keys() - set(mixed)))


def _read(path: Path, key: str, advice: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{key}: cannot read {path} ({error.strerror}). {advice}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{key}: {path} is not UTF-8 text. Save it as UTF-8.") from None


def _read_stopwords(path: Path) -> tuple[str, ...]:
    """Words apart by white space or commas. Comments start with `#`, or with `|` as in Snowball's lists."""
    text = _read(path, "stopwords", f"Give a file, a list of words, or one of: {', '.join(STOP_LISTS)}.")
    lines = (line.partition("#")[0].partition("|")[0] for line in text.splitlines())
    if words := tuple(word for line in lines for word in line.replace(",", " ").split()):
        return words
    raise ConfigError(f"stopwords: {path} has no words. To stop nothing, write `stopwords: none`.")
