"""A comparison as text: rounded tables for people, and full precision for programs."""

import csv
import io
import json
from typing import Any

from irkit.errors import ConfigError, suggestion
from irkit.evaluation import markup
from irkit.evaluation.comparison import Comparison, Contrast
from irkit.evaluation.table_contents import tables_of

FORMATS = ("terminal", "markdown", "latex", "csv", "json")

_MARKUP = {"terminal": markup.terminal, "markdown": markup.markdown, "latex": markup.latex}


def render(comparison: Comparison, format: str = "terminal", *, per_topic: bool = False) -> str:
    if format not in FORMATS:
        raise ConfigError(f"Unknown table format {format!r}. {suggestion(format, FORMATS)}")
    if format in _MARKUP:
        return "\n".join(map(_MARKUP[format], tables_of(comparison, per_topic)))
    return (_json if format == "json" else _csv)(comparison, per_topic)


def notebook_html(comparison: Comparison) -> str:
    """The means, and under them the tests, folded away."""
    means, *tests = map(markup.html, tables_of(comparison))
    return means + "".join(f"<details><summary>Tests</summary>\n{table}</details>\n" for table in tests)


def _json(comparison: Comparison, per_topic: bool) -> str:
    result: dict[str, Any] = {
        "means": comparison.means,
        "topics": len(comparison.topics),
        "unanswered": {name: scores.unanswered for name, scores in comparison.scores.items()},
        "notes": comparison.notes,
    }
    if comparison.contrasts:
        result["baseline"], result["test"] = comparison.baseline, comparison.test
        result["contrasts"] = {
            name: {measure: contrast._asdict() for measure, contrast in contrasts.items()}
            for name, contrasts in comparison.contrasts.items()
        }
    if per_topic:
        result["per_topic"] = {name: scores.by_topic for name, scores in comparison.scores.items()}
    return json.dumps(result, indent=2) + "\n"


def _csv(comparison: Comparison, per_topic: bool) -> str:
    """One rectangle. As in trec_eval, the means are the topic `all`."""
    measures = [measure.name for measure in comparison.measures]
    tested = [(measure, field) for measure in measures if comparison.contrasts for field in Contrast._fields]
    rows: list[list[Any]] = [["run", "topic", "topics", *measures, *map("_".join, tested), "note"]]
    for name, scores in comparison.scores.items():
        note, contrasts = comparison.notes.get(name, ""), comparison.contrasts.get(name)
        if per_topic:
            blanks = [""] * len(tested)
            rows += [[name, topic, 1, *row.values(), *blanks, note] for topic, row in scores.by_topic.items()]
        tests = [getattr(contrasts[measure], field) if contrasts else "" for measure, field in tested]
        rows.append([name, "all", len(scores.topics), *scores.means.values(), *tests, note])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + markup.visible(cell)
