"""The evaluation stage: which runs an experiment compares, and on which judgments."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from irkit.config.marks import marked_notes
from irkit.config.sections import RM3_SUFFIX, TUNED_SUFFIX, EvaluateSettings
from irkit.evaluation.comparison import Comparison, evaluate
from irkit.evaluation.evaluator import RunSource, load_run
from irkit.evaluation.residual import residual_run, seen_documents, unseen_qrels
from irkit.experiments.experiment import Experiment
from irkit.experiments.provenance import Record, read_record, settings_of
from irkit.formats.qrels import Qrels

RESIDUAL_NOTE = "given true feedback; all runs are scored without the documents that it was given"

log = logging.getLogger(__name__)


class Evaluated(NamedTuple):
    comparison: Comparison
    runs: Mapping[str, RunSource]
    qrels: Qrels


def output_runs(experiment: Experiment) -> list[Path]:
    """Every run in the output folder, in the order of the config's systems."""
    config = experiment.config
    order = [
        name + feedback + tuned
        for name in config.systems
        for feedback in ("", RM3_SUFFIX)
        for tuned in ("", TUNED_SUFFIX)
    ]
    found = {path.stem: path for path in sorted(experiment.output.glob("*.run"))}
    if found and (missing := [name for name in config.requested_systems if name not in found]):
        log.warning("Not run yet, and left out: %s.", ", ".join(missing))
    records = {name: record for name, path in found.items() if (record := read_record(path))}
    for name, system in (config.systems | config.expanded_systems).items():
        if name in records and records[name].config["systems"] != settings_of({name: system}):
            log.warning("%s was made with other settings than the config now has.", found[name])
    _warn_of_unlike_runs(records)
    return list(({name: found[name] for name in order if name in found} | found).values())


def _warn_of_unlike_runs(records: Mapping[str, Record]) -> None:
    """A run left over from before a change would pass for a fair comparison."""
    groups: dict[tuple[object, ...], list[str]] = {}
    for name, record in records.items():
        basis = (record.fingerprints.get("index"), record.fingerprints.get("topics"), record.config["depth"])
        groups.setdefault(basis, []).append(name)
    if len(groups) > 1:
        listed = " against ".join(", ".join(names) for names in groups.values())
        log.warning("These runs differ in their index, topics or depth: %s. Redo any that are old.", listed)


def compare(
    files: Mapping[str, Path],
    qrels: Qrels,
    settings: EvaluateSettings,
    *,
    topics: Iterable[str] | None = None,
    depth: int | None = None,
    seen_files: Sequence[Path | str] = (),
) -> Evaluated:
    """Documents that any run was told about, or that `seen_files` list, count for none of the runs."""
    notes = marked_notes(files)
    told = {name: _judgments_given(read_record(path)) for name, path in files.items()}
    notes |= {name: RESIDUAL_NOTE for name, given in told.items() if given}
    runs: Mapping[str, RunSource] = files
    if seen := seen_documents({*seen_files, *(path for given in told.values() for path in given)}):
        runs = {name: residual_run(load_run(path), seen) for name, path in files.items()}
        qrels = unseen_qrels(qrels, seen)
    comparison = evaluate(
        runs, qrels, settings.measures, topics=topics, depth=depth, notes=notes, **settings.options()
    )
    return Evaluated(comparison, runs, qrels)


def _judgments_given(record: Record | None) -> list[str]:
    if record is None:
        return []
    stages = [each for system in record.config["systems"].values() for each in system.get("pipeline", [])]
    return [each["expand"]["judgments"] for each in stages if "judgments" in each.get("expand", {})]
