import logging
from pathlib import Path

import click

from irkit.cli.options import utf8

log = logging.getLogger(__name__)


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path), metavar="CONFIG|INDEX")
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--term", type=utf8, metavar="WORD", help="Show this word's postings.")
@click.option("--limit", type=click.IntRange(0), default=20, show_default=True, help="How many postings.")
@click.option("--doc", "--document", type=utf8, metavar="ID", help="Show this document and its terms.")
@click.option(
    "--analyze", "--analyse", type=utf8, metavar="TEXT", help="Show the terms that this text becomes."
)
@click.option("--check", is_flag=True, help="Verify every byte of the index.")
def inspect(
    source: Path,
    overrides: tuple[str, ...],
    term: str | None,
    limit: int,
    doc: str | None,
    analyze: str | None,
    check: bool,
) -> None:
    """Look inside an index. With no option, print its statistics.

    \b
    Examples:
      irkit inspect demo.yaml --term running
      irkit inspect indexes/demo --check
    """
    from irkit.config.loading import load_config

    if source.is_dir() and overrides:
        raise click.UsageError("KEY=VALUE arguments change a config, and this is a folder.")
    config = None if source.is_dir() else load_config(source, overrides)

    from irkit.experiments.display import inspection
    from irkit.experiments.experiment import Experiment
    from irkit.index.reader import Index

    index = Index(config.index.path if config else source)
    if config and (reason := Experiment(config).staleness()):
        log.warning("The index is stale: %s.", reason)
    if check:
        index.check()
        click.echo(f"The index at {index.path} is intact.")
    if term is not None:
        click.echo(inspection.postings_text(index, term, limit))
    if doc is not None:
        click.echo(inspection.document_text(index, doc))
    if analyze is not None:
        click.echo(inspection.analysis_text(index, analyze))
    if not check and term is doc is analyze is None:
        click.echo(inspection.statistics_text(index))
