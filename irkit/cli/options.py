"""Arguments that several commands share."""

import functools
import logging
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from irkit.errors import IrkitError
from irkit.storage.permission import force_replacing, protect

if TYPE_CHECKING:
    from irkit.config.invocation import Invocation
    from irkit.config.sections import Config
    from irkit.experiments.experiment import Experiment

T = TypeVar("T")

log = logging.getLogger(__name__)


class InputFile(click.Path):
    """A file that the command reads, and so must never write over."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        protect([value])
        return super().convert(value, param, ctx)


FILE = InputFile(exists=True, dir_okay=False, path_type=Path)
CONFIG = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

table_format = click.option(
    "--format",
    "table_format",
    type=click.Choice(["terminal", "markdown", "latex", "csv", "json"], case_sensitive=False),
    default="terminal",
    show_default=True,
)


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options for tests and tables. `EvaluateSettings.changed` takes what they pass on."""
    tests = click.Choice(["t", "randomisation", "wilcoxon", "tukey", "none"])
    options = [
        click.option(
            "--baseline",
            metavar="NAME",
            multiple=True,
            help="Test against this run, not the first. Repeatable.",
        ),
        click.option("--all-pairs", is_flag=True, help="Test every run against every other."),
        click.option("--test", type=tests, help="The test behind the marks.  [default: t]"),
        click.option("--differences", is_flag=True, help="Also list differences, intervals and p-values."),
        click.option("--decimals", type=click.IntRange(1, 10), help="Decimal places.  [default: 4]"),
        click.option("--caption", type=utf8, metavar="TEXT", help="The table's caption."),
        click.option("--label", help="Its LaTeX label."),
        click.option(
            "--name",
            "names",
            metavar="NAME=TEXT",
            multiple=True,
            callback=_display_names,
            help="What tables call a run, measure or collection. Repeatable.",
        ),
    ]
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _display_names(_context: object, _option: object, given: Sequence[str]) -> dict[str, str]:
    # A measure's name may hold an equals sign of its own, in brackets.
    found = [re.fullmatch(r"((?:\([^)]*\)|[^=])+)=(.+)", utf8(text), re.DOTALL) for text in given]
    if None in found:
        raise click.BadParameter("write it as NAME=TEXT, such as bm25-tuned=BM25.")
    return {pair[1]: pair[2] for pair in found if pair}


def force_option(
    meaning: str = "Replace a file that irkit did not write, unless it is an input.",
    *,
    is_passed: bool = False,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add `--force`, which the output gate obeys. With `is_passed`, the command gets `force` too."""

    def permit(context: click.Context, option: click.Parameter, is_given: bool) -> bool:
        if is_given:
            force_replacing()
        return is_given

    return click.option("--force", is_flag=True, callback=permit, help=meaning, expose_value=is_passed)


def utf8(argument: str) -> str:
    """An option's text. In a C locale Python leaves what is not ASCII undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def _config_arguments(command: Callable[..., None]) -> Callable[..., None]:
    overrides = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
    return click.argument("config", type=CONFIG)(overrides(command))


def takes_config(command: Callable[..., None]) -> Callable[..., None]:
    """Add the arguments CONFIG [KEY=VALUE]..., and pass on the loaded `config`, which has one collection."""

    @functools.wraps(command)
    def with_config(config: Path, overrides: Sequence[str], **options: Any) -> None:
        command(config=_only(loaded(config, overrides)[1]), **options)

    return _config_arguments(with_config)


def takes_experiments(command: Callable[..., None]) -> Callable[..., None]:
    """As `takes_config`, but pass on `experiments`: one for each collection by name, or one under ''."""

    @functools.wraps(command)
    def with_experiments(config: Path, overrides: Sequence[str], **options: Any) -> None:
        command(experiments=experiments_of(config, overrides), **options)

    return _config_arguments(with_experiments)


def takes_experiment(command: Callable[..., None]) -> Callable[..., None]:
    """As `takes_config`, but call the command with an open `experiment` for each collection in turn.

    A command about one query, topic, file or change of the index needs one collection to be chosen.
    """

    @takes_experiments
    @functools.wraps(command)
    def with_experiment(experiments: dict[str, "Experiment"], **options: Any) -> None:
        if any(
            options.get(name) not in (None, False)
            for name in ("query", "topic", "append", "delete", "output")
        ):
            _only(experiments)
        refuse_failures(for_each(experiments, lambda each: command(experiment=each, **options))[1])

    return with_experiment


def for_each(
    experiments: dict[str, "Experiment"], work: Callable[["Experiment"], T], *, searches: bool = True
) -> tuple[dict[str, T], dict[str, str]]:
    """Work on each experiment. Of several, one that fails gives its message and does not stop the others."""
    results, failures = {}, {}
    for name in list(experiments):
        if name:
            log.info("== %s", name)
        try:
            with experiments.pop(name) as experiment:  # taken out, so that its caches are freed
                if searches and experiment.config.cluster:
                    experiment.executor  # noqa: B018 (local workers get ready while the engine is loaded)
                results[name] = work(experiment)
        except (IrkitError, OSError) as error:
            if not name:
                raise
            failures[name] = str(error)
    return results, failures


def refuse_failures(failures: dict[str, str]) -> None:
    if failures:
        raise IrkitError("\n".join(f"The collection {name} failed: {why}" for name, why in failures.items()))


def loaded(path: Path | str, overrides: Sequence[str]) -> tuple["Invocation", dict[str, "Config"]]:
    """Load a config, and protect all that it reads. A record may be replaced by its run's new one."""
    from irkit.config.inputs import inputs_of
    from irkit.config.loading import invocation_of, load_configs

    invocation = invocation_of(path, overrides)
    configs = load_configs(invocation)
    protect([] if invocation.record else [path])
    for config in configs.values():
        protect(inputs_of(config))
    return invocation, configs


def experiments_of(path: Path | str, overrides: Sequence[str]) -> dict[str, "Experiment"]:
    invocation, configs = loaded(path, overrides)

    from irkit.experiments.experiment import Experiment

    return {name: Experiment(config, invocation, name) for name, config in configs.items()}


def split_overrides(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Tell the KEY=VALUE arguments from the others, which are protected as files to read."""
    overrides = [text for text in arguments if re.match(r"\w[^/=]*=", text) and not os.path.exists(text)]
    protect(others := [text for text in arguments if text not in overrides])
    return overrides, others


def configured(path: Path | str, arguments: Sequence[str]) -> tuple["Config", list[str]]:
    """The config with the KEY=VALUE arguments applied, and the other arguments."""
    overrides, others = split_overrides(arguments)
    return _only(loaded(path, overrides)[1]), others


def _only(by_collection: dict[str, T]) -> T:
    from irkit.config.loading import several_collections

    if len(by_collection) > 1:
        raise several_collections(by_collection)
    return next(iter(by_collection.values()))
