import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ppc_cli.cli import guard
from ppc_cli.cli.options import config_options, configs_argument, jobs_option, open_pool

if TYPE_CHECKING:
    from ppc_cli.result import Ending

# A cluster's fits wait on its workers, not on this machine's cores.
_CONFIGS_ON_A_CLUSTER = 64


def _shard(_: Any, __: Any, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)) or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write I/N with I from 1 to N, as in 2/4.")
    return int(found[1]), int(found[2])


@click.command("run")
@configs_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="ppc-results",
    show_default=True,
    help="Where the results go.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "markdown"]),
    default="table",
    help="What standard output carries.",
)
@config_options
@jobs_option
@click.option("--no-plots", is_flag=True, help="Draw no figures.")
@click.option(
    "--figure-format", type=click.Choice(["png", "svg", "pdf"]), default="png", help="Of the files in figures/."
)
@click.option(
    "--dpi", type=click.IntRange(30, 1200), default=180, show_default=True, help="The resolution of PNG figures."
)
@click.option("--prior-only", is_flag=True, help="Run the `prior_checks`, and fit nothing.")
@click.option("--no-cache", is_flag=True, help="Fit again. Builds stay cached.")
@click.option("--exit-zero", is_flag=True, help="Exit with 0 on a misfit.")
@click.option(
    "--gate",
    type=click.Choice(["model", "batch"]),
    default="model",
    help="With `batch`, exit with 1 only on a misfit that survives a correction over all the configs.",
)
@click.option("--shard", metavar="I/N", callback=_shard, help="Run the I-th of N equal parts of the configs.")
@click.option("--scheduler", metavar="ADDRESS", help="Run fits on this Dask scheduler.")
def command(
    configs: tuple[str, ...],
    output: Path,
    form: str,
    data: str | None,
    settings: tuple[str, ...],
    jobs: int | None,
    no_plots: bool,
    figure_format: str,
    dpi: int,
    prior_only: bool,
    no_cache: bool,
    exit_zero: bool,
    gate: str,
    shard: tuple[int, int] | None,
    scheduler: str | None,
) -> None:
    """Fit the models and check them.

    CONFIGS are YAML files, folders of them, or - for standard input.

    \b
    Exit status:
      0  every fit is sound, and no gating check is a misfit
      1  a gating check is a misfit
      2  a config, data file or Stan program is wrong
      3  a fit failed or cannot be trusted
    """
    from ppc_cli import progress
    from ppc_cli.chart import FigureFormat
    from ppc_cli.report.folder import BATCH_FILES, PUBLISHING, OutputFolder
    from ppc_cli.report.render import batch_files, load_figures
    from ppc_cli.run.batch import Batch, Planner
    from ppc_cli.run.cluster import Cluster
    from ppc_cli.run.discovery import discover
    from ppc_cli.run.job import Options

    guard.on_interrupt.append(PUBLISHING.acquire)
    folder = OutputFolder(output)
    # A summary describes one run. Were this one to fail, CI must not find the last one's.
    folder.withdraw()
    entries = discover(configs, shard)
    folder.refuse_unwritable()
    folder.refuse_foreign(BATCH_FILES)
    endings = []
    with open_pool(jobs, None if no_plots else load_figures) as pool:
        cluster = Cluster(scheduler) if scheduler else None
        width = _CONFIGS_ON_A_CLUSTER if cluster else pool.jobs + 1
        batch = Batch(
            planner=Planner(data, settings),
            options=Options(plots=not no_plots, refit=no_cache, prior_only=prior_only),
            output=output,
            workers=pool,
            cluster=cluster,
            width=width,
            size=len(discover(configs)) if shard else len(entries),
            figures=FigureFormat(figure_format, dpi),
        )
        for ending in batch.run(entries):
            _announce(ending, form, is_alone=len(entries) == 1)
            endings.append(ending)
        if cluster:
            cluster.close()
    folder.publish(batch_files(endings))
    _conclude(endings, form)
    if len(endings) > 1 or any(ending.result for ending in endings):
        progress.say(
            f"Report: {output / endings[0].config / 'report.html' if len(endings) == 1 else output / 'index.html'}"
        )
    status = max((ending.status for ending in endings), default=0)
    is_excused = exit_zero or (gate == "batch" and not any(each.survives for each in endings))
    raise SystemExit(0 if is_excused and status == 1 else status)


def _announce(ending: "Ending", form: str, is_alone: bool) -> None:
    from ppc_cli import progress
    from ppc_cli.report import terminal, wording

    owner = "" if is_alone else f"{ending.config}: "
    if ending.result is None:
        guard.complain(owner + ending.error)
        return
    for note in ending.result.notes:
        progress.say(f"Note: {owner}{note}")
    for model in ending.result.models:
        for problem in (*model.health.problems, *map(wording.undefined_gate, model.undefined_gates)):
            guard.complain(f"{owner}{model.name}: {problem}")
        for note in model.notes if form == "csv" else ():
            progress.say(f"Note: {owner}{model.name}: {note}")
    # In a batch, the summary is enough for those that pass.
    if form == "table" and (is_alone or ending.status or progress.level == progress.VERBOSE):
        with progress.paused():
            guard.show(terminal.result_text(ending.result) + ("\n" if is_alone else "\n\n"))


def _conclude(endings: list["Ending"], form: str) -> None:
    from ppc_cli.report import markdown, records, tables, terminal

    if form == "csv":
        guard.show(tables.p_values([ending.result for ending in endings if ending.result]))
    elif form == "json":
        guard.show(records.dumps(records.batch_record(endings)))
    elif form == "markdown":
        guard.show(markdown.summary(endings))
    elif len(endings) != 1:
        guard.show(terminal.summary_text(endings) + "\n")
