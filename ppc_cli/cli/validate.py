from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ppc_cli.cli import guard
from ppc_cli.cli.options import config_options, configs_argument

if TYPE_CHECKING:
    from ppc_cli.plan.suite import Outcome
    from ppc_cli.run.job import Job


@click.command("validate")
@configs_argument
@config_options
def command(configs: tuple[str, ...], data: str | None, settings: tuple[str, ...]) -> None:
    """Check configs without a build or a fit.

    Shows where each input comes from, and each outcome's distribution. A `python:` file is parsed, but never run.
    """
    from ppc_cli import progress
    from ppc_cli.errors import PpcError
    from ppc_cli.run.batch import Planner
    from ppc_cli.run.discovery import discover

    planner, status = Planner(data, settings), 0
    for entry in discover(configs):
        try:
            guard.show(progress.printable("\n".join(_describe(planner.job(entry)))) + "\n")
        except PpcError as error:
            guard.complain(str(error))
            status = max(status, error.status)
    raise SystemExit(status)


def _structure(outcome: "Outcome") -> Iterator[str]:
    from ppc_cli.errors import counted, listing

    if not (law := outcome.law):
        return
    if (seen := law.observations) and outcome.refeed:
        lagged = ", each replicated given the observed past" if seen.is_lagged else ""
        yield f"{counted(len(seen.values), 'observation')}{lagged}; replicates are drawn from the likelihood"
    if law.predictors:
        yield f"Predictors: {listing(law.predictors, 12)}"
    effects = (
        f"{each.variable} by {each.group or 'row'}{f' ({each.population})' if each.population else ''}"
        for each in law.effects
    )
    if law.effects:
        yield f"Effects: {listing(effects, 12)}"


def _describe(job: "Job") -> Iterator[str]:
    from ppc_cli.errors import listing
    from ppc_cli.report.terminal import table_lines
    from ppc_cli.report.views import Cell, TextTable

    for model in job.models:
        rows = [[Cell(name), *map(Cell, facts)] for name, facts in model.inputs.items()]
        yield from table_lines(TextTable(f"{job.name}: {model.name}", ["input", "value", "from"], "<<<", rows))
        for name, each in model.suite.outcomes.items():
            yield f"  Outcome: {name}{f' ~ {each.law.words}' if each.law else ''}, against {each.replicate.text}"
            yield from (f"    {line}" for line in _structure(each))
        yield from (f"  Prior: {each}" for each in model.priors)
        if model.refusal:
            yield f"  The likelihood was not read. {model.refusal}"
        for name, inspection in model.suite.inspections.items():
            kind = "each draw's residuals" if model.suite.outcomes[name].residuals else "the replicates alone"
            yield f"  Default checks of {name}, from {kind}"
            for label, columns in (
                ("Against", (*inspection.predictors, *inspection.groups)),
                ("Leads from", inspection.unused),
            ):
                if columns:
                    yield f"    {label}: {listing((each.label for each in columns), 30)}"
        if listed := [check.name for check in model.suite.checks if not check.default_for]:
            yield f"  Checks: {listing(listed, 30)}"
        if model.studies and (holdout := model.studies.holdout):
            yield f"  Held out: {holdout.words}"
            yield from (f"    Without {name}, as {reason}" for name, reason in holdout.left_out.items())
        if model.studies and model.studies.prior_checks:
            yield f"  Prior checks: {listing((each.check.name for each in model.studies.prior_checks), 30)}"
        yield from (f"  Note: {note}" for note in model.notes)
    yield from (f"  Note: {note}" for note in job.notes)
    yield f"{job.name} is valid."
