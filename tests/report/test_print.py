"""Figures for print: their formats, their names for things, and their text."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image

from ppc_cli.chart import Chart, Dots, FigureFormat, Panel
from ppc_cli.report.figures import rendered


def texts(svg):
    return ["".join(each.itertext()) for each in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture
def svg(project, rng):
    def run(data, y_rep, checks=("max",), name="Reaction", **config):
        project.write("data.csv", data)
        config = {"data": "data.csv", "fit": project.draws(y_rep=y_rep), "outcomes": {name: "y_rep"}, **config}
        done = project.run(
            config | {"discrepancies": list(checks)}, "--figure-format", "svg", "--exit-zero", plots=True
        )
        assert done.status == 0, done.stderr
        return {path.stem: texts(path.read_bytes()) for path in (done.folder / "figures").iterdir()}

    return run


def test_each_format_is_written_and_the_report_still_shows_the_figures(project, rng):
    y, y_rep = rng.normal(size=30), rng.normal(size=(200, 30))
    for form in ("pdf", "svg"):
        done = project.compare(y, y_rep, ["max"], "--figure-format", form, plots=True)
        assert {path.suffix for path in (done.folder / "figures").iterdir()} == {f".{form}"}
        assert f"figures/max.{form}" in done.result["figures"]
        assert (done.folder / "report.html").read_text().count("data:image/png") == 3
        if form == "pdf":
            assert b"/FontFile2" in (done.folder / "figures/max.pdf").read_bytes()
    done = project.compare(y, y_rep, ["max"], "--dpi", "300", plots=True)
    assert Image.open(io.BytesIO((done.folder / "figures/max.png").read_bytes())).width == 6.4 * 300


def test_axes_and_panels_carry_the_users_names(svg, rng):
    data = {"Reaction": rng.normal(size=60), "sex": [1, 2] * 30, "dead": [1, 1, 0] * 20}
    plots = [{"kind": "ecdf", "by": "sex"}, {"kind": "stat2d", "x": "mean", "y": "sd(y)"}]
    found = svg(data, rng.normal(size=(200, 60)), ["max", "quantile(y, c(0.1, 0.5, 0.9))"], plots=plots)
    assert {"Reaction", "sex = 1", "sex = 2"} <= set(found["ecdf-Reaction-by-sex"])
    assert {"mean(Reaction)", "sd(Reaction)"} <= set(found["stat2d"])
    assert "max(Reaction)" in found["max"]
    assert not any("…" in text for each in found.values() for text in each)


def test_the_columns_of_a_matrix_have_a_panel_each(svg, rng):
    data = {"mass": rng.normal(900, 50, 40), "length": rng.normal(size=40)}
    y_rep = rng.normal([900, 0], [50, 1], (200, 40, 2))
    found = svg(data, y_rep, name="both", inputs={"both": "cbind(mass, length)"})
    assert {"mass", "length", "900", "0"} <= set(found["density-both"])


def test_censoring_and_far_values_are_marked(svg, rng):
    data = {"Reaction": np.r_[1e6, rng.exponential(size=59)], "dead": [1, 1, 0] * 20}
    found = svg(data, rng.exponential(size=(200, 60)), plots=[{"kind": "kaplan_meier", "event": "dead"}, "histograms"])
    assert "Censored" in found["kaplan_meier-Reaction"]
    for name in ("density-Reaction", "histograms-Reaction"):
        assert "Observed beyond the axis, as far as 1e+06" in found[name]


def test_rivals_on_different_scales_get_a_figure_each(project, rng):
    project.write("data.csv", {"y": (y := rng.lognormal(5, 1, 30))})
    fit = project.draws(y_rep=rng.lognormal(5, 1, (200, 30)))
    models = {"plain": {}, "logged": {"define": {"z": "log(y)"}, "outcomes": {"z": "log(y_rep)"}}}
    done = project.run({"data": "data.csv", "fit": fit, "models": models, "discrepancies": ["max"]}, plots=True)
    assert done.table().observed.tolist() == pytest.approx([y.max(), np.log(y.max())])
    assert {"plain-max.png", "logged-max.png"} <= set(done.figures)


@pytest.mark.parametrize(
    ("low", "high", "ticks"),
    [(1e7, 9e7, {"20M", "80M"}), (30_000_100, 30_000_900, {"30,000,200"}), (0.001, 0.0019, {"0.0012"})],
)
def test_ticks_are_whole_numbers_with_no_offset(low, high, ticks):
    ends = np.array([low, high])
    chart = Chart("", "", "", "", "", (Panel((Dots("observed", ends, ends),)),))
    assert ticks <= set(texts(rendered(chart, FigureFormat("svg"))))


def test_a_font_of_the_system_supplies_the_characters_that_ours_lacks(project, rng):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 900), (900, 900), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder, names = FontBuilder(1000), [".notdef", "block"]
    builder.setupGlyphOrder(names)
    # A character for private use, which no other font of this machine is likely to have.
    builder.setupCharacterMap({0xF8F0: "block"})
    builder.setupGlyf(dict.fromkeys(names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Block Sans", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(font := io.BytesIO())
    project.write("share/fonts/block.ttf", font.getvalue())
    project.env |= {"XDG_DATA_HOME": str(project.path / "share"), "MPLCONFIGDIR": str(project.path / "mpl")}
    checks = [{"name": "a \uf8f0", "stat": "max"}]
    done = project.compare(rng.normal(size=9), rng.normal(size=(200, 9)), checks, "--figure-format", "svg", plots=True)
    assert "Block Sans" in (done.folder / "figures/a.svg").read_text()


def test_importing_and_drawing_change_no_settings():
    script = """
import importlib, logging, os, pkgutil, warnings
import matplotlib, numpy as np, ppc_cli
matplotlib.rcParams["font.size"] = 31
def state():
    return dict.items(matplotlib.rcParams.copy()), logging.getLogger("matplotlib").level, np.geterr(), dict(os.environ)
before = repr(state())
for each in pkgutil.walk_packages(ppc_cli.__path__, "ppc_cli."):
    importlib.import_module(each.name)
from ppc_cli.chart import Chart, FigureFormat, Panel
ppc_cli.report.figures.rendered(Chart("", "", "", "", "", (Panel(()),)), FigureFormat())
assert repr(state()) == before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env={"PATH": "/usr/bin"})
    assert done.returncode == 0, done.stderr
