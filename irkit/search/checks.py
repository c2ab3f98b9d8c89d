"""What can be wrong with a well-formed query for a given index and model."""

import numpy as np

from irkit.errors import QueryError
from irkit.index.reader import Index
from irkit.query.tree import Belief, Operator, Wildcard
from irkit.query.walking import nodes_of
from irkit.scoring.scorer import Scorer
from irkit.storage.arrays import Ints

MAX_WILDCARD_TERMS = 10_000


def check_query(tree: Belief, index: Index, scorer: Scorer) -> None:
    for node in nodes_of(tree):
        if isinstance(node, Wildcard):
            completions(index, node.prefix)
        elif isinstance(node, Operator) and node.kind == "not" and not scorer.is_language_model:
            raise QueryError(
                f"#not works on probabilities, which {scorer.model.name} does not give. "
                "Use a language model such as dirichlet, or leave documents out with #filrej."
            )


def completions(index: Index, prefix: str) -> Ints:
    terms = index.terms_starting(prefix)
    if len(terms) > MAX_WILDCARD_TERMS:
        raise QueryError(
            f"'{prefix}*' matches {len(terms):,} terms, and the limit is {MAX_WILDCARD_TERMS:,}. "
            "Give more of the word."
        )
    return np.arange(terms.start, terms.stop)
