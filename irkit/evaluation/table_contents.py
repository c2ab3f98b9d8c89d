"""What the tables of a comparison say, apart from any format's markup."""

from string import ascii_lowercase
from typing import NamedTuple

from irkit.evaluation.comparison import ALPHA, Comparison
from irkit.evaluation.measures import Measure

_MOST_MEASURES_ACROSS = 8


class Cell(NamedTuple):
    text: str
    mark: str = ""  # the letter of a footnote
    best: bool = False
    change: int = 0  # 1 or -1 if significantly above or below the baseline


class Table(NamedTuple):
    header: list[Cell]
    rows: list[list[Cell]]
    labels: int  # how many columns hold names; the rest hold figures
    notes: list[Cell]  # sentences under the table; a `mark` or `change` goes in front


def tables_of(comparison: Comparison, per_topic: bool = False) -> list[Table]:
    return [
        *([_topics_table(comparison)] if per_topic else []),
        means_table(comparison),
        *([_contrasts_table(comparison)] if comparison.contrasts else []),
    ]


def run_labels(comparison: Comparison) -> dict[str, Cell]:
    """Runs with the same note share a letter."""
    notes = dict.fromkeys(comparison.notes.values())
    marks = {note: ascii_lowercase[at % 26] * (at // 26 + 1) for at, note in enumerate(notes)}
    return {
        name: Cell(name, marks[comparison.notes[name]] if name in comparison.notes else "")
        for name in comparison.scores
    }


def figure(measure: Measure, value: float) -> str:
    return f"{value:.0f}" if measure.is_count else f"{value:.4f}"


def means_table(comparison: Comparison) -> Table:
    labels, means = list(run_labels(comparison).values()), comparison.means
    measures = [Cell(measure.name) for measure in comparison.measures]
    by_measure = [_mean_cells(comparison, means, measure) for measure in comparison.measures]
    notes = _notes(comparison)
    if len(measures) > max(_MOST_MEASURES_ACROSS, len(labels)):
        rows = [[measure, *cells] for measure, cells in zip(measures, by_measure, strict=True)]
        return Table([Cell("measure"), *labels], rows, 1, notes)
    return Table(
        [Cell("run"), *measures], [list(row) for row in zip(labels, *by_measure, strict=True)], 1, notes
    )


def _mean_cells(comparison: Comparison, means: dict[str, dict[str, float]], measure: Measure) -> list[Cell]:
    texts = {name: figure(measure, values[measure.name]) for name, values in means.items()}
    # A footnote marks a run that knew something of the judgments, so it does not compete.
    rivals = {name: text for name, text in texts.items() if name not in comparison.notes} or texts
    best = max(rivals.values(), key=float) if len(set(rivals.values())) > 1 and not measure.is_count else None
    return [
        Cell(text, best=name in rivals and text == best, change=_change(comparison, name, measure))
        for name, text in texts.items()
    ]


def _change(comparison: Comparison, name: str, measure: Measure) -> int:
    contrast = comparison.contrasts.get(name, {}).get(measure.name)
    return 0 if contrast is None or not contrast.significant else 1 if contrast.difference > 0 else -1


def _notes(comparison: Comparison) -> list[Cell]:
    evaluator, count = comparison.evaluator, len(comparison.topics)
    scope = f"{count} topic{'s' * (count != 1)}"
    if evaluator.relevance_level != 1:
        scope += f"; relevant from grade {evaluator.relevance_level}"
    if evaluator.depth is not None:
        scope += f"; rankings cut at {evaluator.depth}"
    notes = [Cell(f"{scope}.")]
    unanswered: dict[int, list[str]] = {}
    for name, scores in comparison.scores.items():
        if scores.unanswered:
            unanswered.setdefault(scores.unanswered, []).append(name)
    for missing, names in unanswered.items():
        who = "every run" if len(names) == len(comparison.scores) > 1 else ", ".join(names)
        notes.append(Cell(f"No results for {missing} of them, scored as 0: {who}."))
    if comparison.contrasts:
        test = "paired t-test" if comparison.test == "t" else "randomisation test"
        method = f"{test}, Holm-corrected, p < {ALPHA}"
        notes.append(Cell(f"Significantly above or below {comparison.baseline} ({method}).", change=1))
    labels = run_labels(comparison)
    return notes + list(
        dict.fromkeys(Cell(note, labels[name].mark) for name, note in comparison.notes.items())
    )


def _contrasts_table(comparison: Comparison) -> Table:
    labels = run_labels(comparison)
    rows = []
    for measure in comparison.measures:
        for name, contrasts in comparison.contrasts.items():
            contrast = contrasts[measure.name]
            rows.append(
                [
                    Cell(measure.name + " (log)" * measure.is_geometric),
                    labels[name],
                    Cell(f"{contrast.difference:+.4f}"),
                    Cell(f"[{contrast.low:+.4f}, {contrast.high:+.4f}]"),
                    *(
                        Cell("<0.001" if p < 0.001 else f"{p:.3f}")
                        for p in (contrast.p_t_holm, contrast.p_randomisation_holm)
                    ),
                    Cell(f"{contrast.wins}/{contrast.ties}/{contrast.losses}"),
                ]
            )
    header = ["measure", "run", "difference", "95% interval", "p (t)", "p (rand.)", "win/tie/loss"]
    note = (
        f"Mean differences from {comparison.baseline}, with bootstrap intervals. "
        "p is Holm-corrected within each measure."
    )
    return Table([Cell(text) for text in header], rows, 2, [Cell(note)])


def _topics_table(comparison: Comparison) -> Table:
    labels, measures = run_labels(comparison), comparison.measures
    rows = [
        [Cell(topic), labels[name], *(Cell(figure(each, scores.values[each.name][at])) for each in measures)]
        for at, topic in enumerate(comparison.topics)
        for name, scores in comparison.scores.items()
    ]
    return Table([Cell("topic"), Cell("run"), *(Cell(measure.name) for measure in measures)], rows, 2, [])
