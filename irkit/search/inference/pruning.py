"""Sparing the inference network the documents that cannot reach the top.

Documents with the same counts for every leaf form a class, and there are few classes. Scoring a class as if
its text had the most favourable length bounds the scores of all its documents, passages and fields.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from irkit.jit import kernel, unsigned
from irkit.query.tree import Filter, Operator, Prior
from irkit.scoring.compiled import document_score
from irkit.scoring.formulas import ARRAY_MODEL, Formula
from irkit.search.inference import beliefs
from irkit.search.inference.network import Network
from irkit.search.inference.preparation import Node, ScoredLeaf
from irkit.search.matching.lists import Counts, values_at
from irkit.storage.arrays import Floats, Ints, UInts

_LEVELS = 16  # a count is rounded up to a whole number below this, or else to the leaf's highest
_FEW_CLASSES = 1000
_MARGIN = 1e-9  # far above the rounding errors in a score
_GROWTH = 4


class _UnboundedError(Exception):
    """The tree has no bound that is worth having."""


class _Bound(NamedTuple):
    scores: Floats  # for each class
    single: bool  # the node always gives exactly one result, so its parent's weights are as written


def promising(
    network: Network, root: Node, docs: UInts, depth: int, threshold: Callable[[], float]
) -> Iterator[UInts]:
    """The candidates in growing rounds, best first, until none that is left can reach the threshold."""
    try:
        classes = _Classes(network, root, docs) if len(docs) > _GROWTH * depth else None
        bounds = classes.bound(root, scoped=False).scores if classes else np.zeros(0)
    except _UnboundedError:
        classes = None
    if classes is None:
        yield docs
        return
    bounds = np.where(np.isnan(bounds), np.inf, bounds)
    order = np.argsort(-bounds)
    totals, done, size = classes.sizes[order].cumsum(), 0, 2 * depth
    while done < len(order):
        chosen = order[done : max(done, int(totals.searchsorted(size))) + 1]
        least = threshold()
        chosen = chosen[bounds[chosen] >= least - _MARGIN * (1 + abs(least))]
        if len(chosen) == 0:
            return
        wanted = np.zeros(len(order), np.bool_)
        wanted[chosen] = True
        yield docs[wanted.take(classes.numbers).nonzero()[0]]
        done += len(chosen)
        size = _GROWTH * int(totals[done - 1])


class _Classes:
    def __init__(self, network: Network, root: Node, docs: UInts) -> None:
        self._network, self._docs = network, docs
        self._lists = {(leaf, scoped): network.most(leaf, scoped) for leaf, scoped in _leaves(root, False)}
        first, count = int(docs[0]), 1
        labels = np.zeros(int(docs[-1]) + 1 - first, np.uint32)
        for listed in self._lists.values():
            if count > _FEW_CLASSES + len(docs) // _GROWTH or listed.counts.min(initial=0) < 0:
                raise _UnboundedError
            count = _split(listed, first, labels, count, np.zeros(count * (_LEVELS + 1), np.uint32))
        # The classes that have a candidate, numbered in the order of their first ones, which stand for them.
        self.numbers, sizes = np.empty(len(docs), np.int64), np.zeros(count, np.int64)
        examples = np.empty(count, np.uint32)
        count = _renumber(docs, labels, np.full(count, -1), self.numbers, sizes, examples)
        self.sizes, self._examples = sizes[:count], examples[:count]

    def bound(self, node: Node, scoped: bool) -> _Bound:
        size = len(self.sizes)
        match node:
            case ScoredLeaf():
                listed, scores = self._lists[node, scoped], np.empty(size)
                counts = np.ceil(values_at(listed, self._examples))
                counts[counts >= _LEVELS] = listed.counts.max(initial=0)
                _best_scores(node.formula, counts, scores)
                return _Bound(scores, True)
            case Prior(name):
                return _Bound(np.full(size, self._network.prior(name, self._docs).max()), True)
            case Filter(belief=belief):
                return _Bound(self.bound(belief, scoped).scores, False)
            case Operator("not", (child,)):
                return _Bound(np.zeros(size), isinstance(child, ScoredLeaf) and not node.scope)
            case Operator(kind, children, weights, scope) if any(weights) and min(weights) >= 0:
                parts = [self.bound(child, scoped or bool(scope)) for child in children]
                if all(part.single for part in parts):
                    pairs = zip(weights, ((np.arange(size), part.scores) for part in parts), strict=True)
                    return _Bound(beliefs.pool(kind, pairs, size)[1], not scope)
                if kind not in ("add", "or"):  # a mean is no more than the largest of what it averages
                    return _Bound(np.maximum.reduce([part.scores for part in parts]), False)
        raise _UnboundedError


def _leaves(node: Node, scoped: bool) -> Iterator[tuple[ScoredLeaf, bool]]:
    if isinstance(node, ScoredLeaf):
        if node.formula.shape == ARRAY_MODEL:  # it may fall with the count, or rise with the length
            raise _UnboundedError
        if node.formula.document_mu >= 0 or node.formula.document_mix:
            raise _UnboundedError
        yield node, scoped
    elif isinstance(node, Filter):
        yield from _leaves(node.belief, scoped)
    elif isinstance(node, Operator) and node.kind != "not":
        for child in node.children:
            yield from _leaves(child, scoped or bool(node.scope))


@kernel
def _split(listed: Counts, first: int, labels: UInts, count: int, successors: UInts) -> int:
    """Move each listed document to a new class for its old one and its count. Returns how many there are."""
    for row in range(len(listed.docs)):
        place = unsigned(listed.docs[row] - first)
        if place < unsigned(len(labels)):
            key = unsigned(labels[place] * (_LEVELS + 1) + int(min(np.ceil(listed.counts[row]), _LEVELS)))
            if successors[key] == 0:
                successors[key] = count
                count += 1
            labels[place] = successors[key]
    return count


@kernel
def _renumber(docs: UInts, labels: UInts, renamed: Ints, numbers: Ints, sizes: Ints, examples: UInts) -> int:
    count = 0
    for row in range(len(docs)):
        label = labels[docs[row] - docs[0]]
        if renamed[label] < 0:
            renamed[label], examples[count] = count, docs[row]
            count += 1
        numbers[row] = renamed[label]
    for number in numbers:
        sizes[unsigned(number)] += 1
    return count


@kernel
def _best_scores(formula: Formula, counts: Floats, out: Floats) -> None:
    """Bound each count's score. Built-in formulas are monotonic in it, and best in the shortest text."""
    absent = max(document_score(formula, 0.0, 0.0), document_score(formula, 0.0, 1.0))
    for row in range(len(counts)):
        out[row] = absent
        for length in range(2 if counts[row] else 0):
            out[row] = max(out[row], document_score(formula, counts[row], float(length)))
