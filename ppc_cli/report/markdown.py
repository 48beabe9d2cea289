"""A summary for a pull request: what failed first, and the details folded away."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ppc_cli.progress import printable
from ppc_cli.report import views, wording
from ppc_cli.report.views import Cell, Heading, Passage, TextTable
from ppc_cli.result import Ending

# GitHub refuses a comment of over 65,536 characters.
_MOST_CHARACTERS = 60_000
_MOST_ROWS = 60


def _escaped(text: str) -> str:
    """Also breaks up @name, #123 and addresses, which a code host would turn into mentions and links."""
    plain = re.sub(r"([\\`*_\[\]<>|~$&!#])", r"\\\1", " ".join(printable(text).split()))
    return re.sub(r"@|\\#|(?<=\w):(?=//)|(?<=www)\.", "\\g<0>&#8203;", plain)


def _cell(cell: Cell) -> str:
    return f"**{_escaped(cell.text)}**" if cell.tone in ("misfit", "error", "unreliable") else _escaped(cell.text)


def _lines(blocks: Iterable[Passage]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, TextTable):
            if block.title:
                yield from ["", f"**{_escaped(block.title)}**"]
            yield from ["", f"| {' | '.join(map(_escaped, block.header))} |"]
            yield f"|{'|'.join('---' if align == '<' else '--:' for align in block.align)}|"
            yield from (f"| {' | '.join(map(_cell, row))} |" for row in block.rows)
            yield from ["", *(f"- {_escaped(line)}" for line in block.footer)]
        elif isinstance(block, Heading):
            yield from ["", f"**{_escaped(block.text)}**", ""]
        else:
            yield f"- {_escaped(block.text)}"


def summary(endings: Sequence[Ending]) -> str:
    worst_first = sorted(endings, key=lambda ending: -ending.status)
    lines = [
        f"## Posterior predictive checks: {wording.tally(endings)}",
        *_lines([views.summary(worst_first[:_MOST_ROWS], True)]),
    ]
    if correction := wording.batch_correction(endings):
        lines += [_escaped(correction), ""]
    if len(endings) > _MOST_ROWS:
        lines += [f"{len(endings) - _MOST_ROWS:,} more configs are in summary.csv.", ""]
    for ending in worst_first:
        if ending.result and (ending.status or len(endings) <= 5):
            section = [
                f"<details{' open' if len(endings) == 1 else ''}><summary>Details ({ending.status_name})</summary>",
                *_lines(views.overview(ending.result)),
                "",
                "</details>",
                "",
            ]
            section[:0] = [f"**{_escaped(ending.config)}**. {_escaped(wording.headline(ending.result))}", ""]
            if sum(len(line) + 1 for line in lines + section) > _MOST_CHARACTERS:
                lines.append("The rest is in each config's report.html.")
                break
            lines += section
    return "\n".join([*lines, ""])
