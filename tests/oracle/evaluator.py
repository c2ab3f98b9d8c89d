"""Indri's inference network, one document and one node at a time."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from irkit.query.tree import AnyField, Filter, Leaf, Operator, Passages, Prior, Stopword, Term, Wildcard
from tests.oracle.extents import count, find, inside
from tests.oracle.formulas import baseline_score, choose_rule, log, probability
from tests.oracle.models import Statistics, leaf_scores

MISSING_PRIOR = -1e10
NOWHERE = (-1, -1)  # the empty region, which not even an empty extent lies inside


class Result(NamedTuple):
    """Sorting these in reverse gives Indri's order."""

    score: float
    doc: int
    begin: int
    end: int


class Scorer(NamedTuple):
    """A leaf with everything that depends on its place in the tree or on the whole collection."""

    context: tuple
    matches: list  # for each document, the extents inside the context
    document_tfs: list  # for each document, the count that ignores the context
    p: float
    rule: dict
    simple: bool
    statistics: Statistics


class Node(NamedTuple):
    source: Operator | Filter
    children: list
    condition: list | None = None  # a filter's extents in each document


class Oracle:
    def __init__(self, documents, priors=None, stopwords_count_in_length=True):
        self.documents = documents
        self.priors = priors or {}  # name -> {document id: log-probability}
        self.stopwords_count_in_length = stopwords_count_in_length
        self.lengths = [self._length(document, 0, len(document.tokens)) for document in documents]

    def rank(self, tree, rules=(), single_background=False, working_set=None, model=None):
        """Every result of a bound tree, best first. A working set holds document numbers.

        A `model` scores the leaves in place of the rules.
        """
        self._after_condition, self._model = False, model
        root = self._prepare(tree, rules, single_background, (), scoped=False)
        if working_set is None:
            working_set = [doc for doc in range(len(self.documents)) if self._is_candidate(root, doc)]
        results = [
            Result(score, doc, *extent)
            for doc in working_set
            for score, extent in self._evaluate(root, doc, (0, len(self.documents[doc].tokens)))
        ]
        return sorted(results, reverse=True)

    def rank_baseline(self, terms, baseline):
        """Every result of some index terms under `okapi,...` or `tfidf,...`."""
        scores, mean_length = Counter(), sum(self.lengths) / len(self.documents)
        for term, query_tf in Counter(terms).items():
            tfs = {doc: len(d.positions[term]) for doc, d in enumerate(self.documents) if term in d.positions}
            for doc, tf in tfs.items():
                relative = self.lengths[doc] / mean_length
                scores[doc] += baseline_score(baseline, tf, relative, len(tfs), len(self.documents), query_tf)
        results = [Result(score, doc, 0, len(self.documents[doc].tokens)) for doc, score in scores.items()]
        return sorted(results, reverse=True)

    def _prepare(self, tree, rules, single_background, context, scoped):
        match tree:
            case Prior():
                return tree
            case Leaf():
                return self._scorer(tree, rules, single_background, tree.context or context, scoped)
            case Filter(condition, belief):
                self._after_condition |= not isinstance(condition, Term | Stopword | AnyField | Wildcard)
                child = self._prepare(belief, rules, single_background, context, scoped)
                return Node(tree, [child], [find(condition, document) for document in self.documents])
            case Operator(_, children, _, scope):
                context = (scope,) if isinstance(scope, str) else context
                scoped = scoped or scope is not None
                return Node(
                    tree, [self._prepare(c, rules, single_background, context, scoped) for c in children]
                )
        raise TypeError(f"{tree} is not bound")

    def _scorer(self, leaf, rules, single_background, context, scoped):
        matches = everywhere = [find(leaf.match, document) for document in self.documents]
        if context:
            matches = [
                [e for e in extents if any(inside(e, outer) for outer in _context_extents(document, context))]
                for document, extents in zip(self.documents, everywhere, strict=True)
            ]
        if context and not single_background:
            cf = sum(map(count, matches))
            size = sum(self._length(d, *e[:2]) for d in self.documents for e in _context_extents(d, context))
        else:
            cf, size = sum(map(count, everywhere)), sum(self.lengths)
        with_text = sum(map(bool, self.lengths))
        statistics = Statistics(sum(map(bool, matches)), cf, len(self.documents), size, with_text)
        size = size or 1
        plain_term = isinstance(leaf.match, Term) and not (context or scoped or self._after_condition)
        self._after_condition = False
        rule = choose_rule(rules, leaf.match, context)
        p = cf / size if cf else 1 / (2 * size)
        return Scorer(
            context, matches, list(map(count, everywhere)), p, rule, plain_term or not cf, statistics
        )

    def _length(self, document, begin, end):
        tokens = document.tokens[begin:end] if 0 <= begin < end else []
        return len(tokens) if self.stopwords_count_in_length else sum(map(bool, tokens))

    def _is_candidate(self, node, doc):
        if isinstance(node, Prior):
            return False
        if isinstance(node, Scorer):
            return bool(node.matches[doc])
        if isinstance(node.source, Filter):
            allowed = bool(node.condition[doc]) or not node.source.required
            return allowed and self._is_candidate(node.children[0], doc)
        return node.source.kind != "not" and any(self._is_candidate(child, doc) for child in node.children)

    def _evaluate(self, node, doc, region):
        """A list of (score, extent)."""
        if isinstance(node, Prior):
            return [(self.priors[node.name].get(self.documents[doc].id, MISSING_PRIOR), region)]
        if isinstance(node, Scorer):
            return [(self._score(node, doc, region), region)]
        if isinstance(node.source, Filter):
            return self._evaluate(node.children[0], doc, region) if _passes(node, doc, region) else []
        if node.source.scope is None:
            return self._operate(node, doc, region)
        parts = self._parts(node, doc, region)
        if isinstance(node.source.scope, Passages):
            parts = [part for part in parts if self._operands_hit(node, doc, part)]
        results = [(score, part) for part in parts for score, _ in self._operate(node, doc, part)]
        if results or isinstance(node.source.scope, Passages):
            return results
        return [(score, region) for score, _ in self._operate(node, doc, NOWHERE)]

    def _score(self, scorer, doc, region):
        document = self.documents[doc]
        tf = count([extent for extent in scorer.matches[doc] if inside(extent, region)])
        parts = _context_extents(document, scorer.context) if scorer.context else [region]
        length = sum(self._length(document, max(p[0], region[0]), min(p[1], region[1])) for p in parts)
        if self._model:
            return leaf_scores(
                self._model, np.array([tf], float), np.array([length], float), scorer.statistics
            )[0]
        document_tf = scorer.document_tfs[doc] if scorer.context else tf
        return log(
            probability(scorer.rule, tf, length, scorer.p, document_tf, self.lengths[doc], scorer.simple)
        )

    def _operate(self, node, doc, region):
        kind = node.source.kind
        if self._model and not self._model.is_language_model:
            kind = {"or": "add", "wsum": "weight"}.get(kind, kind)
        pooled = [
            (weight, score, extent)
            for child, weight in zip(node.children, node.source.weights, strict=True)
            for score, extent in self._evaluate(child, doc, region)
        ]
        if kind == "not":
            return [(log(1 - math.exp(score)), extent) for _, score, extent in pooled]
        if kind == "or":
            return [(log(1 - math.prod(1 - math.exp(score) for _, score, _ in pooled)), region)]
        total = sum(abs(weight) for weight, _, _ in pooled)
        if not pooled or (total == 0 and kind != "add"):
            return []
        if kind == "max":
            return [(max(score for _, score, _ in pooled), region)]
        if kind == "wsum":
            return [(log(sum(weight * math.exp(score) for weight, score, _ in pooled) / total), region)]
        weighted = sum(weight * score for weight, score, _ in pooled if weight)
        return [(weighted if kind == "add" else weighted / total, region)]

    def _parts(self, node, doc, region):
        """The sub-regions of a scoped operator."""
        scope, (begin, end) = node.source.scope, region
        if isinstance(scope, str):
            extents = self.documents[doc].fields.get(scope, ())
            return [(b, e) for b, e, _ in extents if b < e and inside((b, e), region)]
        if region == NOWHERE:
            return []
        parts, start = [], scope.step * (begin // scope.step)
        while start + scope.width <= end:
            parts.append((max(start, begin), start + scope.width))
            start += scope.step
        return [*parts, (start, end)] if start < end else parts

    def _hits(self, node, doc, region):
        if isinstance(node, Prior):
            return False
        if isinstance(node, Scorer):
            return any(inside(extent, region) for extent in node.matches[doc])
        if isinstance(node.source, Filter):
            return _passes(node, doc, region)
        parts = [region] if node.source.scope is None else self._parts(node, doc, region)
        return any(self._operands_hit(node, doc, part) for part in parts)

    def _operands_hit(self, node, doc, region):
        return any(self._hits(child, doc, region) for child in node.children) != (node.source.kind == "not")


def _context_extents(document, context):
    return [extent for name in context for extent in document.fields.get(name, ())]


def _passes(node, doc, region):
    return any(inside(extent, region) for extent in node.condition[doc]) == node.source.required
