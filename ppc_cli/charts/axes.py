"""Ranges and bins that a few wild values cannot wreck."""

import numpy as np

from ppc_cli.chart import Dots
from ppc_cli.errors import counted
from ppc_cli.expr import Array
from ppc_cli.formatting import share

MAX_BINS = 50


def bulk(values: Array, fence: float = 3) -> tuple[float, float]:
    """The range of the finite values that lie within `fence` 5–95% ranges of the middle 90%."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0, 0.0
    low, high = np.quantile(finite, [0.05, 0.95], method="nearest")
    reach = fence * (high - low or max(abs(high), 10))
    near = finite[(finite >= low - reach) & (finite <= high + reach)]
    return float(near.min()), float(near.max())


def padded(*values: float, margin: float = 0.05) -> tuple[float, float]:
    finite = [float(np.clip(value, -1e300, 1e300)) for value in values if np.isfinite(value)] or [0.0]
    low, high = min(finite), max(finite)
    pad = max(margin * (high - low), 1e-12 * abs(high)) if high > low else max(1e-3 * abs(high), 0.5)
    return low - pad, high + pad


def is_whole(values: Array) -> bool:
    return bool((values == np.floor(values))[np.isfinite(values)].all())


def bin_edges(values: Array, low: float, high: float, most: int = MAX_BINS) -> Array:
    """Equal bins over low..high. Values on a lattice, such as counts or shares, get bins that follow it."""
    distinct, counts = np.unique(values[(values >= low) & (values <= high)], return_counts=True)
    # A few values off the lattice, as when a mask keeps one row more, must not hide it.
    is_common = counts >= max(0.3 * counts.max(initial=0), 5)
    if not is_whole(distinct) and is_common.sum() > 4 and counts[is_common].sum() > 0.5 * counts.sum():
        distinct = distinct[is_common]
    gaps = np.diff(distinct)
    gaps = gaps[gaps > 1e-9 * (high - low)]
    if not gaps.size:
        return np.array(padded(low, high)) if high > low else low + np.array([-0.02, 0.02]) * max(1e-3 * abs(low), 1)
    step = 1.0 if is_whole(distinct) else gaps.min()
    if np.abs(gaps / step - np.round(gaps / step)).max() > 1e-3 or (high - low) / step > 1e6:
        return np.linspace(low, high, most * 4 // 5 + 1)
    low = distinct[0] - step * np.floor((distinct[0] - low) / step + 0.5)
    width = step * np.ceil(((high - low) / step + 1) / most)
    return low - step / 2 + width * np.arange(np.floor((high - low + step / 2) / width) + 2)


def at_the_edges(observed: Array, low: float, high: float, height: float) -> tuple[Dots, ...]:
    """A mark for observed values beyond the horizontal axis, which one wild value must not stretch."""
    beyond = observed[(observed < low) | (observed > high)]
    if not beyond.size:
        return ()
    at = np.unique(beyond.clip(low + 0.01 * (high - low), high - 0.01 * (high - low)))
    farthest = beyond[np.abs(beyond - (low + high) / 2).argmax()]
    return (Dots("flagged", at, np.full(len(at), height), f"Observed beyond the axis, as far as {farthest:,.6g}"),)


def share_outside(values: Array, low: float, high: float) -> float:
    return float(np.mean((values < low) | (values > high)))


def outside_note(replicated: float, observed: int = 0) -> str:
    parts = [counted(observed, "observed value")] if observed else []
    if replicated:
        parts.append(f"{share(replicated)} of the replicated values")
    return f"Not shown, beyond the axes: {' and '.join(parts)}." if parts else ""
