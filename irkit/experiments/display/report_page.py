"""What an experiment gives its HTML report: the text of topics and documents, and its plots."""

import logging
from collections.abc import Iterable
from pathlib import Path

from irkit.config.marks import SIMULATION_FOLDER, is_learnt_run
from irkit.config.sections import TUNED_SUFFIX
from irkit.errors import IrkitError
from irkit.evaluation.overview import Overview
from irkit.experiments.comparing import Evaluated
from irkit.experiments.experiment import Experiment

log = logging.getLogger(__name__)


def write_page(path: Path, evaluated: Evaluated, experiment: Experiment | None) -> None:
    """The HTML report. An experiment adds the text of topics and documents, and its plots."""
    from irkit.evaluation.report import write_report

    if experiment is None:
        write_report(path, *evaluated)
    else:
        write_report(
            path,
            *evaluated,
            title=experiment.output.name,
            queries=experiment.topics if experiment.collection.has_topics else None,
            describe=lambda ids: _document_texts(experiment, ids),
            figures=_figures(experiment.output, evaluated.runs),
        )
    log.info("Wrote %s", path)


def write_overview_page(path: Path, overview: Overview) -> None:
    """The page of the table over several collections, which links to their own reports."""
    from irkit.evaluation.report import write_overview

    write_overview(path, overview, title=overview.style.caption or "Results on several collections")
    log.info("Wrote %s", path)


def _document_texts(experiment: Experiment, ids: list[str]) -> dict[str, str]:
    from irkit.experiments.display.readable import title_and_rest

    try:
        index = experiment.index
    except IrkitError as error:
        log.warning("The report shows no document text. %s", error)
        return {}
    numbers = index.find_documents(ids).tolist()
    return {
        doc: " — ".join(filter(None, title_and_rest(index.document(at))))[:2000]
        for doc, at in zip(ids, numbers, strict=True)
        if at >= 0
    }


def _figures(output: Path, names: Iterable[str]) -> dict[str, Path]:
    figures = {}
    for name in names:
        if is_learnt_run(name):
            figures["Learning from simulated clicks"] = output / SIMULATION_FOLDER / "learning-curves.png"
        elif (tuned := name.removesuffix(TUNED_SUFFIX)) != name:
            figures[f"How {tuned} depends on its parameters"] = output / f"tuning/{tuned}.png"
    return {caption: path for caption, path in figures.items() if path.exists()}
