"""Kernels that find the logged queries like a given one, and pool their evidence about each document."""

import math
from typing import NamedTuple

from irkit.clicks.debiased.weights import PRIOR_PRECISION
from irkit.jit import kernel, unsigned
from irkit.storage.arrays import Array, Floats, Ints

NEIGHBOURS = 10
FIRST_PRIOR = 0.5  # the chance that the first static result is relevant
MASK_TERMS = 62
NEAR = 0.35  # the least cosine of a neighbour
_UNRELATED, _RELATED, _MOST_TRUST = 0.5, 0.9, 0.95
_COVER_SHARE = 0.75
_MOST_BORROWED = 6.0  # log-odds
_LEAST_APPEAL = 0.2

# The columns of a pool, which has a row for each document.
OWN_ODDS, OWN_EXCESS, OWN_PRECISION, LENT_ODDS, LENT_EXCESS, LENT_PRECISION, TRUST, NEAREST = range(8)
POOL_COLUMNS = 8


class Logged(NamedTuple):
    """A store's queries, bound to an index. A term's mass is its idf, and a query's the sum of its terms'."""

    term_offsets: Ints  # term t is in the queries postings[term_offsets[t]:term_offsets[t + 1]]
    postings: Array
    query_offsets: Ints  # query q has the terms terms[query_offsets[q]:query_offsets[q + 1]]
    terms: Array
    term_masses: Floats
    masses: Floats
    row_offsets: Ints  # and the rows row_offsets[q]:row_offsets[q + 1] of the next two
    docs: Array
    evidence: Array  # log-odds, excess, precision


class Workspace(NamedTuple):
    """One thread's working arrays. Kernels leave `bits`, `shared` and `rows` zeroed."""

    bits: Ints  # by term
    shared: Floats  # by query
    touched: Array
    neighbours: Ints
    similarities: Floats
    rows: Array  # by document: its row in the pool, plus 1
    docs: Ints
    pool: Floats
    covered: Ints  # by row: a bit for each query term in a neighbour whose users liked the document


@kernel
def find_neighbours(logged: Logged, terms: Ints, mass: float, work: Workspace) -> int:
    """The nearest queries by cosine. `terms` come heaviest first; `mass` also counts unlogged terms."""
    left = 0.0
    for term in terms:
        left += logged.term_masses[term]
        work.bits[term] = 1
    touched = 0
    for term in terms:
        # A query that shares only the lighter terms cannot be near enough, and those have the long lists.
        if left < NEAR**2 * mass:
            break
        for query in logged.postings[logged.term_offsets[term] : logged.term_offsets[term + 1]]:
            work.touched[unsigned(touched)] = query
            touched += work.shared[query] == 0
            work.shared[query] += logged.term_masses[term]
        left -= logged.term_masses[term]
        work.bits[term] = 0
    count, bar = 0, NEAR
    for query in work.touched[:touched]:
        shared, work.shared[query] = work.shared[query], 0.0
        if (shared + left) ** 2 > bar * bar * mass * logged.masses[query]:
            for term in logged.terms[logged.query_offsets[query] : logged.query_offsets[query + 1]]:
                shared += work.bits[term] * logged.term_masses[term]
            similarity = shared / math.sqrt(mass * logged.masses[query])
            if similarity > bar:
                count = _insert(work, count, query, similarity)
                bar = work.similarities[count - 1] if count == NEIGHBOURS else bar
    for term in terms:
        work.bits[term] = 0
    return count


@kernel
def _insert(work: Workspace, count: int, query: int, similarity: float) -> int:
    at = min(count, NEIGHBOURS - 1)
    while at and work.similarities[at - 1] < similarity:
        work.neighbours[at], work.similarities[at] = work.neighbours[at - 1], work.similarities[at - 1]
        at -= 1
    work.neighbours[at], work.similarities[at] = query, similarity
    return min(count + 1, NEIGHBOURS)


@kernel
def is_same(similarity: float) -> bool:
    return similarity > 1 - 1e-9


@kernel
def _trust(similarity: float) -> float:
    """The chance that a query so similar wants the same results."""
    return _MOST_TRUST * min(max((similarity - _UNRELATED) / (_RELATED - _UNRELATED), 0.0), 1.0) ** 2


@kernel
def pool_evidence(logged: Logged, terms: Ints, mass: float, work: Workspace) -> int:
    """Fill the pool from the query's neighbours. Returns how many documents it has."""
    count = find_neighbours(logged, terms, mass, work)
    for position in range(min(len(terms), MASK_TERMS)):
        work.bits[terms[position]] = 1 << position
    size = 0
    for neighbour in range(count):
        size = _add_neighbour(logged, work.neighbours[neighbour], work.similarities[neighbour], size, work)
    kept = 0
    for row in range(size):
        work.rows[work.docs[row]] = 0
        similarity = work.pool[row, NEAREST]
        if work.pool[row, LENT_ODDS] > 0:
            # Two wordings of one need may share few terms, but all its wordings together cover the next.
            cover = 0.0
            for position in range(min(len(terms), MASK_TERMS)):
                cover += (work.covered[row] >> position & 1) * logged.term_masses[terms[position]]
            similarity = similarity ** (1 - _COVER_SHARE) * (cover / mass) ** _COVER_SHARE
        work.pool[row, TRUST] = _trust(similarity)
        if work.pool[row, TRUST] > 0 or work.pool[row, OWN_ODDS] != 0:
            work.docs[kept] = work.docs[row]
            for column in range(POOL_COLUMNS):
                work.pool[kept, column] = work.pool[row, column]
            kept += 1
    for term in terms:
        work.bits[term] = 0
    return kept


@kernel
def _add_neighbour(logged: Logged, query: int, similarity: float, size: int, work: Workspace) -> int:
    mask = 0
    for term in logged.terms[logged.query_offsets[query] : logged.query_offsets[query + 1]]:
        mask |= work.bits[term]
    for source in range(logged.row_offsets[query], logged.row_offsets[query + 1]):
        doc = logged.docs[source]
        if work.rows[doc] == 0:
            work.docs[size], work.covered[size], work.rows[doc] = doc, 0, size + 1
            for column in range(POOL_COLUMNS):
                work.pool[size, column] = 0.0
            size += 1
        row = work.rows[doc] - 1
        first, share = OWN_ODDS, 1.0
        if not is_same(similarity):
            work.pool[row, NEAREST] = max(work.pool[row, NEAREST], similarity)
            first, share = LENT_ODDS, (similarity / work.pool[row, NEAREST]) ** 4
            if logged.evidence[source, 0] > 1:
                work.covered[row] |= mask
        for column in range(3):
            work.pool[row, first + column] += share * logged.evidence[source, column]
    return size


@kernel
def _updated(chance: float, log_odds: float) -> float:
    raised = chance * math.exp(log_odds)
    return raised / (raised + 1 - chance)


@kernel
def posterior(evidence: Floats, prior: float) -> tuple[float, float]:
    """A pooled document's chance of being relevant, and its appeal if it is.

    Borrowed evidence counts only as far as it is trusted, however much of it there is.
    """
    trust = evidence[TRUST]
    lent = min(max(evidence[LENT_ODDS], -_MOST_BORROWED), _MOST_BORROWED)
    chance = _updated((1 - trust) * prior + trust * _updated(prior, lent), evidence[OWN_ODDS])
    expected = trust * evidence[LENT_EXCESS] / (evidence[LENT_PRECISION] + PRIOR_PRECISION)
    excess = (evidence[OWN_EXCESS] + PRIOR_PRECISION * expected) / (evidence[OWN_PRECISION] + PRIOR_PRECISION)
    return chance, max(1 + excess, _LEAST_APPEAL)


@kernel
def rescore(pool: Floats, scores: Floats, top: float, floor: float, unit: float, doubts: Floats) -> None:
    """Turn static scores into final ones. A score of -inf stands for any at or below the floor."""
    for row in range(len(pool)):
        start = max(scores[row], floor)
        prior = FIRST_PRIOR * math.exp(min((start - top) / unit, 0.0))
        chance, appeal = posterior(pool[row], prior)
        change = unit * math.log(chance * appeal / prior)
        scores[row] = (start if change > 0 else scores[row]) + change
        doubts[row] = math.sqrt(1 - chance)
