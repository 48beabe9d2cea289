"""One row of results in words."""

import math
from collections.abc import Mapping
from typing import Any

from ppc_cli import formatting
from ppc_cli.result import CheckResult

Record = Mapping[str, Any]
_SPREAD = ("more spread", "less spread")
_AUTOCORRELATION = ("more autocorrelation", "less autocorrelation")
# A statistic's outermost function → what the data have when it is high, and when it is low.
_MEANINGS = {
    "zeros": ("more zeros", "fewer zeros"),
    "zero_inflation": ("more unlikely zeros", "fewer unlikely zeros"),
    "max": ("a higher maximum", "a lower maximum"),
    "min": ("a higher minimum", "a lower minimum"),
    "sd": _SPREAD,
    "var": _SPREAD,
    "iqr": _SPREAD,
    "mad": _SPREAD,
    "dispersion": ("more dispersion", "less dispersion"),
    "overdispersion": ("more dispersion", "less dispersion"),
    "skewness": ("a longer right tail", "a longer left tail"),
    "asymmetry": ("a longer right tail", "a longer left tail"),
    "kurtosis": ("heavier tails", "lighter tails"),
    "switches": ("more switches", "fewer switches"),
    "longest_run": ("a longer run", "shorter runs"),
    "outliers": ("more outliers", "fewer outliers"),
    "uniformity": ("a less uniform PIT", "a more uniform PIT"),
    "trend": ("a stronger trend", "a weaker trend"),
    "curvature": ("more curvature", "less curvature"),
    "group_differences": ("larger group differences", "smaller group differences"),
    "autocorr": _AUTOCORRELATION,
    "morans_i": _AUTOCORRELATION,
    "temporal_autocorr": _AUTOCORRELATION,
    "spatial_autocorr": _AUTOCORRELATION,
}
_OF_HELD_OUT = {
    "mean(pearson(y))": ("the values lie above their predictions", "the values lie below their predictions"),
    "mean(pearson(y) ^ 2)": ("the predictions are too sure", "the predictions are vaguer than they need be"),
    "sd(y)": ("", "the predictions vary more than the data do, as those of an overfitted model do"),
}


def row_name(record: Record) -> str:
    return f"{record['discrepancy']}: {record['group']}" if record["group"] else record["discrepancy"]


def _is_high(record: Record) -> bool:
    """Whether the data lie above their replicates. Calibration can move the middle."""
    return (record["p_value"] if math.isnan(record["p_calibrated"]) else record["p_calibrated"]) < 0.5


def direction(check: CheckResult, record: Record) -> str:
    return _MEANINGS.get(check.measure, ("data higher", "data lower"))[not _is_high(record)]


def sentence(check: CheckResult, record: Record) -> str:
    """A miss in a sentence, with its direction and size."""
    seen, lower, middle, upper = formatting.numbers(
        *(record[name] for name in ("observed", "rep_lower", "rep_median", "rep_upper"))
    )
    if check.origin == "default" and (own := _OF_HELD_OUT.get(check.text)):
        claim = own[not _is_high(record)]
    elif check.measure in _MEANINGS:
        claim = f"the data have {direction(check, record)} than the model predicts"
    else:
        claim = f"the observed value is {'higher' if _is_high(record) else 'lower'} than the model predicts"
    size = "" if math.isnan(record["z"]) else f", {abs(record['z']):,.1f} sd away"
    return f"{row_name(record)}: {claim}: {seen} against {middle} (95% from {lower} to {upper}){size}."


def severity(record: Record) -> tuple[float, ...]:
    """Sorts the worst first."""
    keys = (record["p_adjusted"], min(record["p_ge"], record["p_le"]), -abs(record["z"]))
    return tuple(math.inf if math.isnan(key) else key for key in keys)
