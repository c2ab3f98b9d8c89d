"""Whether a log's clicks say anything about the documents at all.

If they are random, or the site has stopped recording them, every result that was shown looks equally poor.
Sinking them all would replace a good first page with a worse one.
"""

import numpy as np

from irkit.clicks.debiased.behaviour import RANK_STARTS, Cells
from irkit.clicks.observations import CONTEXTS
from irkit.storage.arrays import Array, Floats

# The squared coefficient of variation of results' appeal, if clicks are blind to them and if they are not.
_BLIND = np.array([0.0, 0.005, 0.01])
_SIGHTED = np.geomspace(0.04, 5, 12)
_MODEL_ERROR = 0.005
_FEWEST_QUERIES = 5  # with fewer, each rank's mean is little more than one document's own rate
_CONVINCED = 0.5
_TOP_RANKS, _CLEAR_ERRORS = (1, 3), 5


def is_informative(cells: Cells, queries: int, steadiness: float) -> bool:
    """Whether pairs differ in their clicks by more than their ranks and chance explain.

    Faded counts vary less than fresh ones of the same size: `steadiness` is the ratio of the variances.
    """
    if queries < _FEWEST_QUERIES:
        return True
    # Robots can drown the clicks at low ranks, which few people reach, so the top is also tested alone.
    for ranks in _TOP_RANKS:
        spread, error = _spread(cells.select(cells.slots < ranks * CONTEXTS), steadiness)
        if spread > max(_SIGHTED[0], _CLEAR_ERRORS * error):
            return True
    spread, error = _spread(cells, steadiness)

    def likelihood(truths: Floats) -> float:
        errors = np.hypot(error, 0.3 * truths)
        densities = -0.5 * ((max(spread, 0) - truths) / errors) ** 2 - np.log(errors)
        return float(np.logaddexp.reduce(densities) - np.log(len(truths)))

    return bool(likelihood(_SIGHTED) > likelihood(_BLIND) + np.log(_CONVINCED))


def _spread(cells: Cells, steadiness: float) -> tuple[float, float]:
    """The squared coefficient of variation of the pairs' appeal, and its standard error if that is 0."""
    if not cells.clicks.any():
        return 0.0, _MODEL_ERROR
    ranks = cells.slots // CONTEXTS
    weights = 1 / np.maximum(cells.total(cells.shown), 30)[cells.pairs]
    totals = (
        np.bincount(ranks, weights * column, len(RANK_STARTS)) for column in (cells.clicks, cells.shown)
    )
    rates = _falling_rates(*totals).clip(1e-4, 0.999)[ranks]
    expected = cells.total(cells.shown * rates)
    variance = steadiness * cells.total(cells.shown * rates * (1 - rates))
    spreads = ((cells.total(cells.clicks) - expected) ** 2 - variance) / expected**2
    noise = (2 * variance**2 + variance) / expected**4
    trust = 1 / (noise + 0.05)
    return trust @ spreads / trust.sum(), np.hypot(np.sqrt(trust**2 @ noise) / trust.sum(), _MODEL_ERROR)


def _falling_rates(clicks: Array, shown: Array) -> Floats:
    """Click rates that never rise with rank: position cannot explain a lower result beating a higher one."""
    blocks: list[Floats] = []
    for block in np.column_stack([clicks, shown, np.ones(len(shown))]):
        while blocks and blocks[-1][0] * block[1] <= block[0] * blocks[-1][1]:
            block = block + blocks.pop()
        blocks.append(block)
    pooled = np.array(blocks)
    return np.repeat(pooled[:, 0] / pooled[:, 1], pooled[:, 2].astype(np.int64))
