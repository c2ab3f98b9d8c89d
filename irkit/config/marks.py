"""The marks of runs that drew on the judgments that score them, through simulated clicks or true feedback.

A run's name or its tag carries the mark, so that it follows the file into any table, and into any run that
is made from it.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import get_args

from irkit.clicks.settings import LearnerName

SIMULATION_FOLDER = "simulation"

_INDIRECT = "+simulated-clicks"
_JUDGED = "+true-feedback"
_NOTES = {
    _INDIRECT: "learnt from simulated clicks on these same topics: not comparable with the other runs",
    _JUDGED: "drew on true feedback: comparable only on the residual collection",
}


def learnt_run_name(system: str, learner: str) -> str:
    return f"{system}+{learner}-clicks"


def simulated_store(folder: Path, learner: str) -> Path:
    return folder / f"{learner}.weights.db"


def simulated_log(folder: Path, learner: str) -> Path:
    return folder / f"{learner}.clicks.jsonl"


def is_learnt_run(name: str) -> bool:
    return name.endswith((_INDIRECT, *(learnt_run_name("", each) for each in get_args(LearnerName))))


def marked_notes(runs: Mapping[str, object]) -> dict[str, str]:
    """The footnote for each of these named runs, files or not, that needs one."""
    marks = {name: _mark([name], [run] if isinstance(run, Path | str) else []) for name, run in runs.items()}
    return {name: _NOTES[mark] for name, mark in marks.items() if mark}


def derived_tag(name: str, sources: Iterable[Path], *, simulated: bool = False, judged: bool = False) -> str:
    """The tag of a run that is made from these files, and perhaps with simulated clicks or judgments."""
    return name + _mark([_INDIRECT] * simulated + [_JUDGED] * judged, sources)


def _mark(names: list[str], files: Iterable[Path | str]) -> str:
    from irkit.formats.runs import run_name, run_tag  # checking a config needs no NumPy

    names = names + [name for path in map(Path, files) for name in (run_name(path), run_tag(path))]
    if any(map(is_learnt_run, names)):
        return _INDIRECT
    return _JUDGED if any(name.endswith(_JUDGED) for name in names) else ""
