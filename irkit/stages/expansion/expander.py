"""From a query and its feedback results to the expanded query."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from irkit.query.plain import weighted_query
from irkit.query.tree import Belief, Term
from irkit.scoring.formulas import Background
from irkit.scoring.models import TfIdf
from irkit.search.engine import Engine
from irkit.search.hits import NO_HITS, Hits
from irkit.stages.expansion import models, trees
from irkit.stages.expansion.candidates import Candidates
from irkit.stages.expansion.sample import Sample, samples_of
from irkit.stages.expansion.settings import Expansion
from irkit.storage.arrays import Floats


class Feedback(NamedTuple):
    tree: Belief
    good: Hits
    bad: Hits = NO_HITS  # only Rocchio uses these
    likelihoods: bool = False  # whether the scores are the tree's own log-probabilities


class Expanded(NamedTuple):
    tree: Belief
    terms: dict[str, float]  # the feedback terms with their own weights, heaviest first
    obstacle: str | None = None  # why there are none


class Expander:
    def __init__(self, engine: Engine, settings: Expansion, stopwords: Collection[str] = ()) -> None:
        """`stopwords` are Indri's query-time ones. The textbook methods always use a full English list."""
        self._engine, self._index, self.settings = engine, engine.index, settings.resolved()
        self._candidates = Candidates(engine.index, self.settings.method or "", stopwords)
        self._count = self.settings.terms or 0
        background = Background(1, 1, self._index.statistics.length, self._index.size, 0)
        tfidf = engine.scorer(TfIdf()).formula(Term(""), (), background)
        self._saturation = tfidf._replace(idf=1.0)

    def expand(self, batch: Sequence[Feedback]) -> list[Expanded]:
        samples = samples_of(self._engine, [feedback.good for feedback in batch]) if batch else []
        return list(map(self._expand, batch, samples))

    def _expand(self, feedback: Feedback, whole: Sample) -> Expanded:
        settings = self.settings
        sample, obstacle = self._candidates.filter(whole)
        if not len(feedback.good.docs):
            obstacle = (
                "no document is judged relevant" if settings.judgments else "the first pass has no results"
            )
        terms = {} if obstacle else self._best_terms(self._weigh_terms(feedback, sample, whole))
        if settings.method == "rocchio" and (terms or (settings.gamma and len(feedback.bad.docs))):
            return Expanded(self._rocchio(feedback, terms), terms)
        if not terms:
            return Expanded(feedback.tree, {}, obstacle or "the feedback documents have no weight")
        kept, total = settings.original_weight or 0.0, math.fsum(terms.values())
        if settings.method == "indri-rm3":
            return Expanded(trees.mixed_as_indri(feedback.tree, terms, kept), terms)
        added = {term: (1 - kept) * weight / total for term, weight in terms.items() if kept < 1}
        return Expanded(trees.mixed(feedback.tree, added, kept), terms)

    def _weigh_terms(self, feedback: Feedback, sample: Sample, whole: Sample) -> models.Weighted:
        settings, index = self.settings, self._index
        smoothing = settings.mu or 0.0, index.cf, index.statistics.length
        match settings.method:
            case "rocchio":
                return models.centroid(sample)
            case "anserini-rm3":
                return models.pruned_model(sample, self._weigh_results(feedback), self._count)
            case "tfidf-rm3":
                weights = self._weigh_results(feedback)
                return models.tfidf_model(sample, weights, self._saturation, index.df, index.size)
            case "rm2":
                counts = trees.bag_of(feedback.tree) or dict.fromkeys(trees.terms_of(feedback.tree), 1.0)
                query = index.find_terms(list(counts)), np.array(list(counts.values()))
                return models.conditional_model(sample, whole, query, *smoothing)
        return models.relevance_model(sample, self._weigh_results(feedback), *smoothing)

    def _weigh_results(self, feedback: Feedback) -> Floats:
        scores, sharpness = feedback.good.scores, self.settings.sharpness
        if not (feedback.likelihoods and sharpness):
            return (
                models.score_weights(scores, sharpness)
                if sharpness
                else np.full(len(scores), 1 / len(scores))
            )
        summed = trees.summed_weight(feedback.tree)
        if self.settings.method == "indri-rm3":  # the mean over the query's terms
            return models.likelihood_weights(sharpness * scores / (summed or 1))
        terms = 1 if summed else max(1, len(trees.terms_of(feedback.tree)))
        return models.likelihood_weights(sharpness * terms * scores)

    def _best_terms(self, weighted: models.Weighted) -> dict[str, float]:
        terms, weights = models.heaviest(*weighted, self._count)
        return dict(zip(self._index.terms(terms), weights.tolist(), strict=True))

    def _rocchio(self, feedback: Feedback, terms: dict[str, float]) -> Belief:
        settings, alpha = self.settings, self.settings.alpha or 0.0
        added = _scaled(terms, settings.beta or 0.0)
        away: dict[str, float] = {}
        if settings.gamma and len(feedback.bad.docs):
            sample = self._candidates.filter(samples_of(self._engine, [feedback.bad])[0])[0]
            away = _scaled(self._best_terms(models.centroid(sample)), -settings.gamma)
        if bag := trees.bag_of(feedback.tree):
            weights = trees.plus(trees.plus(_scaled(bag, alpha), added), away)
            return weighted_query(weights) if weights else feedback.tree
        # A structured query counts as the unit vector of its terms.
        size = alpha * math.sqrt(max(1, len(trees.terms_of(feedback.tree))))
        added = trees.plus(added, away)
        return trees.mixed(feedback.tree, added, size) if added else feedback.tree


def _scaled(weights: dict[str, float], length: float) -> dict[str, float]:
    norm = math.hypot(*weights.values()) or 1.0
    return {term: length * weight / norm for term, weight in weights.items()}
