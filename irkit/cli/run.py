from typing import TYPE_CHECKING, Any

import click

from irkit.cli.options import table_format, table_options, takes_experiment

if TYPE_CHECKING:
    from irkit.experiments.experiment import Experiment


@click.command()
@click.option("--force", is_flag=True, help="Also redo what is up to date.")
@table_options
@table_format
@takes_experiment
def run(experiment: "Experiment", force: bool, table_format: str, **flags: Any) -> None:
    """Do all that a config asks for, skipping what is up to date.

    Indexes and searches; expands, tunes and simulates if the config has the sections rm3, tune and
    simulation; then prints one table and writes OUTPUT/report.html.

    \b
    Example:
      irkit run demo.yaml systems.ql.mu=500
    """
    from msgspec import structs

    from irkit.evaluation.tables import render
    from irkit.experiments.workflow import run_experiment

    config = experiment.config
    experiment.config = structs.replace(config, evaluate=config.evaluate.changed(**flags))
    summaries, evaluated = run_experiment(experiment, reuse=not force)
    for summary in summaries:
        click.echo(summary.rstrip() + "\n", err=table_format != "terminal")
    if evaluated:
        click.echo(render(evaluated.comparison, table_format), nl=False)
