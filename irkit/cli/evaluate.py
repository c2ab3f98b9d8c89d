import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irkit.cli.options import FILE, NEW_FILE, configured, table_format, table_options

if TYPE_CHECKING:
    from irkit.experiments.experiment import Experiment

log = logging.getLogger(__name__)


@click.command()
@click.argument(
    "arguments", nargs=-1, required=True, type=click.Path(), metavar="[CONFIG] [RUN]... [KEY=VALUE]..."
)
@click.option("--qrels", type=FILE, help="Judgments; with these, no config is needed.")
@click.option("-m", "--measure", "measures", multiple=True, help="Such as map, P_10 or nDCG@10. Repeatable.")
@click.option(
    "-l", "--relevance-level", type=click.IntRange(1), help="The lowest relevant grade.  [default: 1]"
)
@click.option("-M", "--depth", type=click.IntRange(1), help="Score only so many results of each topic.")
@click.option("-J", "--judged-only", is_flag=True, help="Remove unjudged documents from the rankings.")
@click.option("-q", "--per-topic", is_flag=True, help="Give every topic's values too.")
@click.option("--residual", type=FILE, help="Leave out the documents that these judgments list.")
@table_options
@table_format
@click.option("--report", type=NEW_FILE, help="Also write this self-contained HTML page.")
@click.option("--expected", type=FILE, help="Fail if a figure has left this table.")
@click.option("--tolerance", default=0.0005, show_default=True, help="How far it may move.")
@click.option("--write-expected", type=NEW_FILE, help="Save the figures as such a table.")
def evaluate(
    arguments: tuple[str, ...],
    qrels: Path | None,
    depth: int | None,
    per_topic: bool,
    residual: Path | None,
    table_format: str,
    report: Path | None,
    expected: Path | None,
    tolerance: float,
    write_expected: Path | None,
    **changes: Any,
) -> None:
    """Measure and compare the runs in a config's output folder, or any run files.

    \b
    Examples:
      irkit evaluate demo.yaml --baseline bm25 --format latex
      irkit evaluate --qrels qrels.txt a.run b.run -m map -m nDCG@10
    """
    if report and report.suffix.lower() not in (".html", ".htm"):  # as in `--report runs/*.run`
        raise click.UsageError(f"--report takes the page to write, such as report.html, not {report}.")
    experiment, files = _open(arguments, qrels)

    from msgspec import structs

    from irkit.config.sections import EvaluateSettings
    from irkit.evaluation import regression
    from irkit.evaluation.evaluator import qrels_for
    from irkit.evaluation.measures import parse_measures
    from irkit.evaluation.tables import render
    from irkit.experiments.comparing import compare
    from irkit.experiments.display.report_page import write_page
    from irkit.formats.runs import name_runs

    runs = name_runs(files)
    settings = experiment.config.evaluate if experiment else EvaluateSettings()
    settings = settings.changed(**changes)
    by_path = {str(path): name for name, path in runs.items()}
    baseline = tuple(by_path.get(given, given) for given in settings.baselines)
    asked = {measure._replace(name="") for measure in parse_measures(settings.measures)}
    gated = parse_measures(regression.expected_measures(expected)) if expected else []
    measures = (*settings.measures, *(each.name for each in gated if each._replace(name="") not in asked))
    evaluated = compare(
        runs,
        experiment.qrels if experiment else qrels_for(measures, Path(str(qrels))),
        structs.replace(settings, measures=measures, baseline=baseline),
        topics=experiment.topics if experiment and experiment.collection.has_topics else None,
        depth=depth,
        seen_files=[residual] if residual else [],
    )
    means = evaluated.comparison.means
    if report:
        write_page(report, evaluated, experiment)
    click.echo(render(evaluated.comparison, table_format, per_topic=per_topic), nl=False)
    if expected:
        checked = regression.check_expected(expected, means, tolerance)
        log.info("All %d figures are within %g of %s.", checked, tolerance, expected)
    if write_expected:
        regression.write_expected(write_expected, means)


def _open(arguments: tuple[str, ...], qrels: Path | None) -> tuple["Experiment | None", list[Path | str]]:
    """The experiment, if the arguments start with a config, and the run files."""
    first, *rest = arguments
    is_config = first.lower().endswith((".yaml", ".yml"))
    if qrels and not is_config:
        return None, list(arguments)
    if first.lower().endswith((".run", ".gz", ".txt", ".res", ".trec")):
        raise click.UsageError(f"To evaluate {first}, give --qrels FILE, or a config before it.")
    config, files = configured(first, [*rest, *([f"collection.qrels={qrels.absolute()}"] if qrels else [])])

    from irkit.experiments.comparing import output_runs
    from irkit.experiments.experiment import Experiment

    experiment = Experiment(config)
    runs: list[Path | str] = [
        *output_runs(experiment),
        *config.evaluate.runs,
        *map(Path.absolute, map(Path, files)),
    ]
    if not runs:
        raise click.ClickException(f"There are no runs in {config.output}. Make some with irkit run {first}.")
    return experiment, runs
