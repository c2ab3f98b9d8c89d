"""What a system does with bound queries: first pass, feedback, final ranking, smoothing."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec import structs

from irkit.config.system import System
from irkit.query.plain import plain_query
from irkit.query.tree import Belief, Expand, Filter, Operator
from irkit.search.engine import Engine
from irkit.search.explanation import Explanation, explain
from irkit.search.hits import NO_HITS, Hits
from irkit.stages.expansion.expander import Expanded, Expander, Feedback
from irkit.stages.expansion.neighbours import Smoother
from irkit.stages.expansion.settings import Expansion
from irkit.stages.expansion.topics import PAIR_WEIGHTS, TITLE, Topic, emphasised, with_pairs, with_titles
from irkit.storage.arrays import Array, Floats

_ROCCHIO_FIRST_PASS = 50  # negative feedback comes from the end of a ranking this deep, as in Anserini


@dataclass(eq=False, slots=True)
class Request:
    """One query on its way through the pipeline, which fills in `expanded`."""

    topic: str
    tree: Belief | None  # None when it has no words to search for
    text: str = ""
    among: Array | None = None  # rank exactly these documents
    first_pass: Hits | None = None  # feedback comes from these instead of a search
    grades: Mapping[int, int] | None = None  # by document: true feedback, in place of a first pass
    excluded: list[int] = field(default_factory=list)
    expanded: Expanded | None = None

    @property
    def final(self) -> Belief | None:
        return self.expanded.tree if self.expanded else self.tree


class Pipeline:
    def __init__(self, engine: Engine, system: System, stopwords: Collection[str] = ()) -> None:
        self.engine, self.system = engine, system.resolved()
        self.model = self.system.scoring
        engine.scorer(self.model)  # reports a bad setting before any query runs
        self._expander = self.system.expansion and Expander(engine, self.system.expansion, stopwords)
        neighbours = self.system.neighbours
        self._smoother = Smoother(engine, neighbours) if neighbours and neighbours.weight else None

    def plain(self, text: str) -> Belief | None:
        """The tree for a plain topic, or None if it has no words to search for."""
        index, system = self.engine.index, self.system
        tokens, paired = index.analyzer.tokens(text), system.dependence == "pairs"
        if not (terms := list(filter(None, tokens))):
            return None
        dependence = None if system.dependence == "pairs" else system.dependence
        tree = plain_query(terms, dependence, system.dependence_weights)
        if not (system.emphasis or paired):
            return tree
        topic = Topic.read(index, text, tokens)
        if system.emphasis:
            tree = emphasised(tree, topic, system.emphasis)
            if system.emphasis.title and TITLE in index.fields:
                tree = with_titles(tree, topic, system.emphasis.title)
        return with_pairs(tree, topic, system.dependence_weights or PAIR_WEIGHTS) if paired else tree

    def rank(self, requests: Sequence[Request], depth: int) -> list[Hits]:
        self.expand(requests)
        if not self._smoother:
            return self._retrieve(requests, depth)
        rankings = self._retrieve(requests, max(depth, self._smoother.settings.docs))
        return [hits.take(slice(depth)) for hits in self._smoother.smooth(rankings)]

    def score(self, request: Request, docs: Array) -> Floats:
        """Minus infinity for a document that the request forbids."""
        self.expand([request])
        if request.final is None:
            return np.full(len(docs), -np.inf)
        scores = self.engine.score(request.final, self.model, docs)
        if self._smoother:
            (pool,) = self.rank([request], self._smoother.settings.docs)
            pooled, order = np.isin(docs, pool.docs), pool.docs.argsort()
            scores[pooled] = pool.scores[order[pool.docs[order].searchsorted(np.asarray(docs)[pooled])]]
        if request.excluded:
            scores[np.isin(docs, request.excluded)] = -np.inf
        if request.among is not None:
            scores[~np.isin(docs, request.among)] = -np.inf
        return scores

    def explain(self, request: Request, doc: int) -> Explanation:
        self.expand([request])
        assert request.final
        if doc in request.excluded:
            return Explanation("left out: it was judged for feedback, or is the topic itself", None)
        if request.among is not None and doc not in request.among:
            return Explanation("left out: it is not among the documents to rescore", None)
        own = explain(self.engine, request.final, self.model, doc)
        if not self._smoother:
            return own
        return self._smoother.explain(self._retrieve([request], self._smoother.settings.docs)[0], doc, own)

    def resolve(self, tree: Belief) -> Belief:
        """Replace each `#combine[lavrenko_rm3]` with its expansion. Run it on every structured query."""
        match tree:
            case Operator(children=children):
                return structs.replace(tree, children=tuple(map(self.resolve, children)))
            case Filter(belief=belief):
                return structs.replace(tree, belief=self.resolve(belief))
            case Expand(belief):
                belief, settings = self.resolve(belief), Expansion().resolved()
                (hits,) = self.engine.rank([belief], self.model, settings.docs or 0)
                feedback = Feedback(belief, hits, likelihoods=self.system.is_language_model)
                return Expander(self.engine, settings).expand([feedback])[0].tree
        return tree

    def expand(self, requests: Sequence[Request]) -> None:
        if not self._expander:
            return
        settings = self._expander.settings
        waiting = [request for request in requests if request.tree and not request.expanded]
        count = settings.docs or 0
        depth = max(2 * count, _ROCCHIO_FIRST_PASS) if settings.gamma else count
        unaided = [request for request in waiting if request.first_pass is None and request.grades is None]
        searched = dict(zip(unaided, self._retrieve(unaided, depth), strict=True))
        batch = [self._feedback(request, searched.get(request), count, depth) for request in waiting]
        for request, expanded in zip(waiting, self._expander.expand(batch), strict=True):
            request.expanded = expanded

    def _feedback(self, request: Request, searched: Hits | None, count: int, depth: int) -> Feedback:
        assert request.tree
        if request.grades is not None:
            judged = Hits(np.array(sorted(request.grades), np.uint32), np.ones(len(request.grades)))
            relevant = np.array([request.grades[doc] > 0 for doc in judged.docs.tolist()], np.bool_)
            return Feedback(request.tree, judged.take(relevant), judged.take(~relevant))
        hits = searched or _without(request.first_pass or NO_HITS, request.excluded, depth)
        last = hits.take(slice(max(count, len(hits.docs) - count), None))
        likelihoods = self.system.is_language_model and searched is not None
        return Feedback(request.tree, hits.take(slice(count)), last, likelihoods)

    def _retrieve(self, requests: Sequence[Request], depth: int) -> list[Hits]:
        deeper = depth + max([len(request.excluded) for request in requests], default=0)
        trees = [tree for request in requests if request.among is None and (tree := request.final)]
        ranked = iter(self.engine.rank(trees, self.model, deeper))
        rankings = []
        for request in requests:
            if (tree := request.final) is None:
                hits = NO_HITS
            elif request.among is None:
                hits = next(ranked)
            else:
                hits = self.engine.rank_among(tree, self.model, request.among, deeper)
            rankings.append(hits if deeper == depth else _without(hits, request.excluded, depth))
        return rankings


def _without(hits: Hits, docs: list[int], depth: int) -> Hits:
    return hits.take(np.flatnonzero(~np.isin(hits.docs, docs))[:depth] if docs else slice(depth))
