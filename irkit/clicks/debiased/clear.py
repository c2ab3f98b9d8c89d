"""Clear best matches: results that neither one visitor nor another query's clicks may overturn."""

from itertools import pairwise

import numpy as np

from irkit.clicks.merging import Scale
from irkit.query.tree import InField, Match, Term, Window
from irkit.search.engine import Engine
from irkit.storage.arrays import Flags, Floats, Ints

_TITLE = "title"
_TITLE_LENGTH = 16  # terms; a document that is no longer is taken as a title
_CLEAR_LEAD = 0.3  # of the range of the top scores


def has_clear_lead(scores: Floats) -> bool:
    """Whether the first of a ranking's scores is far ahead of the second."""
    scale = Scale.of(scores)
    return len(scores) < 2 or scores[0] - scores[1] > _CLEAR_LEAD * (scale.top - scale.floor)


def exact_titles(engine: Engine, tokens: list[str], docs: Ints) -> Flags:
    """Which documents have the query word for word in their title. `tokens` has "" for each stop word."""
    index, places = engine.index, [place for place, token in enumerate(tokens) if token]
    if not 2 <= len(places) <= _TITLE_LENGTH:
        return np.zeros(len(docs), np.bool_)
    width = max(later - earlier for earlier, later in pairwise(places))
    phrase: Match = Window("od", width, tuple(Term(tokens[place]) for place in places))
    if _TITLE in index.fields:
        return np.isin(docs, engine.postings(InField(phrase, (_TITLE,))).docs)
    short = index.lengths[docs] <= _TITLE_LENGTH
    return short & np.isin(docs, engine.postings(phrase).docs) if short.any() else short
