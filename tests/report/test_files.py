"""Users' text stays text, and users' files stay theirs."""

import csv
import html.parser
from xml.etree import ElementTree

import numpy as np
import pytest

from ppc_cli.report.render import file_names

LABELS = [
    "<script>alert(1)</script>",
    "=1+1",
    "@cmd",
    "[red]x[/red]",
    r"$\frac{$",
    "a|b",
    'q"u,o',
    "\x1b[2J",
    "-1",
    "日本",
]
NAMES = ["../../escape", "/abs", "Max", "max", "x" * 400, "=SUM(A1)", "<b>&", "$x^$", "..", "nul"]


class Tags(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_and_labels_stay_text_everywhere(project, rng):
    checks = [{"name": name, "stat": "max(y)"} for name in NAMES] + [{"name": "by", "stat": "y[1]", "by": "g"}]
    data = {"y": np.r_[50, rng.normal(size=9)], "g": LABELS}
    plots = [{"kind": "ecdf", "by": "g", "name": "../up"}, {"kind": "intervals", "x": "g"}]
    project.write("data.csv", data)
    config = {"data": "data.csv", "models": {"<i>/../m": {}}, "discrepancies": checks, "plots": plots}
    done = project.run(config | {"fit": project.draws(y_rep=rng.normal(size=(1000, 10)))}, plots=True)
    assert done.status == 1

    rows = done.result["models"][0]["checks"]
    assert [row["discrepancy"] for row in rows[:10]] == NAMES
    assert {row["group"] for row in rows[10:]} == set(LABELS)
    with (done.folder / "pvalues.csv").open(newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "'@cmd", "'=SUM(A1)", "-1", 'q"u,o'} <= cells
    assert done.table().z.dtype == float
    assert "[red]x[/red]" in done.stdout
    assert "\x1b" not in done.stdout

    page = Tags((done.folder / "report.html").read_text())
    assert LABELS[0] in page.text
    assert not {"script", "b", "i"} & (page.tags | Tags((done.folder.parent / "index.html").read_text()).tags)
    assert len(page.sources) == len(done.figures)
    assert all(source.startswith("data:image/png") for source in page.sources)
    assert "<script>" not in (done.folder.parent / "summary.md").read_text().replace(r"\<", "")
    cases = ElementTree.parse(done.folder.parent / "junit.xml").iter("testcase")
    assert f"by: {LABELS[0]}" in {case.get("name") for case in cases}
    assert {path.parent for path in project.path.rglob("*.png")} == {done.folder / "figures"}
    assert len({name.casefold() for name in done.figures}) == len(NAMES) + 5


def test_file_names_are_short_and_distinct():
    names = list(file_names(["é" * 300, "é" * 301, "a/b", "a_b", "A b", "", "."]))
    assert len({name.casefold() for name in names}) == 7
    assert all(name.count("/") == 1 and len(name.encode()) < 150 for name in names)


def test_a_rerun_removes_its_own_stale_figures_and_nothing_else(project, rng):
    y, reps = rng.normal(size=9), rng.normal(size=(200, 9))
    done = project.compare(y, reps, ["max", "min"], plots=True)
    project.write("ppc-results/check/figures/mine.png", "mine")
    project.write("ppc-results/check/notes.txt", "mine")
    project.compare(y, reps, ["max"], plots=True)
    assert done.figures == ["ecdf-y.png", "max.png", "mine.png", "pit_ecdf-y.png"]
    project.compare(y, reps, ["max"])
    assert done.figures == ["mine.png"]
    assert (done.folder / "notes.txt").exists()


@pytest.mark.parametrize("name", ["summary.csv", "check/pvalues.csv", "check/figures/max.png"])
def test_a_file_that_ppc_did_not_write_is_never_replaced(project, rng, name):
    mine = project.write(f"ppc-results/{name}", "mine")
    done = project.compare(rng.normal(size=9), rng.normal(size=(200, 9)), ["max"], plots=True)
    assert (done.status, mine.read_text()) == (2, "mine")
    assert "not written by ppc" in done.stderr
