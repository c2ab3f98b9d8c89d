"""Whether a log's clicks say anything about the documents at all.

If they are random, or the site has stopped recording them, every result that was shown looks equally poor.
Sinking them all would replace a good first page with a worse one.
"""

import numpy as np

from irkit.clicks.debiased.evidence import RANK_STARTS, Cells
from irkit.clicks.observations import CONTEXTS
from irkit.storage.arrays import Floats

# The squared coefficient of variation of results' appeal, if clicks are blind to them and if they are not.
_BLIND = np.array([0.0, 0.005, 0.01])
_SIGHTED = np.geomspace(0.04, 5, 12)
_MODEL_ERROR = 0.005
_FEWEST_QUERIES = 5  # with fewer, each rank's mean is little more than one document's own rate
_POWERLESS = 0.15  # with a larger standard error the log is too thin to judge, and the priors rule the fit
_CONVINCED = 0.5
_OUTLIER_RATIO, _OUTLIER_SURPRISE = 2.0, 6.0  # times its expected clicks; log-odds against chance
_TOP_RANKS, _CLEAR_ERRORS = (1, 3), 5


def is_informative(cells: Cells, queries: int, steadiness: float) -> bool:
    """Whether pairs differ in their clicks by more than their ranks and chance explain.

    Faded counts vary less than fresh ones of the same size: `steadiness` is the ratio of the variances.
    """
    if queries < _FEWEST_QUERIES or _has_outlier(cells):
        return True
    # Robots can drown the clicks at low ranks, which few people reach, so the top is also tested alone.
    for ranks in _TOP_RANKS:
        spread, error = _spread(cells.select(cells.slots < ranks * CONTEXTS), steadiness)
        if spread > max(_SIGHTED[0], _CLEAR_ERRORS * error):
            return True
    spread, error = _spread(cells, steadiness)
    if error > _POWERLESS:
        return True

    def likelihood(truths: Floats) -> float:
        errors = np.hypot(error, 0.3 * truths)
        densities = -0.5 * ((max(spread, 0) - truths) / errors) ** 2 - np.log(errors)
        return float(np.logaddexp.reduce(densities) - np.log(len(truths)))

    return bool(likelihood(_SIGHTED) > likelihood(_BLIND) + np.log(_CONVINCED))


def _spread(cells: Cells, steadiness: float) -> tuple[float, float]:
    """The squared coefficient of variation of the pairs' appeal, and its standard error if that is 0."""
    if not cells.clicks.any():
        return 0.0, _MODEL_ERROR
    rates = _rates_by_rank(cells)
    expected = cells.total(cells.shown * rates)
    variance = steadiness * cells.total(cells.shown * rates * (1 - rates))
    spreads = ((cells.total(cells.clicks) - expected) ** 2 - variance) / expected**2
    noise = (2 * variance**2 + variance) / expected**4
    trust = 1 / (noise + 0.05)
    return trust @ spreads / trust.sum(), np.hypot(np.sqrt(trust**2 @ noise) / trust.sum(), _MODEL_ERROR)


def _has_outlier(cells: Cells) -> bool:
    """Whether some pair has far more or fewer clicks than its ranks explain, even if the others have not."""
    clicks, expected = (
        cells.total(cells.clicks) + 1e-9,
        cells.total(cells.shown * _rates_by_rank(cells)) + 1e-9,
    )
    nearest = clicks.clip(expected / _OUTLIER_RATIO, expected * _OUTLIER_RATIO)
    surprise = clicks * np.log(clicks / nearest) - (clicks - nearest)
    return bool((surprise > _OUTLIER_SURPRISE + np.log1p(cells.size)).any())


def _rates_by_rank(cells: Cells) -> Floats:
    """Each cell's click rate if only its rank mattered. It never rises with the rank."""
    from scipy.optimize import isotonic_regression

    ranks, weights = cells.slots // CONTEXTS, 1 / np.maximum(cells.total(cells.shown), 30)[cells.pairs]
    clicks, shown = (
        np.bincount(ranks, weights * column, len(RANK_STARTS)) for column in (cells.clicks, cells.shown)
    )
    rates = isotonic_regression(clicks / (shown + 1e-12), weights=shown + 1e-12, increasing=False).x
    return rates.clip(1e-4, 0.999)[ranks]
