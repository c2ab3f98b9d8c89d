"""A shop of short product titles, whose users click what they want."""

from itertools import product

import numpy as np

from tests.clicks.site import page, top

BRANDS = ["acme", "bolt", "cora", "dune", "echo"]
KINDS = [
    *(f"iphone {model} case" for model in ("14 pro max", "15 pro max", "15 pro", "14", "15")),
    *(f"华为mate {model} pro手机壳" for model in (50, 60)),
    *(f"{colour} running shoes for men" for colour in ("red", "blue")),
    "usb c to hdmi adapter",
    "hdmi to usb c adapter",
    "milk chocolate bar",
    "chocolate milk bar",
    "wireless earbuds",
    "vitamin a capsules",
    "vitamin d capsules",
]
OTHERS = product(
    ["steel", "oak", "glass", "wool", "clay", "cotton"], ["lamp", "table", "mug", "rug", "vase", "bowl"]
)
KINDS += map(" ".join, OTHERS)
PRODUCTS = {f"{kind}/{brand}".replace(" ", "-"): f"{brand} {kind}" for kind in KINDS for brand in BRANDS}


def of_kind(kind):
    return {f"{kind}/{brand}".replace(" ", "-") for brand in BRANDS}


def visits(index, query, wanted, count, day=0):
    """Pages of the static ranking, each from a session of its own."""
    shown, random = top(index, query), np.random.default_rng([len(query), day, count])
    chances = np.array([(0.7 if doc in wanted else 0.04) * rank**-0.7 for rank, doc in enumerate(shown, 1)])
    clicks = (np.array(shown)[random.random(len(shown)) < chances].tolist() for _ in range(count))
    return [
        page(query, shown, clicked, day, number, session=f"{query}{day}-{number}")
        for number, clicked in enumerate(clicks)
    ]


def everyday_visits(index):
    """Enough other queries for a ranking function to be learnt."""
    return [each for kind in KINDS[-30:] for each in visits(index, kind, of_kind(kind), 12)]
