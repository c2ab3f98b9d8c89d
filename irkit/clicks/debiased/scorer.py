"""Applying the ranking function and the evidence of clicks to a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irkit.clicks.debiased import sharing
from irkit.clicks.debiased.behaviour import logistic
from irkit.clicks.debiased.binding import BoundWeights, Neighbour
from irkit.clicks.debiased.clear import exact_titles, has_clear_lead
from irkit.clicks.debiased.function import Prior, static_prior
from irkit.clicks.debiased.sharing import Borrowed, Rows, Terms
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.debiased.wording import directed_terms
from irkit.clicks.merging import SCALE_DEPTH, Merger, Moves
from irkit.clicks.protocols import Ranking, StaticRanker, typed_text
from irkit.stages.features import NAMES, Features, QueryFeatures
from irkit.storage.arrays import Flags, Floats, Ints

_LEADERS = 10  # the static results among which exact titles and other variants are sought
_CERTAIN, _BEYOND_CERTAIN = 3.0, 0.1  # past these log-odds, more count for so little: the degree decides
_DEGREE_WEIGHT = 3.0
_MARGIN = 1e-3  # log-odds


@dataclass(slots=True)
class Found:
    """What is known about one query before its static results are."""

    text: str  # empty for a structured query
    terms: Terms
    neighbours: list[Neighbour]
    features: QueryFeatures | None
    judged: "Judged | None" = None  # kept, because fetching more results does not change it


class Judged(NamedTuple):
    """The pool of documents that may move for a query, in ascending order, and why they do."""

    docs: Ints
    ranked: Ints  # the rows of the top static results, best first
    features: Floats | None
    prior: Prior
    trust: Floats  # in what each borrowed
    log_odds: Floats  # of relevance, after clicks
    degrees: Floats
    worth: Floats  # what it is ranked by, on the scale of log-odds
    is_held: bool  # whether the first static result was kept first


class QueryScorer:
    def __init__(self, weights: QueryWeights, features: Features, strength: float = 1.0) -> None:
        self._bound = BoundWeights(weights, features.index)
        self._features, self._strength = features, strength
        self._index, self._merger = features.index, Merger(features.index)
        function = self._bound.function
        is_usable = function and function.names == list(NAMES) and features.are_available
        self._function = function if is_usable else None

    def base(self, base: StaticRanker) -> StaticRanker:
        return base

    def static_depth(self, depth: int) -> int:
        return max(depth + depth // 16 + 16, 2 * SCALE_DEPTH)

    def candidates(self, queries: Sequence[str], base: StaticRanker) -> list[Found | None]:
        """A structured query says how it is to be ranked, so it takes the evidence but not the function."""
        analyzer, texts = self._index.analyzer, list(map(typed_text, queries))
        described = iter(self._features.read(list(filter(None, texts))) if self._function else ())
        candidates: list[Found | None] = []
        for query, text in zip(queries, texts, strict=True):
            directed = directed_terms(text, analyzer) if text else base.terms(query)
            terms, features = self._bound.terms(directed), next(described, None) if text else None
            found = Found(text or "", terms, self._bound.neighbours(directed, terms), features)
            candidates.append(found if found.neighbours or (features and terms.texts) else None)
        return candidates

    def moves(self, found: Found, query: str, base: StaticRanker, static: Ranking, depth: int) -> Moves:
        found.judged = judged = found.judged or self._judge(found, static)
        changes = self._strength * judged.prior.unit * (judged.worth - judged.prior.static)
        scores, stays = self._merger.locate(static, judged.docs)
        outside = np.isinf(scores) & (changes > 0)
        # What rises starts from its estimated score, which is the same however many results were fetched.
        scores = np.where(changes > 0, judged.prior.scores, scores) + changes
        if base.filters and outside.any():
            rows = np.flatnonzero(outside)
            scores[rows[np.isinf(base.score(query, judged.docs[rows]))]] = -np.inf
        is_logged = any(each.is_same for each in found.neighbours)
        boldness = self._bound.weights.boldness if is_logged else 0.0
        return Moves(judged.docs, scores, logistic(-judged.log_odds), stays, boldness)

    def evidence(self, found: Found | None, terms: Sequence[str], doc: int, static: Ranking) -> list[str]:
        judged = found and self._judge(found, static)
        if not found or not judged or doc not in judged.docs:
            return ["no evidence about this document from this query or a similar one"]
        row, weights, bound = int(judged.docs.searchsorted(doc)), self._bound.weights, self._bound
        prior = judged.prior
        before, learnt, after = logistic(
            np.array([prior.static[row], prior.learnt[row], judged.log_odds[row]])
        )
        lines = [f"chance of relevance {before:.3f} from the static score"]
        if self._function and judged.features is not None:
            parts = zip(NAMES, self._function.weights, judged.features[row], strict=True)
            described = ", ".join(f"{name} {value:.2f} x {weight:.2f}" for name, weight, value in parts)
            lines.append(
                f"{learnt:.3f} by the ranking function, trusted {self._function.trust:.0%}: {described}"
            )
        lines.append(
            f"{after:.3f} after clicks; if relevant, {judged.degrees[row]:.2f} times the usual degree"
        )
        lines.append(f"each unit of log-odds moves the score by {self._strength * prior.unit:.4f}")
        if judged.is_held and row == judged.ranked[0]:
            lines.append(
                "kept first: it is a clear best match, and the clicks against it are few or doubtful"
            )
        for neighbour in found.neighbours:
            rows = slice(*bound.offsets[neighbour.query : neighbour.query + 2])
            lent = f"similarity {neighbour.similarity:.2f}, trusted {judged.trust[row]:.0%}"
            lines += [
                f"{weights.printable(neighbour.query)!r} ({'this query' if neighbour.is_same else lent}): "
                f"{weights.clicks[at]:.1f} clicks in {weights.shown[at]:.1f} impressions"
                f"{'' if weights.shown[at] else ' (a seed)'}, log-odds {weights.log_odds[at]:+.2f}"
                for at in bound.rows[rows][bound.docs[rows] == doc]
            ]
        return lines

    def _judge(self, found: Found, static: Ranking) -> Judged:
        top, top_scores = static.docs[:SCALE_DEPTH], static.scores[:SCALE_DEPTH]
        own = self._bound.rows_of([each for each in found.neighbours if each.is_same])
        lent = self._bound.rows_of([each for each in found.neighbours if not each.is_same])
        lent = lent.where(sharing.may_lend(lent)) if len(lent.docs) else lent
        described = found.features if len(top) else None
        docs = np.unique(np.concatenate([top, own.docs, lent.docs, described.best if described else top]))
        ranked, features = docs.searchsorted(top), described.of(docs) if described else None
        if self._function and features is not None:
            prior = self._function.prior(top_scores, ranked, features)
        else:
            prior = static_prior(top_scores, ranked, len(docs))
        log_odds, borrowed = self._borrow(found, lent.among(docs), docs, ranked, prior)
        degrees, worth = np.ones(len(docs)), log_odds.copy()
        if found.neighbours:
            totals = own.among(docs).totals(len(docs))
            log_odds, degrees = log_odds + totals[0], sharing.degrees(totals, borrowed)
            worth = _worth(log_odds, degrees, prior.learnt)
        highest = max(worth.max(), prior.static[ranked[-1]]) if len(top) else 0.0
        if is_held := bool(len(top) and worth[ranked[0]] < highest) and self._must_lead(found, static):
            worth[ranked[0]] = highest + _MARGIN
        return Judged(docs, ranked, features, prior, borrowed.trust, log_odds, degrees, worth, is_held)

    def _borrow(
        self, found: Found, lent: Rows, docs: Ints, ranked: Ints, prior: Prior
    ) -> tuple[Floats, Borrowed]:
        """The log-odds after the neighbours' evidence.

        One that adds or reorders words may mean something else, so it lifts nothing past an exact title.
        """
        if not len(lent.docs):
            return prior.learnt, sharing.nothing_borrowed(len(docs))
        leaders, held = ranked[:_LEADERS], found.terms.held_by(self._features.engine, docs)
        borrowed = sharing.borrow(lent, found.terms, held, held[leaders])
        log_odds = sharing.after_borrowing(prior.learnt, borrowed)
        every = found.terms.mask(found.terms.texts)
        complete = leaders[held[leaders] == every] if (lent.asked == every).any() else leaders[:0]
        if len(complete) and len(exact := complete[self._exact(found, docs[complete])]):
            kept = np.maximum(log_odds[exact], prior.learnt[exact])
            ceiling = np.maximum(prior.learnt, kept.min() - _MARGIN)
            log_odds = np.minimum(log_odds, ceiling - _MARGIN * logistic(-log_odds) * (log_odds > ceiling))
            log_odds[exact], borrowed.evidence[1:] = kept, 0
        return log_odds, borrowed

    def _must_lead(self, found: Found, static: Ranking) -> bool:
        """Whether the first static result is a clear best match that the query's users have not judged."""
        if any(each.is_same and self._bound.is_settled(each.query) for each in found.neighbours):
            return False
        return has_clear_lead(static.scores) or bool(self._exact(found, static.docs[:1])[0])

    def _exact(self, found: Found, docs: Ints) -> Flags:
        return exact_titles(self._features.engine, self._index.analyzer.tokens(found.text), docs)


def _worth(log_odds: Floats, degrees: Floats, prior: Floats) -> Floats:
    """What results are ranked by: their log-odds until those are beyond doubt, and then their degree."""
    surplus = (log_odds - np.maximum(prior, _CERTAIN)).clip(0)
    return log_odds - (1 - _BEYOND_CERTAIN) * surplus + _DEGREE_WEIGHT * logistic(log_odds) * np.log(degrees)
