"""The tables of the BM25 grid: irkit's speed over the fastest peer's in each cell, and what sums them up."""

from collections import Counter
from itertools import product
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.corpora import CORPORA
from benchmarks.jobs import BATCHES, DEPTHS, GRID
from benchmarks.measure import number, table
from benchmarks.queries import KINDS
from benchmarks.targets import Target, bold_if, cost, label, pair
from benchmarks.timing import Cell
from benchmarks.worker import Record

MEAN_TARGET, WORST_TARGET, GOAL = 2.5, 1.2, 2


class Outcome(NamedTuple):
    ours: Record
    peer: Record
    ratio: float


Outcomes = dict[tuple[str, Cell], Outcome]


def outcomes(records: list[Record], clock: str) -> Outcomes:
    """By corpus and cell, where both irkit and a peer were timed."""
    found = {}
    for corpus, cell in product(CORPORA, GRID):
        ours, peer = pair(Target("", {"job": "grid", "corpus": corpus} | cell._asdict()), records, clock)
        if ours and peer:
            found[corpus, cell] = Outcome(ours, peer, cost(peer, clock) / cost(ours, clock))
    return found


def _ratio(value: float, target: float = WORST_TARGET) -> str:
    return bold_if(value < target, f"{value:.2f}")


def headline(found: Outcomes) -> str:
    ratios = [outcome.ratio for outcome in found.values()]
    (corpus, cell), worst = min(found.items(), key=lambda item: item[1].ratio)
    return (
        f"BM25 in {len(found)} of the grid's {len(CORPORA) * len(GRID)} cells, over each one's fastest peer: "
        f"geometric mean {_ratio(geometric_mean(ratios), MEAN_TARGET)} (target {MEAN_TARGET}); "
        f"worst cell {_ratio(worst.ratio)} (target {WORST_TARGET}), against {label(worst.peer)} on {corpus} "
        f"with {cell.batch:,} {cell.set} queries at depth {cell.depth}. "
        f"Cells at {GOAL} or more: {sum(1 for ratio in ratios if ratio >= GOAL)}."
    )


def by_corpus(found: Outcomes) -> str:
    rows = []
    for corpus in dict.fromkeys(corpus for corpus, _ in found):
        own = [outcome for (name, _), outcome in found.items() if name == corpus]
        ratios, peers = [outcome.ratio for outcome in own], Counter(outcome.peer["system"] for outcome in own)
        fastest = ", ".join(f"{peer} {count}" for peer, count in peers.most_common())
        rows.append(
            [corpus, f"{geometric_mean(ratios):.2f}", _ratio(min(ratios)), f"{max(ratios):.2f}", fastest]
        )
    return table(["Corpus", "Geometric mean", "Worst", "Best", "Fastest peer, in how many cells"], rows)


def by_cell(found: Outcomes, clock: str) -> str:
    """Each entry has the ratio for both batches, then irkit's queries a second for the larger one timed."""

    def entry(corpus: str, kind: str, depth: int) -> str:
        both = [found.get((corpus, Cell(kind, batch, depth))) for batch in BATCHES]
        rates = [number(1 / cost(outcome.ours, clock)) for outcome in both if outcome]
        ratios = " / ".join(_ratio(outcome.ratio) if outcome else "-" for outcome in both)
        return f"{ratios} ({rates[-1]})" if rates else ""

    rows = [[*row, *(entry(*row, depth) for depth in DEPTHS)] for row in product(CORPORA, KINDS)]
    key = (
        f"Ratios for batches of {BATCHES[0]:,} / {BATCHES[1]:,}, with irkit's queries a second in the larger:"
    )
    header = ["Corpus", "Queries", *(f"Depth {depth}" for depth in DEPTHS)]
    return key + "\n\n" + table(header, [row for row in rows if any(row[2:])])


def tables(records: list[Record], clock: str) -> list[str]:
    found = outcomes(records, clock)
    return [headline(found), by_corpus(found), by_cell(found, clock)] if found else []
