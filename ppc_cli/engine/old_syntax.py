"""Whether a program shows a form that Stan 2.33 removed.

This only decides if the old stanc is worth a download. That stanc decides if the program is old.
"""

import re
from pathlib import Path

_INCLUDE = r"""\#include\s+(?:"([^"\n]*)"|<([^>\n]*)>|(\S+))"""
_NOT_CODE = re.compile(rf'{_INCLUDE}|//[^\n]*|/\*.*?\*/|"[^"\n]*"', re.DOTALL)
_INNERMOST = re.compile(r"\([^()]*\)")
_TYPE = r"\b(?:int|real|complex|simplex|\w*(?:vector|matrix|ordered)|cholesky_factor_\w+)"
_IN_CODE = re.compile(
    rf"""
    \#
    | {_TYPE} \s* \[ [\s,]* \]                              # real[] as an argument
    | \b (?:increment_log_prob|get_lp|if_else|fabs|cov_exp_quad) \s* \(
    | (?<![\w~]) \w+_log \s* \(                             # normal_log(y, ...), but not ~poisson_log(...)
    | _cdf \s* \( [^|;]* (?:;|\Z)                           # no bar
    """,
    re.VERBOSE,
)
_OUTSIDE_PARENTHESES = re.compile(
    rf"""
    {_TYPE} \b \s* (?:<[^;>]*>)? \s* (?:\[[^;=]*?\])? \s* \w+ \s* \[      # real y[N]
    | [;{{}}] [^;{{}}=]* <-
    """,
    re.VERBOSE,
)


def looks_old(source: str, folder: Path) -> bool:
    code = re.sub(r"~\s+", "~", _code(source, folder, set()))
    outline, removed = code, 1
    while removed:
        outline, removed = _INNERMOST.subn(" ", outline)
    return bool(_IN_CODE.search(code) or _OUTSIDE_PARENTHESES.search(outline))


def _code(source: str, folder: Path, seen: set[Path]) -> str:
    """The program with its includes, and with no comments or strings."""

    def replace(found: re.Match[str]) -> str:
        path = folder / (found[1] or found[2] or found[3] or "")
        if path in seen or not path.is_file():
            return " "
        seen.add(path)
        return _code(path.read_text(encoding="utf-8", errors="replace"), folder, seen)

    return _NOT_CODE.sub(replace, source)
