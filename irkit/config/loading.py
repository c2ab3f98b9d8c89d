"""Loading a config: defaults, overrides, paths, and the checks that span sections."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from irkit.analysis.settings import resolve_analyzer
from irkit.analysis.stopwords import STOP_LISTS
from irkit.config.grids import PARTS, Grid
from irkit.config.marks import is_learnt_run
from irkit.config.sections import DEFAULT_SYSTEMS, RM3_SUFFIX, TUNED_SUFFIX, Config
from irkit.errors import ConfigError, suggestion
from irkit.evaluation.measures import parse_measures
from irkit.settings.typed import read_settings
from irkit.settings.yaml_tree import Value, override, parse_tree, read_tree

PATH_KEY = re.compile(
    r"(output|index\.path|(collection|tune\.training)\.(documents|topics|qrels)|evaluate\.runs"
    r"|feedback\.(store|regression)|systems\..+\.(rescore|weights)"
    r"|(rm3|systems\..+\.expansion)\.(first_pass|judgments))(\[\])?"
)
# A name becomes a file's name and a column of its run.
SYSTEM_NAME = re.compile(r"(?!\.)[^\s/\\\x00-\x1f\ud800-\udfff]+")
MAX_NAME_BYTES = 150


def load_config(path: Path | str, overrides: Iterable[str] = ()) -> Config:
    """Read a YAML file, or the record beside a run, and apply KEY=VALUE overrides."""
    path = Path(path)
    tree = read_tree(path)
    if _entries(tree).keys() >= {"provenance", "config"}:
        tree = _entries(tree)["config"]
    if isinstance(tree.content, dict) or tree.is_blank:
        tree.content = _entries(tree)
        _fill_defaults(tree, path.stem)
        known = set(_entries(tree.content["systems"]))
        for argument in overrides:
            override(tree, argument)
        _refuse_misspelt_systems(tree.content["systems"], known)
        _fill_defaults(tree, path.stem)
        _flatten_grids(tree)
    config = read_settings(tree, Config, _is_path)
    _check(config, tree)
    return config


def _is_path(key: str, text: str) -> bool:
    return bool(PATH_KEY.fullmatch(key)) or (key == "index.analyzer.stopwords" and text not in STOP_LISTS)


def _entries(value: Value | None) -> dict[str, Value]:
    return value.content if value and isinstance(value.content, dict) else {}


def _fill_defaults(tree: Value, name: str) -> None:
    """Put defaults into the tree, where overrides can change a part of them and paths start from the file."""

    def fill(section: Value, key: str, default: Value) -> Value:
        entries = _entries(section)
        for written in [written for written in entries if written.lower() == key and key not in entries]:
            entries[key] = entries.pop(written)
        return entries.setdefault(key, default)

    def text(content: str) -> Value:
        return Value(content, tree.place, tree.folder)

    systems = msgspec.json.encode(DEFAULT_SYSTEMS).decode()
    fill(tree, "systems", parse_tree(systems, tree.place, tree.folder, numbered=False))
    fill(tree, "output", text(f"runs/{name}"))
    index = fill(tree, "index", text(""))
    if index.is_blank:
        index.content = {}
    fill(index, "path", text(f"indexes/{name}"))


def _flatten_grids(tree: Value) -> None:
    """`neighbours: {weight: [...]}`, which is also what an override makes, is the axis neighbours.weight."""
    grids = _entries(_entries(tree).get("tune")).get("grids")
    for axes in map(_entries, _entries(grids).values()):
        for part in [part for part in axes if part in PARTS and _entries(axes[part])]:
            for key, axis in _entries(axes.pop(part)).items():
                if axes.setdefault(f"{part}.{key}", axis) is not axis:
                    raise axis.error(f"'{part}.{key}' is repeated in its grid. Keep one.")


def _refuse_misspelt_systems(systems: Value, known: set[str]) -> None:
    for name, system in _entries(systems).items():
        if (
            name not in known
            and system.place != systems.place
            and not {"model", "preset"} & {*_entries(system)}
        ):
            advice = f"{suggestion(name, known)} To add one, set its model too."
            raise system.error(f"there is no system '{name}'. {advice}")


def _check(config: Config, tree: Value) -> None:
    with _blaming(tree, "index", "analyzer"):
        resolve_analyzer(config.index.analyzer)
    with _blaming(tree, "evaluate", "measures"):
        parse_measures(config.evaluate.measures)
    for name, system in config.systems.items():
        with _blaming(tree, "systems", name):
            _check_name(name, config)
            system.resolved()
    with _blaming(tree, "rm3"):
        if config.rm3:
            config.rm3.resolved()
    named = [("feedback", config.feedback.system)] if config.feedback else []
    if simulation := config.simulation:
        named += [("simulation", name) for name in (simulation.system, *(simulation.interleave or ()))]
    for section, wanted in named:
        if wanted is not None and wanted not in config.systems:
            with _blaming(tree, section):
                raise ConfigError(f"There is no system '{wanted}'. {suggestion(wanted, config.systems)}")
    if config.tune:
        with _blaming(tree, "tune", "measure"):
            if len(parse_measures([config.tune.measure])) > 1:
                raise ConfigError(f"'{config.tune.measure}' stands for several measures. Choose one.")
        for name, axes in config.tune.grids.items():
            with _blaming(tree, "tune", "grids", name):
                grid = Grid.of(config.system(name), axes)
                first = {key: values[0] for key, values in grid.axes.items()}
                for key, values in grid.axes.items():
                    for value in values:
                        grid.system(first | {key: value})


def _check_name(name: str, config: Config) -> None:
    if not SYSTEM_NAME.fullmatch(name) or len(name.encode()) > MAX_NAME_BYTES:
        raise ConfigError(
            f"A system's name is also a file's: use up to {MAX_NAME_BYTES} bytes, "
            "with no spaces or slashes and no dot at the start."
        )
    for other in config.systems.keys() - {name}:
        suffixes = ("", RM3_SUFFIX, TUNED_SUFFIX, RM3_SUFFIX + TUNED_SUFFIX)
        if name.lower() in [other.lower() + suffix for suffix in suffixes]:
            raise ConfigError(f"Its run would overwrite one that '{other}' writes. Rename it.")
    if is_learnt_run(name):
        raise ConfigError("Such names mark runs that learnt from simulated clicks. Rename it.")


@contextlib.contextmanager
def _blaming(tree: Value, *keys: str) -> Iterator[None]:
    """Add the file, line and key to an error."""
    try:
        yield
    except ConfigError as error:
        for key in keys:
            tree = _entries(tree).get(key, tree)
        # An override is a likelier culprit than the lines that it changes.
        overridden = [value for value in _entries(tree).values() if value.place.startswith("argument")]
        raise (overridden[-1] if overridden else tree).error(f"in '{'.'.join(keys)}': {error}") from None
