"""The docs say what the code does."""

import re
from pathlib import Path
from typing import get_args

import pytest
import yaml

from ppc_cli.config import schema
from ppc_cli.model.library.request import library

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SECTIONS = {
    "Top level": schema.ConfigFile,
    "data": schema.Data,
    "Outcomes": schema.OutcomeEntry,
    "discrepancies": schema.Discrepancy,
    "models": schema.ModelEntry,
    "plots": schema.Plot,
    "sampler": schema.Sampler,
    "calibrate": schema.Calibrate,
    "holdout": schema.Holdout,
    "prior_checks": schema.PriorCheck,
}


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(name, language="yaml"):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def first_column(text):
    return set(re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE))


def test_the_function_reference_is_the_codes_own(project):
    assert page("functions").strip().endswith(project.ppc("functions", "--markdown").stdout.strip())


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_config_reference_has_every_key_with_its_default(heading):
    section = page("config").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    documented = {key: yaml.safe_load(text) for key, text in re.findall(r"(?m)^\| `(\w+)` \| `?([^`|]*)", section)}
    defaults = {key: field.default for key, field in SECTIONS[heading].model_fields.items()}
    assert documented == {key: each if isinstance(each, str | int | float) else None for key, each in defaults.items()}


def test_every_model_and_kind_of_figure_is_listed():
    assert first_column(page("models").split("## Formulas")[0]) == set(library())
    assert first_column(page("figures")) == set(get_args(schema.PlotKind))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", ["config", "models"])
def test_whole_configs_are_valid(project, name):
    project.ppc("init", "--example", "whitethroat")
    configs = [text for text in blocks(name) if text.startswith("data: whitethroat.csv")]
    assert {project.ppc("validate", "-", stdin=text).status for text in configs} == {0}


def test_the_tutorial_goes_as_told(project):
    project.ppc("init", "--example", "whitethroat")
    first, mended, rivals = blocks("tutorial")
    project.ppc("init", "whitethroat.csv", "--formula", "bp ~ age", "-o", "birds.yaml")
    assert yaml.safe_load((project.path / "birds.yaml").read_text()) == yaml.safe_load(first)
    done = project.run(first)
    # The sizes in the sentence have Monte Carlo error.
    told, printed = (
        re.sub(r"[\d.]+\b", "", " ".join(each.split())) for each in (*blocks("tutorial", "text"), done.stdout)
    )
    assert (done.status, told in printed) == (1, True)
    assert done.result["models"][0]["findings"][0]["remedy"] in mended
    done = project.run(mended)
    assert (done.status, [each["columns"] for each in done.result["models"][0]["findings"]]) == (
        0,
        [["size"], ["Nspec"]],
    )
    assert [each["loo"]["elpd_difference"] < 0 for each in project.run(rivals).result["models"]] == [True, False]


def test_the_python_check_runs(project, rng):
    project.write("my_checks.py", *blocks("checks", "python"))
    checks = yaml.safe_load(blocks("checks")[-1])["discrepancies"]
    assert project.compare([0, 0, 0, 4], 1 + rng.poisson(1, (200, 4)), checks).check("gini").observed == 0.75


def test_the_page_on_clusters_asks_for_ppc_on_the_scheduler():
    assert re.search(r"Install the same `ppc`[^.]*scheduler", page("ci"))
