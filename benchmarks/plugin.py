"""BM25 as a user would write it, to be timed against the built-in model."""

import numpy as np

import irkit


@irkit.model
def plain_bm25(tf, length, term, k1: float = 0.9, b: float = 0.4):
    idf = np.log(1 + (term.documents - term.df + 0.5) / (term.df + 0.5))
    return idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * length / term.average_length))
