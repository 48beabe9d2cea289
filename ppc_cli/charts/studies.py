"""Figures of prior checks and of sensitivity."""

from collections.abc import Sequence

import numpy as np

from ppc_cli import formatting
from ppc_cli.chart import Chart, Dots, Histogram, Mark, Panel, Role, Rule
from ppc_cli.charts.axes import bin_edges, bulk, outside_note, padded, share_outside
from ppc_cli.expr import Array
from ppc_cli.result import SENSITIVE, PriorRow, Sensitivity

_MOST_ESTIMATES = 25


def prior_chart(row: PriorRow) -> Chart:
    """Each side has its own scale, since a prior may be a million times as wide."""
    sides: list[tuple[str, Role, Array]] = [("Prior", 1, row.prior)]
    if row.posterior is not None:
        sides.append(("Posterior", 0, row.posterior))
    panels, hidden = zip(*(_side(row, *each) for each in sides))
    within, wanted = formatting.share(row.share), formatting.share(row.wanted)
    return Chart(
        name=f"prior-{row.name}",
        title=f"Prior check: {row.name}",
        subtitle=f"{within} within {row.range}, where {wanted} should be: {row.verdict}",
        xlabel=row.label,
        ylabel="Share of replicates",
        panels=panels,
        note=outside_note(max(hidden)),
        is_finding=row.verdict == "misfit",
    )


def _side(row: PriorRow, title: str, role: Role, values: Array) -> tuple[Panel, float]:
    ends = [each for each in row.within if np.isfinite(each)]
    limits = padded(*bulk(values, fence=1), row.observed, *ends)
    edges = bin_edges(values, *bulk(values, fence=1))
    heights = np.histogram(values[np.isfinite(values)], edges)[0] / len(values)
    marks: list[Mark] = [Histogram(role, edges, heights, f"{title} replicates")]
    marks += [Rule("flagged", "vertical", each, "Plausible range") for each in ends]
    if np.isfinite(row.observed):
        marks.append(Rule("observed", "vertical", row.observed, "Observed"))
    return Panel(tuple(marks), title, limits), share_outside(values, edges[0], edges[-1])


def sensitivity_chart(rows: Sequence[Sensitivity]) -> Chart:
    defined = [each for each in rows if not np.isnan(each.prior)]
    most = set(sorted(range(len(defined)), key=lambda i: -defined[i].prior)[:_MOST_ESTIMATES])
    shown = [each for i, each in enumerate(defined) if i in most]
    at, sizes = -np.arange(len(shown), dtype=float), np.full(len(shown), 45)
    prior, likelihood = (np.array([getattr(each, key) for each in shown]) for key in ("prior", "likelihood"))
    panel = Panel(
        marks=(
            Dots(1, prior, at + 0.1, "To the prior", sizes),
            Dots(0, likelihood, at - 0.1, "To the likelihood", sizes),
            Rule("reference", "vertical", SENSITIVE, f"{SENSITIVE}: sensitive beyond this"),
        ),
        xlim=padded(0, SENSITIVE, *prior, *likelihood),
        ylim=(0.4 - len(shown), 0.6),
        yticks={float(y): each.title for y, each in zip(at, shown)},
    )
    return Chart(
        name="sensitivity",
        title="Sensitivity",
        subtitle="How far each estimate moves under a power near 1",
        xlabel="Sensitivity",
        ylabel="",
        panels=(panel,),
        note=f"Showing the {len(shown)} most sensitive of {len(rows):,}." if len(shown) < len(defined) else "",
    )
