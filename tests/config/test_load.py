from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ppc_cli.config import load_config
from ppc_cli.config.schema import ConfigFile, Data, Discrepancy, Plot, Sampler, json_schema
from ppc_cli.errors import InputError

BASE = "data: d.csv\nmodel: linear\n"


def load(text, **options):
    return load_config(text if isinstance(text, bytes) else text.encode(), "c.yaml", Path(), **options)


def test_scalars_mean_what_they_look_like():
    config = load(BASE + "define: {a: no, on: 010, c: '2:5', d: 1e-3}\nsampler: {draws: 1e4, seed: 010}\nalpha: 1e-2")
    assert config.file.define == {"a": "no", "on": "010", "c": "2:5", "d": "1e-3"}
    assert (config.file.sampler.draws, config.file.sampler.seed, config.file.alpha) == (10_000, 10, 0.01)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("discrepencies: [max]", ["c.yaml:3", "Did you mean `discrepancies`"]),
        ("sampler:\n  chains: 2\n  draw: 5", ["c.yaml:5", "Did you mean `draws`"]),
        ("model: poisson", ["c.yaml:3", "repeated", "line 2"]),
        ("define:\n  a: ! (age > 3)", ["c.yaml:4", "quotes"]),
        ("define:\n  a: !!python/name:os.system", ["c.yaml:4", "quotes"]),
        ("sampler: {chains: four}", ["sampler.chains", "`four`"]),
        ("alpha: 5", ["c.yaml:3", "less than 1"]),
        ("plots: [rootgram]", ["Did you mean `rootogram`"]),
        ("discrepancies:\n  - name: a", ["c.yaml:4", "`stat` or `python`"]),
        ("discrepancies: max", ["a list"]),
        ("sampler:\n\tchains: 2", ["c.yaml:4", "tabs"]),
        ("inputs:\n  y:", ["c.yaml:4", "empty"]),
        ("calibrate: maybe", ["`maybe`"]),
    ],
)
def test_a_fault_is_named_with_its_line_and_remedy(text, parts):
    with pytest.raises(InputError) as caught:
        load(BASE + text)
    assert all(part in str(caught.value) for part in parts), caught.value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_as_windows_editors_save_it(encoding):
    text = BASE + "discrepancies:\n  - name: größte Höhe\n    stat: max(y)\n"
    assert load(text.replace("\n", "\r\n").encode(encoding)).file == load(text).file


def test_anchors_and_merge_keys():
    config = load(BASE + "x-soft: &soft {gate: false, by: g}\ndiscrepancies:\n  - {<<: *soft, stat: max(y), by: h}")
    assert config.file.discrepancies == (Discrepancy(stat="max(y)", by=("h",), gate=False),)


@pytest.mark.parametrize(
    "text",
    [
        "x-0: &a0 [1, 1]\n" + "".join(f"x-{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)),
        "x-0: &a [*a]",
        "x-0: &a {<<: *a}",
        "x-0: " + "[" * 5000,
        "# " + "x" * 3_000_000,
    ],
    ids=["aliases", "cycle", "merge cycle", "depth", "size"],
)
def test_a_config_beyond_the_limits_is_refused(text):
    with pytest.raises(InputError, match=r"aliases|too deep|characters"):
        load(BASE + text)


def test_rivals_merge_by_key():
    text = "inputs: {y: a, X: b}\nsampler: {seed: 5}\nmodels:\n  one: poisson\n  two:\n    inputs: {X: c, y: null}\n"
    one, two = load(BASE + text + "    sampler: {chains: 2}").models
    assert (one.model, one.inputs, one.sampler.chains) == ("poisson", {"y": "a", "X": "b"}, 4)
    assert (two.model, two.inputs, two.sampler.chains, two.sampler.seed) == ("linear", {"X": "c"}, 2, 5)


def test_set_reaches_into_short_forms():
    changes = ["data.where=!(a > 3)", "discrepancies.1.gate=false", "sampler.seed=7", "plots=[ecdf]"]
    file = load(BASE + "discrepancies: [max]", settings=changes, data="other.csv").file
    assert file.data == Data(path=str(Path("other.csv").absolute()), where="!(a > 3)")
    assert (file.discrepancies[0].gate, file.sampler.seed, file.plots[0].kind) == (False, 7, "ecdf")


def test_a_wrong_setting_is_blamed_on_the_command_line():
    with pytest.raises(InputError, match=r"--set sampler.sed=7.*Did you mean `seed`"):
        load(BASE, settings=["sampler.sed=7"])


def test_the_schema_takes_the_examples_and_no_unknown_key(project):
    for path in (project.root / "configs").glob("*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"modle": "linear"}, json_schema())


KEYS = sorted({key for section in (ConfigFile, Data, Discrepancy, Plot, Sampler) for key in section.model_fields})
WORDS = [
    "y",
    "x",
    "g",
    "max",
    "mean(y)",
    "data.csv",
    "draws.csv",
    "y_rep",
    "ecdf",
    "map",
    "0",
    "2",
    "-1",
    "",
    "\0",
    ".",
]
trees = st.recursive(
    st.sampled_from(WORDS) | st.none() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS + WORDS[:3]), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=600)
@given(st.dictionaries(st.sampled_from(list(ConfigFile.model_fields)), trees, max_size=2))
def test_any_config_is_planned_or_refused(project, changes):
    project.write("data.csv", "y,x,g\n1,2,a\n3,4,b\n")
    project.write("draws.csv", "y_rep.1,y_rep.2\n1,2\n")
    with suppress(InputError):
        assert project.plan({"data": "data.csv", "fit": "draws.csv"} | changes).models


@settings(max_examples=500)
@given(st.binary() | st.text("ab:-[]{}&*!|>'\"#%@?,<\n\t \\u0").map(str.encode))
def test_any_bytes_are_loaded_or_refused(raw):
    with suppress(InputError):
        assert load(BASE.encode() + raw).models
