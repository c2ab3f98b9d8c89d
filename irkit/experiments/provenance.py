"""Recipes: all that decides some runs. One tells whether they are current, and writes their records."""

import logging
import platform
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import structs

from irkit import __version__
from irkit.clicks.stage import Learnt
from irkit.config.record import FORMAT_VERSION, Command, Record, load_record, plain, record_path
from irkit.config.system import System
from irkit.errors import ConfigError
from irkit.experiments import fingerprints as parts
from irkit.experiments.experiment import Experiment
from irkit.experiments.indexing import source_records
from irkit.experiments.records import feedback_seen, recorded_hashes, write_record
from irkit.pipeline.chain import Chain
from irkit.plugins.files import related_files
from irkit.plugins.functions import user_functions
from irkit.storage.outputs import claim, discard
from irkit.storage.permission import permission

_OPTIONAL_SECTIONS = ("rm3", "feedback", "simulation", "tune")

log = logging.getLogger(__name__)


class Recipe:
    def __init__(
        self,
        experiment: Experiment,
        systems: Mapping[str, System],
        command: Command = "search",
        *,
        variations: Sequence[Chain] = (),
        judgments: Any = None,
        judged_top: int | None = None,
        **sections: Any,
    ) -> None:
        """`variations` are a grid's chains, `judgments` what the runs learn from, and `sections` those of
        the config's optional ones that take part."""
        self._experiment, self._command, self._judged_top = experiment, command, judged_top
        self.chains = {name: system.chain().pinned() for name, system in systems.items()}
        self._every_chain = [*self.chains.values(), *(chain.pinned() for chain in variations)]
        # A grid may change the model, and with it the defaults, so its system is kept as it was written.
        written = systems if variations else {name: system.spelt_out() for name, system in systems.items()}
        config, level = experiment.config, experiment.config.evaluate.relevance_level
        stages = [stage for chain in self._every_chain for stage in chain.walk()]
        self._config = structs.replace(
            config,
            systems=dict(written),
            plugins=config.plugins if any(map(user_functions, stages)) else (),
            evaluate=structs.replace(config.evaluate, baseline=None, runs=()),
            **dict.fromkeys(_OPTIONAL_SECTIONS) | sections,
        )
        self._stores = [(str(each.weights), each.version or 0) for each in stages if isinstance(each, Learnt)]
        self._files = [path for stage in stages if not isinstance(stage, Learnt) for path in stage.inputs()]
        users = [user for stage in stages for user in user_functions(stage)]
        self._files += [Path(file.path) for user in users for file in related_files(user.files)]
        if judgments is not None:
            training = config.tune.training if config.tune and "tune" in sections else None
            named = (training.topics, training.qrels) if training else (config.collection.qrels,)
            self._files += map(Path, filter(None, named))
        self.fingerprints = (
            experiment.fingerprints
            | parts.settings_part([self._every_chain, config.depth, _without_paths(plain(sections))])
            | ({} if judgments is None else {parts.JUDGMENTS: parts.fingerprint([judgments, level])})
            | parts.chain_parts(self._every_chain, experiment.hasher)
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The config, cut down to what makes these runs."""
        return plain(self._config)

    def is_current(self, run: Path) -> bool:
        experiment, record = self._experiment, load_record(record_path(run))
        return (
            record is not None
            and record.fingerprints == self.fingerprints
            and run.name in record.outputs
            and all(experiment.hasher(run.parent / name) == known for name, known in record.outputs.items())
        )

    def check(self, runs: Sequence[Path], others: Iterable[Path] = ()) -> None:
        """Refuse now what would stop these files being written, or make a remade run another one."""
        claim([*runs, *others], recorded_hashes(runs))
        original = self._original(runs)
        changed = parts.differences(original.fingerprints, self.fingerprints) if original else []
        if original and (data := [part for part in changed if not _is_software(part, original)]):
            said = f"{runs[0].name} was made with {parts.described(data, original.fingerprints)}"
            if not (self._experiment.invocation.changes_results or permission().force):
                raise ConfigError(
                    f"{said} than there are now, so it cannot be remade. Restore them, or use --force."
                )
            log.warning("%s, so this is another run.", said)

    def record(self, runs: Sequence[Path], others: Iterable[Path], started: float) -> None:
        """Write a record beside each run, whose making began at `started` by `time.perf_counter`."""
        experiment = self._experiment
        outputs = {
            path.relative_to(experiment.output).as_posix(): experiment.hasher(path)
            for path in [*runs, *others]
        }
        libraries = {
            part.removeprefix(parts.LIBRARY): version
            for part, version in self.fingerprints.items()
            if part.startswith(parts.LIBRARY)
        }
        record = Record(
            FORMAT_VERSION,
            self.settings,
            self.fingerprints,
            outputs,
            {"irkit": __version__, "python": platform.python_version()} | libraries,
            datetime.now(UTC).isoformat(timespec="seconds"),
            round(time.perf_counter() - started, 3),
            self._command,
            source_records(experiment.config),
            feedback_seen(self._every_chain),
            self._judged_top,
            list(dict.fromkeys(self._stores)),
            plain(self.chains),
            [(str(path), experiment.hasher(path)) for path in dict.fromkeys(self._files)],
            experiment.invocation.config_file,
        )
        if (original := self._original(runs)) and not experiment.invocation.changes_results:
            record = structs.replace(record, command=original.command, judged_top=original.judged_top)
        for run in runs:
            self._remove_leftovers(run, record)
            write_record(run, record)
        if original:
            self._compare(original, record, runs[0].name)

    def _remove_leftovers(self, run: Path, record: Record) -> None:
        """Delete the tables that the run's last making left beside it, and this one did not replace."""
        earlier = load_record(record_path(run))
        for name, digest in earlier.outputs.items() if earlier else ():
            is_beside = (
                name.startswith(f"{run.stem}.") and name == Path(name).name and name not in record.outputs
            )
            if is_beside and self._experiment.hasher(run.with_name(name)) == digest:
                discard(run.with_name(name))

    def _original(self, runs: Sequence[Path]) -> Record | None:
        """The record that the command was given as its config, if it is of one of these runs."""
        record = self._experiment.invocation.record
        return record if record and any(run.name in record.outputs for run in runs) else None

    def _compare(self, original: Record, remade: Record, name: str) -> None:
        if original.outputs.get(name) == remade.outputs[name]:
            log.info("%s has the same bytes as the original.", name)
            return
        changed = parts.differences(original.fingerprints, self.fingerprints)
        reason = parts.described(changed, original.fingerprints)
        log.warning(
            "%s differs from the original, %s.",
            name,
            f"which was made with {reason}" if reason else "though nothing that irkit knows of has changed",
        )


def _is_software(part: str, record: Record) -> bool:
    """Whether a difference in this part may well leave the bytes as they were."""
    is_unknown = part == parts.INDEX and record.provenance == 1  # its fingerprint was made another way
    return part == parts.CODE or part.startswith(parts.LIBRARY) or is_unknown


def _without_paths(value: Any) -> Any:
    """What a section reads is among the judgments, wherever it lies."""
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
