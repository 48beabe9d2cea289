"""Plain text, in colour on a terminal."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click
from rich.cells import cell_len

from ppc_cli.progress import printable
from ppc_cli.report import views, wording
from ppc_cli.report.views import Cell, Heading, Passage, TextTable
from ppc_cli.result import STATUS_NAMES, Ending, Result

_COLOURS = {
    "ok": "green",
    "pass": "green",
    "suspect": "yellow",
    "undefined": "yellow",
    "note": "yellow",
    "lead": "yellow",
    "misfit": "red",
    "error": "red",
    "unreliable": "magenta",
}
_LONGEST_NAME = 60


def _styled(text: str, tone: str = "", bold: bool = False) -> str:
    is_wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return click.style(text, fg=_COLOURS.get(tone), bold=bold or None) if is_wanted and (tone or bold) else text


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _shortened(text: str) -> str:
    # The end of a row's name is its group.
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 21]}…{text[-20:]}"


def table_lines(table: TextTable) -> Iterator[str]:
    rows = [[Cell(name) for name in table.header], *table.rows]
    texts = [[_shortened(_one_line(row[0].text)), *(_one_line(cell.text) for cell in row[1:])] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts)]
    if table.title:
        yield _styled(_one_line(table.title), bold=True)
    for number, (row, line) in enumerate(zip(rows, texts)):
        cells = []
        for cell, text, width, align in zip(row, line, widths, table.align):
            padding, shown = " " * (width - cell_len(text)), _styled(text, cell.tone, bold=number == 0)
            cells.append(shown + padding if align == "<" else padding + shown)
        yield ("  " + "  ".join(cells)).rstrip()
    yield from (f"  {_one_line(line)}" for line in table.footer)


def _lines(blocks: Iterable[Passage]) -> Iterator[str]:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10**6
    was_table, is_after_heading = True, False
    for block in blocks:
        if isinstance(block, TextTable):
            if not (was_table or is_after_heading):
                yield ""
            yield from table_lines(block)
            yield ""
        elif isinstance(block, Heading):
            if not was_table:
                yield ""
            yield _styled(_one_line(block.text), bold=True)
        else:
            wrapped = textwrap.fill(_one_line(block.text), width, initial_indent="  ", subsequent_indent="    ")
            yield _styled(wrapped, block.tone)
        was_table, is_after_heading = isinstance(block, TextTable), isinstance(block, Heading)
    if not was_table:
        yield ""


def result_text(result: Result) -> str:
    verdict = _styled(_one_line(wording.headline(result)), STATUS_NAMES[result.status], bold=True)
    return "\n".join([*_lines(views.overview(result)), verdict])


def summary_text(endings: Sequence[Ending]) -> str:
    worst = STATUS_NAMES[max((ending.status for ending in endings), default=0)]
    return "\n".join(
        [
            *table_lines(views.summary(endings, with_messages=False)),
            "",
            _styled(wording.tally(endings), worst, bold=True),
            *filter(None, [_one_line(wording.batch_correction(endings) or "")]),
        ]
    )
