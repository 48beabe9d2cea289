"""CSV files of draws, as other programs save them."""

import csv
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ppc_cli.checks.examine import examine
from ppc_cli.engine.build import Build
from ppc_cli.errors import FitError, InputError
from ppc_cli.model.program import read_program
from ppc_cli.workers import Workers

Y = [0.3, -1.2, 0.8]
CHAIN, ITERATION = np.repeat([1, 2, 3, 4], 200), np.tile(np.arange(1, 201), 4)


@pytest.fixture
def table(rng):
    return pd.DataFrame(rng.normal(size=(800, 4)), columns=["mu", "y_rep[1]", "y_rep[2]", "y_rep[3]"])


def check(project, text=None, fit="draws.csv", **more):
    if text is not None:
        project.write("draws.csv", text)
    project.write("data.csv", {"y": Y})
    model = project.plan({"data": "data.csv", "fit": fit, "discrepancies": ["y[3]"], **more}).models[0]
    with model.fit.draws(Workers()) as draws:
        return examine("", model.suite, draws, None, Workers(), project.path, False).result


def means(result):
    return {name: mean for each in result.estimates for name, mean in zip(each.names, each.columns["mean"])}


def assert_clean(result, table, chains):
    assert (result.health.problems, result.health.chains) == ((), chains)
    assert result.checks[0].columns["p_value"] == np.mean(table["y_rep[3]"] > Y[2])
    assert means(result) == {"mu": pytest.approx(table.mu.mean())}


@pytest.mark.parametrize(
    ("columns", "chains"),
    [
        ({"Unnamed: 0": np.arange(800)}, 1),
        ({"X": 1000 + 10 * np.arange(800)}, 1),
        ({"iter": ITERATION}, 4),
        ({"Chain": CHAIN, "Iteration": ITERATION}, 4),
        ({"chain": [f"chain:{each}" for each in CHAIN]}, 4),
        ({"": [f"draw {each}, kept" for each in range(800)]}, 1),
        ({".chain": np.nan, ".iteration": np.nan, ".draw": np.arange(800)}, 1),
    ],
    ids=["pandas' index", "thinned", "iter", "capitals", "named chains", "row names", "NA chains"],
)
@pytest.mark.parametrize("missing", ["NA", ""])
def test_bookkeeping_columns_are_no_parameters(project, table, columns, chains, missing):
    assert_clean(check(project, table.assign(**columns).to_csv(index=False, na_rep=missing)), table, chains)


def test_chains_told_apart_by_a_counter_alone_must_agree(project, table):
    text = table.assign(draw=ITERATION, mu=table.mu + 10 * (CHAIN % 2)).to_csv(index=False)
    assert "for mu" in check(project, text).health.problems[0]


def test_a_parameter_with_a_counters_name_is_still_judged(project, table):
    text = table.assign(chain=CHAIN, iter=table.mu + 10 * CHAIN).to_csv(index=False)
    assert "for iter" in check(project, text).health.problems[0]


def test_a_draw_with_no_chain_is_refused(project, table):
    with pytest.raises(InputError, match="draw 601 has no `chain`"):
        check(project, table.assign(chain=np.where(CHAIN == 4, np.nan, CHAIN)).to_csv(index=False, na_rep="NA"))


@pytest.mark.parametrize("name", ['"r_g[a,Intercept]"', "r_g[a,Intercept]", '"cor(a,b)"'])
def test_a_name_may_hold_a_comma(project, table, name):
    result = check(project, table.to_csv(index=False).replace("mu", name))
    assert means(result) == {name.strip('"'): pytest.approx(table.mu.mean())}


def test_true_and_false_are_numbers(project, table):
    text = table.assign(divergent__=np.arange(800) < 3).to_csv(quoting=csv.QUOTE_NONNUMERIC)
    assert check(project, text).health.divergences == 3


@pytest.mark.parametrize("separator", [",", ", "])
def test_numpys_commented_header_is_the_header(project, table, separator):
    np.savetxt(project.path / "draws.csv", table, delimiter=",", header="From my sampler\n" + separator.join(table))
    assert_clean(check(project), table, 1)


@pytest.mark.parametrize(("delimiter", "message"), [(",", "no header"), (" ", "no comma-separated")])
def test_a_file_of_bare_numbers_is_refused(project, table, delimiter, message):
    np.savetxt(project.path / "draws.csv", table, delimiter=delimiter)
    with pytest.raises(InputError, match=message):
        check(project)


@pytest.mark.parametrize("written", ["-2.14748e+09", "-2.1474836e+09", "-2.14748365e+09", "-2147483648"])
def test_the_unassigned_integer_is_a_failed_replicate_however_it_was_rounded(project, table, written):
    table.loc[7, "y_rep[2]"] = np.nan
    with pytest.raises(FitError, match=r"in 1 of 800 draws.*unassigned"):
        check(project, table.to_csv(index=False, na_rep=written))


@pytest.mark.parametrize("kept", [(2, 3), (0, 1), (1, 3), (2001, 2002)])
def test_part_of_an_array_keeps_its_numbers(project, table, kept):
    text = table.drop(columns="mu").assign(**{f"beta[{each}]": table.mu + each for each in kept}).to_csv(index=False)
    expected = {f"beta[{each}]": table.mu.mean() + each for each in kept}
    assert means(check(project, text)) == pytest.approx(expected)
    assert means(check(project, quantities={"b": f"`beta[{kept[1]}]`"}))["b"] == pytest.approx(max(expected.values()))
    with pytest.raises(InputError, match="only part of `beta`"):
        check(project, quantities={"b": "beta[2]"})


def test_a_file_that_counts_from_0_is_read_from_1(project, table):
    text = table.set_axis(["mu", "y_rep[0]", "y_rep[1]", "y_rep[2]"], axis=1).to_csv(index=False)
    assert_clean(check(project, text), table, 1)


def test_replicates_that_lack_their_first_entry_are_refused(project, table):
    with pytest.raises(InputError, match="`y_rep` are repeated or absent"):
        check(project, table.rename(columns={"y_rep[1]": "y_rep[4]"}).to_csv(index=False))


@pytest.mark.parametrize("saved", [0, 1])
def test_generated_quantities_of_saved_warm_up_are_no_draws(project, saved):
    project.write("data.json", f'{{"N": 3, "y": {Y}}}')
    with Build(read_program(Path(project.program("normal")))).executable(Workers()) as executable:
        for method, output in (
            (f"sample save_warmup={saved} num_warmup=301 num_samples=400 thin=2", "fit.csv"),
            ("generate_quantities fitted_params=fit.csv", "generated.csv"),
        ):
            command = [executable, *f"{method} random seed=1 data file=data.json output file={output}".split()]
            subprocess.run(command, cwd=project.path, check=True, capture_output=True)
    result = check(project, fit="generated.csv")
    kept = pd.read_csv(project.path / "generated.csv", comment="#")[-200:]
    assert (result.health.draws, result.checks[0].columns["p_value"]) == (200, np.mean(kept["y_rep.3"] > Y[2]))

    source = project.path / "fit.csv"
    source.write_text(source.read_text().replace("num_samples = 400", "num_samples = 300"))
    with pytest.raises(InputError, match="not one for each row"):
        check(project, fit="generated.csv")
    source.unlink()
    with pytest.raises(InputError, match="only that file tells which rows are warm-up"):
        check(project, fit="generated.csv")
