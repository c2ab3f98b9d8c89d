"""One HTML file that needs nothing else: the tables, charts, and any topic's results side by side."""

import base64
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from irkit.errors import ConfigError
from irkit.evaluation.comparison import Comparison
from irkit.evaluation.evaluator import Evaluator, RunSource, load_run
from irkit.evaluation.judgments import by_topic, match_topics
from irkit.evaluation.overview import Overview
from irkit.evaluation.table_contents import contrasts_table, key_of, means_table
from irkit.formats.qrels import Qrels
from irkit.formats.runs import Run
from irkit.storage.outputs import opening_with, output_file

# To bound the page's size, long experiments show fewer results a topic, and then a sample of topics.
_IS_REPORT = opening_with(
    b"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
MAX_RESULTS = 200_000
MAX_TEXT = 5_000_000  # characters, of all documents together
_DEPTHS = (3, 20)
_SNIPPETS = (40, 280)
_QUERY_CHARACTERS = 600
_CHARTED_MEASURES = 8
_IMAGE_TYPES = {".svg": "image/svg+xml", ".png": "image/png"}

Describe = Callable[[list[str]], Mapping[str, str]]


def write_report(
    path: Path | str,
    comparison: Comparison,
    runs: Mapping[str, RunSource],
    qrels: Qrels,
    *,
    title: str = "Evaluation",
    queries: Mapping[str, str] | None = None,
    describe: Describe | None = None,
    figures: Mapping[str, Path] | None = None,
) -> None:
    """`runs` and `qrels` are those of the comparison. `describe` is called once, for the text of the
    documents that are shown, and `figures` are image files by caption."""
    _write(
        path,
        "report.html",
        title=title,
        comparison=comparison,
        tables=[means_table(comparison), *([contrasts_table(comparison)] if comparison.baselines else [])],
        figures={caption: _embedded(Path(file)) for caption, file in (figures or {}).items()},
        data=_page_data(comparison, runs, qrels, queries or {}, describe),
    )


def write_overview(path: Path | str, overview: Overview, *, title: str = "Evaluation") -> None:
    """The table over several collections, with links to each one's `NAME/report.html` beside it."""
    _write(path, "overview.html", title=title, overview=overview, means=overview.means_table())


def _write(path: Path | str, template: str, **values: Any) -> None:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("irkit.evaluation", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = pages.get_template(template).render(values)
    with output_file(Path(path), "report", _IS_REPORT) as file:
        file.write(page.encode(errors="replace"))


def _page_data(
    comparison: Comparison,
    runs: Mapping[str, RunSource],
    qrels: Qrels,
    queries: Mapping[str, str],
    describe: Describe | None,
) -> dict[str, Any]:
    names, judged, evaluator = list(comparison.scores), comparison.topics, comparison.evaluator
    depth = int(np.clip(MAX_RESULTS // (len(judged) * len(names)), *_DEPTHS))
    depth = min(depth, evaluator.depth or depth)
    shown = np.sort(np.random.default_rng(0).permutation(len(judged))[: MAX_RESULTS // (depth * len(names))])
    topics = [judged[at] for at in shown]
    measures = [each.name for each in sorted(comparison.measures, key=lambda each: each.is_count)]
    measures = measures[:_CHARTED_MEASURES]
    curves = Evaluator(
        qrels,
        ["iprec_at_recall"],
        topics=judged,
        relevance_level=evaluator.relevance_level,
        depth=evaluator.depth,
    )
    docs: dict[str, int] = {}
    entries: list[dict[str, Any]] = []
    for name in names:
        run = load_run(runs[name])  # one at a time, since runs can be large
        entries.append(
            {
                "name": name,
                "mark": key_of(comparison).label(name).mark,
                "curve": list(curves.score(run, name).means.values()),
                "values": [
                    comparison.scores[name].values[each][shown].round(8).tolist() for each in measures
                ],
                "results": _top_results(run, topics, depth, docs),
            }
        )
    grades, texts = by_topic(qrels, topics), by_topic(queries, topics)
    described = describe(list(docs)) if describe else {}
    snippet = int(np.clip(MAX_TEXT // max(len(docs), 1), *_SNIPPETS))
    return {
        "runs": entries,
        "baseline": names.index(comparison.baseline) if comparison.baseline in names else 0,
        "measures": measures,
        "level": evaluator.relevance_level,
        "depth": depth,
        "docs": list(docs),
        "texts": [_shortened(described.get(doc, ""), snippet) for doc in docs],
        "topics": [
            {
                "id": topic,
                "text": _shortened(texts.get(topic, ""), _QUERY_CHARACTERS),
                "relevant": sum(int(grade >= evaluator.relevance_level) for grade in grades[topic].values()),
                "grades": _shown_grades(grades[topic], docs, [entry["results"][at] for entry in entries]),
            }
            for at, topic in enumerate(topics)
        ],
    }


def _top_results(run: Run, topics: list[str], depth: int, docs: dict[str, int]) -> list[list[int]]:
    """Each topic's best documents, as their numbers in `docs`, which grows."""
    top = run.head(depth)
    return [
        [docs.setdefault(doc, len(docs)) for doc, _ in top.ranking(number)] if number >= 0 else []
        for number in match_topics(topics, run.topics).tolist()
    ]


def _shown_grades(grades: Mapping[str, int], docs: dict[str, int], results: list[Any]) -> dict[int, int]:
    shown = set().union(*results)
    return {docs[doc]: int(grade) for doc, grade in grades.items() if docs.get(doc) in shown}


def _shortened(text: str, size: int) -> str:
    text = " ".join(text.split(maxsplit=size)[:size])
    # A long last word may be a sentence of Chinese, and is kept.
    return text if len(text) <= size else re.sub(r" \S{0,15}$", "", text[:size]) + "…"


def _embedded(image: Path) -> str:
    """As an image's source, an SVG file cannot run scripts or restyle the page."""
    if (kind := _IMAGE_TYPES.get(image.suffix.lower())) is None:
        raise ConfigError(f"The report cannot show {image}. Give an .svg or .png file.")
    return f"data:{kind};base64,{base64.b64encode(image.read_bytes()).decode()}"
