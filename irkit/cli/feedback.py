import json
import logging
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irkit.cli.options import FILE, NEW_FILE, configured, force_option, takes_config

if TYPE_CHECKING:
    from irkit.config.sections import Config

ALARM_EXIT = 3
_VERSION = click.IntRange(0, 10**18)
_FORMAT = click.option(
    "--format", "form", type=click.Choice(["terminal", "json"]), default="terminal", show_default=True
)


def _takes_more(metavar: str) -> Callable[[Callable[..., None]], Any]:
    """Adds CONFIG, then arguments of the command's own mixed with KEY=VALUE overrides."""
    own = click.argument("arguments", nargs=-1, metavar=f"{metavar} [KEY=VALUE]...")
    return lambda command: click.argument("path", type=FILE, metavar="CONFIG")(own(command))


def _versions(arguments: list[str], most: int) -> list[int | None]:
    """The version numbers given, then None for each that was not."""
    if len(arguments) > most or not all(text.isdecimal() and len(text) < 19 for text in arguments):
        raise click.UsageError(
            f"Expected at most {most} version number{'s' * (most > 1)}, not {' '.join(arguments)}."
        )
    return [*map(int, arguments), *[None] * (most - len(arguments))]


@click.group()
def feedback() -> None:
    """Learn a better ranking from real click logs, and manage its versions.

    The weights live in the file feedback.store. A system with `weights: STORE` uses the live version.

    \b
    Example:
      irkit feedback learn site.yaml clicks.jsonl
    """


@feedback.command()
@click.option("--force", is_flag=True, help="Make the new version live even if it would be held back.")
@_takes_more("LOG...")
def learn(path: Path, arguments: tuple[str, ...], force: bool) -> None:
    """Add the new pages of click logs, as a new version.

    Pages that were learnt before are skipped. A version that is worse on held-out pages, or raises the
    regression alarm, is held back, and the exit status is 3.

    \b
    Example:
      irkit feedback learn site.yaml logs/*.jsonl.gz
    """
    config, logs = configured(path, arguments)
    if not logs:
        raise click.UsageError("Name at least one click log.")

    from irkit.clicks import operation
    from irkit.experiments import learning, learning_reports
    from irkit.experiments.experiment import Experiment

    store, settings = learning.store_path(config), learning.settings_of(config)
    with Experiment(config) as experiment:
        learning.build_missing_index(experiment)
        base = learning.static_base(experiment) if settings.check or settings.regression else None
        update = operation.learn(experiment.index, store, logs, settings, base=base, force=force)
    click.echo(learning_reports.update_report(update, store))
    if update.held:
        overrides = [text for text in arguments if text not in logs]  # they may name another store
        logging.getLogger(__name__).warning(
            "Its pages are kept, and the next version is learnt from it.\n"
            "If its results are right, run: irkit feedback accept %s\n"
            "If its logs are bad, run: irkit feedback rollback %s",
            *(shlex.join([str(path), str(number), *overrides]) for number in (update.held, update.live)),
        )
    if update.held or update.alarms:
        raise SystemExit(ALARM_EXIT)


@feedback.command()
@click.option("--version", type=_VERSION, help="Default: a held-back version, or else the live one.")
@click.option("--against", type=_VERSION, help="Default: the live version, or else the one before it.")
@_FORMAT
@_takes_more("[LOG]...")
def evaluate(
    path: Path, arguments: tuple[str, ...], version: int | None, against: int | None, form: str
) -> None:
    """Estimate whether a version is better than the live one.

    Only pages that neither version has learnt count. With no log, this prints the check that learn made.

    \b
    Examples:
      irkit feedback evaluate site.yaml today.jsonl
      irkit feedback evaluate site.yaml today.jsonl --against 0
    """
    config, logs = configured(path, arguments)

    from msgspec import structs

    from irkit.clicks.check.versions import Checker
    from irkit.experiments import learning
    from irkit.experiments.experiment import Experiment

    with Experiment(config) as experiment:
        checker = Checker(experiment.index, learning.static_base(experiment), learning.settings_of(config))
        version, against, check = checker.evaluate(learning.store_path(config), logs, version, against)
    if form == "json":
        click.echo(json.dumps({"version": version, "against": against, **structs.asdict(check)}, indent=2))
    else:
        name = "A trial version" if version is None else f"Version {version}"
        click.echo(f"{name} against version {against}, {check}.")


@feedback.command()
@click.option("--query", "queries", multiple=True, metavar="TEXT", help="A query, in all its wordings.")
@click.option("--doc", "docs", multiple=True, metavar="ID", help="A document.")
@click.option("--day", "days", multiple=True, metavar="DATE", help="A day in UTC, such as 2026-03-01.")
@click.option("--before", metavar="DATE", help="All days before this one.")
@takes_config
def forget(
    config: "Config",
    queries: tuple[str, ...],
    docs: tuple[str, ...],
    days: tuple[str, ...],
    before: str | None,
) -> None:
    """Take evidence out of every version, and out of the file. This cannot be undone.

    Learning the same logs again does not bring it back.

    \b
    Example:
      irkit feedback forget site.yaml --query "jane doe"
    """
    from irkit.clicks import erasure
    from irkit.experiments import learning
    from irkit.experiments.experiment import Experiment

    unwanted, store = erasure.request(queries, docs, days, before), learning.store_path(config)
    with Experiment(config) as experiment:
        learning.build_missing_index(experiment)
        changed = erasure.forget(experiment.index, store, unwanted, learning.settings_of(config))
    if changed:
        click.echo(f"Taken out of these versions of {store}: {', '.join(map(str, changed))}.")
    else:
        click.echo(f"No version of {store} holds that.")


@feedback.command()
@_FORMAT
@takes_config
def status(config: "Config", form: str) -> None:
    """List the versions, weekly health figures and click rates by rank.

    \b
    Example:
      irkit feedback status site.yaml
    """
    from irkit.experiments import learning, learning_reports

    figures = learning_reports.status(learning.store_path(config))
    click.echo(json.dumps(figures, indent=2) if form == "json" else learning_reports.status_report(figures))


@feedback.command()
@click.option(
    "--top", type=click.IntRange(1), default=10, show_default=True, help="Rises, and falls, to list."
)
@_takes_more("[OLD [NEW]]")
def compare(path: Path, arguments: tuple[str, ...], top: int) -> None:
    """Show what changed between two versions.

    NEW is the live version by default, and OLD the one before it.

    \b
    Example:
      irkit feedback compare site.yaml 3 5
    """
    config, rest = configured(path, arguments)
    old, new = _versions(rest, 2)

    from irkit.experiments.experiment import Experiment
    from irkit.experiments.learning_reports import comparison_report

    with Experiment(config) as experiment:
        click.echo(comparison_report(experiment, old, new, top))


@feedback.command()
@_takes_more("[VERSION]")
def rollback(path: Path, arguments: tuple[str, ...]) -> None:
    """Make another version live: by default the one before.

    Nothing is deleted, so this also goes forward. Later logs are learnt on top of that version, so a
    held-back one is given up.

    \b
    Example:
      irkit feedback rollback site.yaml 3
    """
    config, rest = configured(path, arguments)
    (number,) = _versions(rest, 1)

    from irkit.clicks.operation import roll_back
    from irkit.experiments.learning import store_path

    click.echo(f"Version {roll_back(store_path(config), number)} is live.")


@feedback.command()
@_takes_more("[VERSION]")
def accept(path: Path, arguments: tuple[str, ...]) -> None:
    """Make a version live, and record its results for the regression alarm.

    By default the version that is held back, or else the live one.

    \b
    Example:
      irkit feedback accept site.yaml
    """
    config, rest = configured(path, arguments)
    (number,) = _versions(rest, 1)

    from irkit.experiments import learning
    from irkit.experiments.experiment import Experiment

    with Experiment(config) as experiment:
        click.echo(f"Version {learning.accept(experiment, number)} is live.")


@feedback.command()
@takes_config
def reset(config: "Config") -> None:
    """Go back to the static ranking. A rollback undoes this.

    Also makes an empty store, so that `weights: STORE` works before the first log.

    \b
    Example:
      irkit feedback reset site.yaml
    """
    from irkit.clicks import operation
    from irkit.experiments.learning import store_path

    click.echo(f"Version {operation.reset(store_path(config)).number}, the static ranking, is live.")


@feedback.command()
@_takes_more("FILE")
def seed(path: Path, arguments: tuple[str, ...]) -> None:
    """Give chosen results a head start, which fades over two weeks of logs.

    FILE is a table with the columns query, doc and weight (0.3 to 3; 1 changes nothing).

    \b
    Example:
      irkit feedback seed site.yaml seeds.csv
    """
    config, rest = configured(path, arguments)
    if len(rest) != 1:
        raise click.UsageError("Name one file of seed weights.")

    from irkit.clicks import operation
    from irkit.experiments import learning, learning_reports
    from irkit.experiments.experiment import Experiment

    store = learning.store_path(config)
    with Experiment(config) as experiment:
        learning.build_missing_index(experiment)
        update = operation.seed(experiment.index, store, rest[0], learning.settings_of(config))
    click.echo(learning_reports.update_report(update, store))


@feedback.command()
@click.option(
    "--keep", type=click.IntRange(0), required=True, help="How many of the latest versions to keep."
)
@takes_config
def prune(config: "Config", keep: int) -> None:
    """Delete the weights and evidence of old versions. The live version and a held-back one stay.

    \b
    Example:
      irkit feedback prune site.yaml --keep 14
    """
    from irkit.clicks.store import WeightStore
    from irkit.experiments.learning import store_path

    with WeightStore(store_path(config), write=True) as store:
        count = store.prune(keep)
    click.echo(f"Versions pruned: {count}.")


@feedback.command("import")
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("-o", "--output", type=NEW_FILE, required=True, help="The click log to write.")
@click.option("--documents", type=NEW_FILE, help="Also write a TREC Session log's snippets, as JSON Lines.")
def import_logs(files: tuple[Path, ...], output: Path, documents: Path | None) -> None:
    """Convert UBI, CSV or TREC Session logs into a click log, or join click logs.

    \b
    Examples:
      irkit feedback import ubi_queries.jsonl ubi_events.jsonl -o clicks.jsonl
      irkit feedback import impressions.csv -o clicks.jsonl
    """
    from irkit.formats.clicks.convert import convert_logs

    count, problems = convert_logs(files, output, documents)
    for example in problems.examples:
        logging.getLogger(__name__).warning("%s. Skipped.", example)
    left_out = "".join(f"\nLeft out: {number:,} {kind}" for kind, number in problems.counts.items())
    click.echo(f"Wrote {count:,} pages to {output}{left_out}")


@feedback.command("export-qrels")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder. Default: OUTPUT/clicks.",
)
@force_option()
@takes_config
def export_qrels(config: "Config", output: Path | None) -> None:
    """Write the logged queries as topics, and their clicks as qrels graded 0 to 3.

    Compare static systems with them. One that has learnt the same clicks is marked as circular. Queries that
    fewer than three sessions asked are left out.

    \b
    Example:
      irkit feedback export-qrels site.yaml -o judged
    """
    from irkit.experiments.learning import export_judgments, store_path

    folder = output or Path(config.output, "clicks")
    topics, judgments = export_judgments(store_path(config), folder)
    click.echo(
        f"Wrote {topics:,} topics to {folder / 'topics.tsv'}, and "
        f"{judgments:,} judgments to {folder / 'qrels.txt'}"
    )
