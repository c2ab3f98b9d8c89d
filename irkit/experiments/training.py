"""The topics that tuning learns from, which must not be the ones that it reports on."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from irkit.config.grids import Training
from irkit.datasets.collection import Collection, CollectionSettings
from irkit.errors import ConfigError
from irkit.evaluation.evaluator import Evaluator
from irkit.evaluation.judgments import by_topic
from irkit.formats.ids import unpadded
from irkit.formats.qrels import Qrels

_TELLING = 3  # relevant documents: two topics that have the same ones, and so many, are one topic
_BY_ACCIDENT = 0.25  # published splits repeat a few topics; past this share it is the same set

log = logging.getLogger(__name__)


def training_set(
    own: CollectionSettings, training: Training, test: Mapping[str, Any], test_qrels: Qrels | None
) -> tuple[dict[str, Any], Qrels]:
    """Read the judged topics of `tune.training`, as the collection's own are read."""
    if training.dataset:
        own = structs.replace(own, dataset=training.dataset, qrels=None)
    collection = Collection(structs.replace(own, topics=training.topics, qrels=training.qrels or own.qrels))
    if not (qrels := collection.qrels() or test_qrels):
        raise ConfigError("The training topics have no relevance judgments. Set tune.training.qrels.")
    return held_apart(collection.topics(), qrels, test, test_qrels or {})


def judged_only(topics: Mapping[str, Any], qrels: Qrels) -> tuple[dict[str, Any], Qrels]:
    """The topics that have judgments, and those judgments under the topics' own ids."""
    Evaluator(qrels, topics=topics)  # says so if no topic is judged
    judged = {topic: dict(grades) for topic, grades in by_topic(qrels, list(topics)).items() if grades}
    return {topic: text for topic, text in topics.items() if topic in judged}, judged


def held_apart(
    training: Mapping[str, Any], training_qrels: Qrels, test: Mapping[str, Any], test_qrels: Qrels
) -> tuple[dict[str, Any], Qrels]:
    """The judged training topics, without any that is a test topic under another id or wording."""
    training, training_qrels = judged_only(training, training_qrels)
    judged = by_topic(test_qrels, list(test))
    owners = {sign: topic for topic in test for sign in _signs(topic, test[topic], judged.get(topic, {}))}
    twins = {
        topic: owners[sign]
        for topic, text in training.items()
        for sign in _signs(topic, text, training_qrels[topic])
        if sign in owners
    }
    if not twins:
        return training, training_qrels
    example = next(iter(twins))
    shared = f"tune.training shares {len(twins)} topics with the collection, such as '{example}'"
    shared += f", which is '{twins[example]}' there" if twins[example] != example else ""
    same_ids = any(unpadded(topic) == unpadded(twin) for topic, twin in twins.items())
    if same_ids or len(twins) > _BY_ACCIDENT * min(len(training), len(test)):
        raise ConfigError(
            f"{shared}, so the tuned run would not be held out. They have the same words or the same "
            "relevant documents. Use other topics, or remove 'training' to cross-validate."
        )
    log.warning("%s. They are left out of training.", shared)
    return judged_only(
        {topic: text for topic, text in training.items() if topic not in twins}, training_qrels
    )


def _signs(topic: str, text: Any, grades: Mapping[str, int]) -> Iterator[tuple[Any, ...]]:
    """What two topics have in common if they are the same one."""
    spelt = unicodedata.normalize("NFKC", text if isinstance(text, str) else " ".join(text)).casefold()
    words = frozenset(re.findall(r"\w+", spelt))
    relevant = frozenset(doc for doc, grade in grades.items() if grade > 0)
    if words:
        yield "words", words
    if len(relevant) >= _TELLING:
        yield "relevant", relevant
    if relevant:
        yield "id and relevant", unpadded(topic), relevant
        for word in words:  # the same but for a word added or changed
            yield "most words and relevant", words - {word}, relevant
        yield "most words and relevant", words, relevant
