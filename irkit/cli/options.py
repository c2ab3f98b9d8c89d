"""Arguments that several commands share."""

import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from irkit.config.sections import Config

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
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


def utf8(argument: str) -> str:
    """An option's text. In a C locale Python leaves what is not ASCII undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def takes_config(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the arguments CONFIG [KEY=VALUE]..., and passes the loaded `config` on."""

    @click.argument("config", type=FILE)
    @click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
    @functools.wraps(command)
    def with_config(config: Path, overrides: Sequence[str], **options: Any) -> None:
        from irkit.config.loading import load_config

        command(config=load_config(config, overrides), **options)

    return with_config


def takes_experiment(command: Callable[..., None]) -> Callable[..., None]:
    """As `takes_config`, but passes an open `experiment`."""

    @takes_config
    @functools.wraps(command)
    def with_experiment(config: "Config", **options: Any) -> None:
        from irkit.experiments.experiment import Experiment

        with Experiment(config, _author(**click.get_current_context().params)) as experiment:
            if config.cluster:
                experiment.executor  # noqa: B018 (local workers get ready while the command loads the engine)
            command(experiment=experiment, **options)

    return with_experiment


def _author(config: Path, overrides: Sequence[str], **_: Any) -> Path | None:
    """The config's file, if it is what lists the documents."""
    is_overridden = any(re.match(r"collection(\.documents|\.dataset)?\s*=", text, re.I) for text in overrides)
    return None if is_overridden else config


def configured(path: Path | str, arguments: Sequence[str]) -> tuple["Config", list[str]]:
    """The config with the KEY=VALUE arguments applied, and the other arguments, which name files."""
    from irkit.config.loading import load_config

    overrides = [text for text in arguments if re.match(r"\w[^/=]*=", text) and not os.path.exists(text)]
    return load_config(path, overrides), [text for text in arguments if text not in overrides]
