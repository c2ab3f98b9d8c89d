import numpy as np
import pytest

from irkit.storage import pages


@pytest.mark.parametrize("seed", range(20))
def test_a_stream_is_cut_into_whole_pages_and_keeps_its_bytes(seed, monkeypatch):
    monkeypatch.setattr(pages, "HUGE_PAGE", 8)
    random = np.random.default_rng(seed)
    parts = [random.bytes(size) for size in random.choice([0, 1, 3, 7, 8, 9, 16, 29], random.integers(12))]
    pieces = list(pages.in_huge_pages(parts))
    assert b"".join(pieces) == b"".join(parts)
    assert all(len(piece) % 8 == 0 for piece in pieces[:-1])
