"""Every model of the registry and some array models, with their scores straight from the textbook."""

from typing import NamedTuple

import numpy as np

from irkit.scoring.models import MODELS, ArrayModel, TermStatistics


class Dph(ArrayModel, frozen=True):
    """Rises and then falls with the count, and can be negative."""

    name = "test-dph"

    def scores(self, tf, length, term):
        share = tf / (np.maximum(length, tf) + 1)
        surprise = np.log2(share * term.average_length * term.documents / max(term.cf, 1) + 1e-9)
        return (1 - share) ** 2 / (tf + 1) * (tf * surprise + 0.5 * np.log2(2 * np.pi * tf * (1 - share)))


class Waves(ArrayModel, frozen=True):
    """Has no pattern to lean on. Its parameters share the names of built-in ones, but not their meaning."""

    name = "test-waves"
    mu: str = "auto"
    rules: float = 0.3

    def scores(self, tf, length, term):
        assert tf.dtype == length.dtype == np.float64
        assert len(tf) == len(length) > 0
        assert (tf > 0).all()
        return np.sin(3 * tf + length + term.df) * np.log(2 + term.tokens) - self.rules


class ArrayBm25(ArrayModel, frozen=True):
    name = "test-bm25"
    k1: float = 0.9
    b: float = 0.4

    def scores(self, tf, length, term):
        idf = np.log(1 + (term.documents - term.df + 0.5) / (term.df + 0.5))
        return idf * tf / (tf + self.k1 * (1 - self.b + self.b * length / term.average_length))


EVERY_MODEL = [model() for model in (*MODELS.values(), Dph, Waves)]


class Statistics(NamedTuple):
    df: int
    cf: float
    documents: int
    tokens: int
    documents_with_text: int


def leaf_scores(model, tf, length, leaf):
    """A leaf's score in each text. A built-in model of a new kind needs its formula here."""
    df, cf, n, tokens, with_text = leaf
    if isinstance(model, ArrayModel):
        scores, having = np.zeros(len(tf)), tf > 0
        if having.any():
            term = TermStatistics(df, cf, n, tokens, tokens / n)
            scores[having] = model.scores(tf[having], length[having], term)
        return scores
    if model.name.startswith("lucene"):
        length, n = _in_one_byte(length), with_text
    if model.name == "lucene-dirichlet":
        p = (cf + 1) / (tokens + 1)
        return (tf > 0) * np.maximum(
            0, np.log(1 + tf / (model.mu * p)) + np.log(model.mu / (length + model.mu))
        )
    if model.is_language_model:
        p, mix = (cf or 0.5) / max(tokens, 1), getattr(model, "lambda_", 0)
        if model.name == "jm":
            return np.log((1 - mix) * tf / np.where(length > 0, length, np.inf) + mix * p)
        return np.log((1 - mix) * (tf + model.mu * p) / (length + model.mu) + mix * p)
    norm = model.k1 * (1 - model.b + model.b * length / (max(tokens, 1) / n))
    saturation = tf / np.where(tf > 0, tf + norm, 1)
    if model.name == "tfidf":
        return model.k1 * saturation * np.log2(1 + n / max(df, 1))
    if model.name == "indri-okapi":
        return (model.k1 + 1) * saturation * np.log((n - df + 0.5) / (df + 0.5))
    if model.name == "indri-tfidf":
        return model.k1 * saturation * np.log((n + 1) / (df + 0.5)) ** 2
    return saturation * np.log(1 + (n - df + 0.5) / (df + 0.5))


def query_weight(model, count):
    if model.name == "indri-okapi":
        return (model.k3 + 1) * count / (model.k3 + abs(count))
    return 1000 * count / (1000 + abs(count)) if model.name == "indri-tfidf" else count


def _in_one_byte(lengths):
    rest = np.maximum(lengths.astype(int) - 24, 0)
    dropped = np.maximum(np.frexp(rest)[1] - 4, 0)
    return np.where(lengths < 40, lengths, 24 + (rest >> dropped << dropped))
