"""Figures of statistics and parameters: each discrepancy under all models, two at once, and traces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ppc_cli import formatting
from ppc_cli.chart import Chart, Dots, Histogram, Lines, Mark, Panel, Ranges, Role, Rule
from ppc_cli.charts.axes import bin_edges, bulk, is_whole, outside_note, padded, share_outside
from ppc_cli.checks.statistics import Statistic
from ppc_cli.engine.store import Draws
from ppc_cli.expr import Array
from ppc_cli.result import CheckResult, Estimates, ModelResult

_MOST_PANELS = 9
_MOST_GROUPS = 40
_MOST_DOTS = 2000
_MOST_TRACES = 6
_WIDEST = 50  # times the narrowest of the rivals in one figure
Rivals = Mapping[str, tuple[Role, CheckResult]]


def discrepancy_charts(models: Sequence[ModelResult]) -> Iterator[Chart]:
    """A figure for each discrepancy, with the models overlaid."""
    together: dict[tuple[object, ...], dict[str, tuple[Role, CheckResult]]] = {}
    for position, model in enumerate(models):
        # Default checks and leads have a figure only where they find something.
        for check in (each for each in model.checks if each.origin == "listed" or _is_flagged(each)):
            role: Role = position if len(models) > 1 else "replicated"
            together.setdefault((check.name, check.rows, check.is_realized), {})[model.name] = (role, check)
    with np.errstate(all="ignore"):
        for rivals in together.values():
            if _share_a_scale(rivals):
                yield _chart(rivals)
                continue
            for name, (_, check) in rivals.items():
                chart = _chart({name: ("replicated", check)})
                yield replace(chart, name=f"{name}-{chart.name}", title=f"{chart.title} ({name})")


def _chart(rivals: Rivals) -> Chart:
    first = _first(rivals)
    return _intervals(rivals) if first.by or len(first.rows) > _MOST_PANELS else _distributions(rivals)


def _share_a_scale(rivals: Rivals) -> bool:
    """Not if they model different data, such as y and log(y), or one's replicates would shrink to a line."""
    columns = [check.columns for _, check in rivals.values()]
    seen = [each["observed"] for each in columns]
    is_same = _first(rivals).is_realized or all(np.allclose(each, seen[0], equal_nan=True) for each in seen)
    widths = [np.nanmax([0, *(each["rep_upper"] - each["rep_lower"])]) for each in columns]
    return is_same and max(widths) <= _WIDEST * (min(widths) or max(widths))


def _is_flagged(check: CheckResult) -> bool:
    return check.replicated is not None and bool(check.count("misfit") + check.count("lead"))


def _first(rivals: Rivals) -> CheckResult:
    return next(iter(rivals.values()))[1]


def _finding(check: CheckResult, row: int) -> str:
    columns = {name: column[row] for name, column in check.columns.items()}
    if columns["verdict"] == "undefined":
        return "undefined"
    if check.against is not None:
        return f"{formatting.share(columns['p_le'])} at or below {check.against:g}"
    calibrated = (
        f", calibrated {formatting.probability(columns['p_calibrated'])}" if columns["p_calibrated"] > 0 else ""
    )
    return f"p = {formatting.p_value(columns['p_value'], columns['draws'])}{calibrated}: {columns['verdict']}"


def _briefly(check: CheckResult, row: int) -> str:
    """For a small panel."""
    columns = {name: column[row] for name, column in check.columns.items()}
    if columns["verdict"] in ("undefined", "info"):
        return _finding(check, row)
    return f"{columns['verdict']}, p = {formatting.p_value(columns['p_value'], columns['draws'])}"


def _distributions(rivals: Rivals) -> Chart:
    first = _first(rivals)
    is_alone = len(rivals) == 1 and isinstance(next(iter(rivals.values()))[0], str)
    panels, hidden = [], 0.0
    for row, (name, _) in enumerate(first.rows):
        labels = {
            model: "Replicates" if is_alone else model if len(first.rows) > 1 else f"{model} ({_finding(check, row)})"
            for model, (_, check) in rivals.items()
        }
        element = name.removeprefix(first.name).removeprefix("[").removesuffix("]")
        title = "" if len(first.rows) == 1 else f"{element}: {_briefly(first, row)}" if is_alone else element
        panel, outside = (_scatter if first.is_realized else _histogram)(rivals, row, labels, title)
        panels.append(panel)
        hidden = max(hidden, outside)
    subtitle = _finding(first, 0) if is_alone and len(panels) == 1 else ""
    infinite = "The observed value is infinite. " if np.isinf(first.columns["observed"]).any() else ""
    labels_of_axes = (
        ("T(observed data, parameters)", "T(replicate, parameters)")
        if first.is_realized
        else (first.label, "Share of replicates")
    )
    return Chart(first.name, first.name, subtitle, *labels_of_axes, tuple(panels), infinite + outside_note(hidden))


def _draws(check: CheckResult, row: int) -> tuple[Array, Array]:
    assert check.observed is not None and check.replicated is not None
    return check.observed[row], check.replicated[row]


def _histogram(rivals: Rivals, row: int, labels: Mapping[str, str], title: str) -> tuple[Panel, float]:
    draws = {model: _draws(check, row) for model, (_, check) in rivals.items()}
    everything = np.concatenate([replicated for _, replicated in draws.values()])
    ends = [end for _, replicated in draws.values() for end in bulk(replicated, fence=1)]
    edges = bin_edges(everything, min(ends), max(ends), most=50 if len(rivals) == 1 else 70)
    marks: list[Mark] = [
        Histogram(
            rivals[model][0],
            edges,
            np.histogram(replicated[np.isfinite(replicated)], edges)[0] / len(replicated),
            labels[model],
        )
        for model, (_, replicated) in draws.items()
    ]
    seen = {float(observed[0]): rivals[model][0] for model, (observed, _) in draws.items() if np.isfinite(observed[0])}
    is_reference = _first(rivals).against is not None
    for value, role in seen.items():
        shown = formatting.numbers(value, edges[0], edges[-1])[0] if not is_reference else f"{value:g}"
        label = ("Reference" if is_reference else "Observed") + ("" if title else f": {shown}")
        marks.append(Rule("observed" if len(seen) == 1 else role, "vertical", value, label))
    limits = padded(edges[0], edges[-1], *seen)
    is_constant = len(edges) == 2 and len({*seen, ends[0]}) == 1
    panel = Panel(tuple(marks), title, padded(ends[0]) if is_constant else limits, whole_x=is_whole(everything))
    return panel, share_outside(everything, edges[0], edges[-1])


def _scatter(rivals: Rivals, row: int, labels: Mapping[str, str], title: str) -> tuple[Panel, float]:
    draws = {model: _draws(check, row) for model, (_, check) in rivals.items()}
    limits = padded(*(end for pair in draws.values() for side in pair for end in bulk(side, fence=1)))
    step = 1 + max(len(replicated) for _, replicated in draws.values()) // (_MOST_DOTS + 1)
    marks: list[Mark] = [
        Dots(rivals[model][0], observed[::step], replicated[::step], labels[model].replace("Replicates", "Draws"))
        for model, (observed, replicated) in draws.items()
    ]
    marks.append(Rule("observed", "diagonal", limits[0], "Equal; p is the share above"))
    outside = max(share_outside(side, *limits) for pair in draws.values() for side in pair)
    return Panel(tuple(marks), title, limits, limits), outside


def _intervals(rivals: Rivals) -> Chart:
    first = _first(rivals)
    extremity = np.fmin.reduce([np.fmin(each.columns["p_ge"], each.columns["p_le"]) for _, each in rivals.values()])
    size = np.fmax.reduce([np.abs(each.columns["z"]) for _, each in rivals.values()])
    shown = np.sort(np.lexsort((-size, extremity))[: _MOST_GROUPS if len(rivals) <= 2 else 24])
    at, prefix = -np.arange(len(shown), dtype=float), "d" if first.is_realized else "rep"
    ranges: list[Mark] = []
    dots: list[Mark] = []
    seen_all, ends_all = [], []
    for position, (model, (role, check)) in enumerate(rivals.items()):
        offset = at - (position - (len(rivals) - 1) / 2) * 0.7 / len(rivals)
        lower, middle, upper = (check.columns[f"{prefix}_{end}"][shown] for end in ("lower", "median", "upper"))
        seen = np.zeros(len(shown)) if first.is_realized else check.columns["observed"][shown]
        flagged = check.columns["verdict"][shown] == "misfit"
        label = "Replicates: median and 95%" if role == "replicated" else model
        ranges.append(Ranges(role, offset, lower, middle, upper, label, horizontal=True))
        dots.append(
            Dots("observed", seen[~flagged], offset[~flagged], "Observed" if first.against is None else "Reference")
        )
        if flagged.any():
            dots.append(Dots("flagged", seen[flagged], offset[flagged], "Observed: misfit"))
        seen_all += list(seen)
        ends_all += [*lower, *upper]
    names = [", ".join(filter(None, [name.removeprefix(first.name), group])) for name, group in first.rows]
    limits = padded(*seen_all, *bulk(np.array(ends_all)))
    panel = Panel(
        (*ranges, *dots),
        xlim=limits,
        ylim=(at[-1] - 0.6, 0.6),
        yticks={float(y): names[row] for y, row in zip(at, shown)},
    )
    noun = "groups" if first.by else "elements"
    is_judged = len(rivals) == 1 and first.against is None
    subtitle = f"{first.count('misfit'):,} of {len(first.rows):,} {noun} misfit" if is_judged else ""
    note = (
        f"Showing the {len(shown)} most extreme of {len(first.rows):,} {noun}." if len(shown) < len(first.rows) else ""
    )
    xlabel = f"{first.label}: replicated minus observed" if first.is_realized else first.label
    return Chart(first.name, first.name, subtitle, xlabel, first.by, (panel,), note)


def joint(across: Statistic, up: Statistic) -> Chart:
    (seen_x, x), (seen_y, y) = ((side[0] for side in each.read(range(1))) for each in (across, up))
    step = 1 + len(x) // (_MOST_DOTS + 1)
    seen_x, seen_y = (side[::step] for side in np.broadcast_arrays(seen_x, seen_y))
    xlim, ylim = padded(*bulk(x, fence=1), *bulk(seen_x)), padded(*bulk(y, fence=1), *bulk(seen_y))
    marks = (Dots("replicated", x[::step], y[::step], "Replicates"), Dots("observed", seen_x, seen_y, "Observed"))
    note = outside_note(max(share_outside(x, *xlim), share_outside(y, *ylim)))
    subtitle = "The data should lie within the cloud"
    return Chart(
        "",
        "Two statistics together",
        subtitle,
        across.check.label,
        up.check.label,
        (Panel(marks, "", xlim, ylim),),
        note,
    )


def trace(draws: Draws, estimates: Sequence[Estimates]) -> Chart:
    # What is made from the sampler's coordinates takes their place.
    roles = ("parameter", "derived") if any(each.is_coordinate for each in estimates) else ("parameter",)
    candidates = [
        (float(np.nan_to_num(rhat, posinf=np.inf)), each.variable, element, each.titles[element])
        for each in estimates
        if each.role in roles and not each.is_coordinate
        for element, rhat in enumerate(each.columns["rhat"])
    ]
    divergent = (
        draws.fields["divergent__"].draws(range(draws.count)) > 0
        if "divergent__" in draws.fields
        else np.zeros(0, bool)
    )
    panels = []
    for rhat, variable, element, name in sorted(candidates, reverse=True)[:_MOST_TRACES]:
        values = draws.fields[variable].elements(range(element, element + 1))[0]
        chains = values.reshape(draws.chains, -1)
        iterations = np.arange(1, chains.shape[1] + 1)
        marks: list[Mark] = [
            Lines(number, iterations, chain[None], f"Chain {number + 1}") for number, chain in enumerate(chains[:8])
        ]
        if divergent.any():
            marks.append(Dots("flagged", np.tile(iterations, draws.chains)[divergent], values[divergent], "Divergence"))
        panels.append(Panel(tuple(marks), f"{name} (R-hat {rhat:.2f})"))
    return Chart("", "Traces", "The parameters with the highest R-hat", "Draw", "Value", tuple(panels) or (Panel(()),))
