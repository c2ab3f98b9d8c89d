"""A small shop and its visitors, written apart from the simulator."""

import sqlite3
from contextlib import closing

import lz4.frame
import numpy as np

from tests.clicks.site import make_index, page, top

KINDS = [
    f"{colour} {thing}"
    for colour in ("red", "blue", "green", "black")
    for thing in ("kettle", "lamp", "chair", "rug", "clock")
]


def products():
    """Ten of each kind, which BM25 ranks in the order of their numbers."""
    return [
        (f"{kind.replace(' ', '-')}-{number}", f"{kind} " + "plain " * number)
        for kind in KINDS
        for number in range(10)
    ]


def make_shop(folder, more=()):
    return make_index(folder, [*products(), *more])


def visits(index, count, day=0, wanted=(4, 6), bait=(), kinds=KINDS):
    """Visitors want the products with some numbers. They click bait more still, and soon leave it."""
    random, pages = np.random.default_rng([day, count]), []
    rankings = {kind: top(index, kind) for kind in kinds}
    for number in range(count):
        kind, clicks = kinds[number % len(kinds)], []
        for rank, doc in enumerate(rankings[kind]):
            chance, seconds = (0.95, 9) if rank in bait else (0.6, 60) if rank in wanted else (0.05, 9)
            if random.random() < chance * (rank + 1) ** -0.6:
                clicks.append({"doc": doc, "dwell": round(seconds * random.lognormal(0, 0.3), 1)})
                if rank in wanted and random.random() < 0.6:
                    break
        visit = page(kind, rankings[kind], day=day, second=10 * number, session=f"{day}-{number}")
        pages.append(visit | {"clicks": clicks})
    return pages


def all_bytes(store):
    """The file and its side files, and every part unpacked. Compression could hide text from a search."""
    raw = b"".join(path.read_bytes() for path in store.parent.glob(f"*{store.name}*"))
    with closing(sqlite3.connect(store)) as database:
        parts = [data for (data,) in database.execute("SELECT data FROM parts")]
    return raw + b"".join(map(lz4.frame.decompress, parts))
