"""Every form of likelihood, in real Stan: its replicates, its `log_lik`, and which observation each belongs to."""

import json
import subprocess
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ppc_cli.config import load_config
from ppc_cli.distributions import DISTRIBUTIONS
from ppc_cli.engine import conda
from ppc_cli.engine.toolchain import OLDEST
from ppc_cli.expr import Block, Value, evaluate_draws
from ppc_cli.model.writing.by_hand import unnormalised
from ppc_cli.plan.derived import added_log_lik, gathered
from ppc_cli.run.prepare import prepare_job
from ppc_cli.workers import Workers

from .form import by_name, packed
from .forms_by_hand import BY_HAND, IMPROPER
from .forms_of_limits import LIMITS
from .forms_of_statements import STATEMENTS
from .forms_of_the_table import SCALARS, VECTORS
from .laws import Joint, law

PROGRAMS = {"scalars": SCALARS, "vectors": VECTORS, "statements": STATEMENTS, "limits": LIMITS, "by_hand": BY_HAND}
DRAWS = 4000
SWITCH = "with_details"
RIVALS = 30
# Some 800 columns are tested. With these draws, a distribution function that is off by 0.045 anywhere fails.
LEVEL = 1e-6


def forms_of(titles):
    cases = [
        pytest.param(title, form, id=form.name) for title in PROGRAMS if title in titles for form in PROGRAMS[title]
    ]
    return pytest.mark.parametrize(("pack", "form"), cases, indirect=["pack"], scope="module")


every_form = forms_of(PROGRAMS)


def columns(variables):
    """As Stan names and orders them."""
    return {
        name + "".join(f".{i + 1}" for i in index[::-1]): np.asarray(value)[index[::-1]]
        for name, value in variables.items()
        for index in np.ndindex(np.shape(value)[::-1])
    }


def write_json(path, data):
    path.write_text(json.dumps({name: np.asarray(value).tolist() for name, value in data.items()}))


@dataclass
class Pack:
    """A program of many forms, with draws that all have the same parameters."""

    forms: list
    folder: Path

    def __post_init__(self):
        source, self.data, self.parameters = packed(self.forms)
        (self.folder / "forms.stan").write_text(source)
        write_json(self.folder / "data.json", self.data)
        pd.DataFrame([columns(self.parameters)] * DRAWS).to_csv(self.folder / "draws.csv", index=False)
        first = self.forms[0].own("y")
        config = {"inputs_file": "data.json", "model": "forms.stan", "fit": "draws.csv"}
        # A mask treats every scalar distribution alike, and all of theirs would take minutes to build.
        config |= {"discrepancies": [f"mean({first})"], "sensitivity": self.forms != SCALARS}
        # Beside built-in distributions, a probability that is all written by hand is read only when it is named.
        if self.forms == BY_HAND:
            config["outcomes"] = {form.own("y"): {} for form in self.forms}
        (self.job,) = prepare_job("check", load_config(json.dumps(config).encode(), "check.yaml", self.folder)).models

    @cached_property
    def drawn(self):
        with self.job.fit.draws(Workers()) as draws:
            assert not draws.messages
            return {name: field.draws(range(DRAWS)) for name, field in draws.fields.items()}

    @cached_property
    def details(self):
        generator = self.job.fit.generator
        switched = replace(generator, data={**generator.data, SWITCH: "1"})
        with replace(self.job.fit, generator=switched).draws(Workers()) as draws:
            assert not draws.messages
            return {name: field.draws(range(DRAWS)) for name, field in draws.fields.items()}

    def outcome(self, form):
        return self.job.suite.outcomes[form.own(form.outcome)]

    def evaluate(self, term, variables):
        count = len(variables["log_lik"])
        block = Block(count, lambda _, source: Value(variables[source.name]), None)
        return evaluate_draws(term, block).reshape(count, -1, order="F")

    def replicates(self, form):
        return self.evaluate(self.outcome(form).replicate, self.drawn)

    def log_lik(self, form, variables):
        return self.evaluate(added_log_lik({form.outcome: self.outcome(form)}), variables)

    def moved(self, form):
        """This form's parameters, a little way off."""
        return {name: np.asarray(value) * 1.07 for name, value in by_name(form.own_parameters).items()}

    @cached_property
    def densities(self):
        """For the data, and for others: `log_prob` and `log_lik`, first as they are, then with each form moved."""
        other = {name: np.array(value, order="F") for name, value in self.data.items()}
        for form in self.forms:
            seen = self.outcome(form).law.observations
            least = 0 if any("<lower=0>" in declaration for declaration in form.data) else -np.inf
            for source, entry, value, limit in zip(seen.source, seen.entry, self.replicates(form)[0], seen.above):
                # Simplexes and correlations would no longer meet their constraints after rounding.
                if (
                    source in other
                    and np.isnan(limit)
                    and value >= least
                    and not form.name.startswith(("dirichlet", "lkj"))
                ):
                    other[source][np.unravel_index(entry, other[source].shape, order="F")] = value
        assert sum(not np.array_equal(other[name], self.data[name]) for name in other) > len(self.forms) / 2
        moves = [{form.own(name): value for name, value in self.moved(form).items()} for form in self.forms]
        points = pd.DataFrame([{"lp__": 0} | columns(self.parameters | move) for move in [{}, *moves]])
        points.to_csv(self.folder / "points.csv", index=False)
        return [self._densities(data) for data in (self.data, other)]

    @cached_property
    def masked(self):
        """The mask, which keeps about half of the observations; and the densities under it."""
        assert self.densities
        is_fitted = np.random.default_rng(0).integers(2, size=self.job.studies.masking.size)
        return is_fitted, self._densities(self.data, is_fitted)

    def _densities(self, data, is_fitted=()):
        write_json(self.folder / "given.json", data | {SWITCH: 0, "mask_size": len(is_fitted), "is_fitted": is_fitted})
        density = self._stan("log_prob", "constrained_params=points.csv", "jacobian=0")["lp__"].to_numpy()
        generated = self._stan("generate_quantities", "fitted_params=points.csv")
        return density, {
            name: generated.filter(regex=rf"^{name}\b").to_numpy()
            for name in ("log_lik", "unit_log_lik", "total_log_lik")
        }

    def _stan(self, *method):
        with self.job.fit.generator.build.executable(Workers()) as executable:
            files = ["data", "file=given.json", "output", "file=out.csv", "sig_figs=16"]
            done = subprocess.run([executable, *method, *files], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return pd.read_csv(self.folder / "out.csv", comment="#")


@pytest.fixture(scope="module")
def pack(request, tmp_path_factory, packs):
    if request.param not in packs:
        packs[request.param] = Pack(PROGRAMS[request.param], tmp_path_factory.mktemp(request.param))
    return packs[request.param]


@pytest.fixture(scope="module")
def packs():
    return {}


def interval_ends(form):
    ends = np.full((2, len(form.values)), np.nan)
    for row, pair in form.censored.items():
        ends[:, row] = pair
    return ends


@every_form
def test_the_observations_are_those_that_the_program_scores(pack, form):
    outcome = pack.outcome(form)
    np.testing.assert_allclose(outcome.values.ravel(order="F"), form.values)
    assert bool(outcome.censoring) == bool(form.censored)
    if form.censored:
        np.testing.assert_allclose([outcome.censoring.above, outcome.censoring.up_to], interval_ends(form))


@every_form
def test_each_replicate_has_the_distribution_of_its_observation(pack, form, rng):
    replicates = pack.replicates(form)
    assert replicates.shape == (DRAWS, len(form.values))
    ranks = law(form.law).ranks(replicates, rng)
    assert min(stats.kstest(column, "uniform").pvalue for column in ranks.T) > LEVEL
    # Rows that stand for several observations, above all, must not share one draw.
    if np.size(law(form.law).log_density(form.values)) == len(form.values) > 1:
        assert np.abs(np.corrcoef(ranks.T) - np.eye(ranks.shape[1])).max() < 5.5 / np.sqrt(DRAWS)


@every_form
def test_each_pit_is_the_observations_place_in_its_distribution_and_so_uniform(pack, form, rng):
    """Either exactly, or as its rank among some draws. Ties and censored values spread evenly over their range."""
    expected, found = law(form.law), pack.outcome(form).law
    if not found.pits:
        assert isinstance(expected, Joint) or form in VECTORS
        return
    pits = pack.evaluate(gathered(found.pits, found.observations), pack.details)
    high = np.array(expected.cdf(form.values), float)
    low = high - expected.mass(form.values)
    for row, ends in form.censored.items():
        low[row], high[row] = (
            expected.cdf(np.full(len(high), end))[row] if np.isfinite(end) else float(end > 0) for end in ends
        )
    for own, start, end in zip(pits.T, low.clip(0, 1), high.clip(0, 1)):
        if np.ptp(own) == 0:
            assert (own[0], own[0]) == pytest.approx((start, end), abs=1e-5)
            continue
        below, among, _ = rng.multinomial(RIVALS, [start, end - start, 1 - end], 5 * DRAWS).T
        by_rank = (below + (among + 1) * rng.random(5 * DRAWS)) / (RIVALS + 1)
        assert max(stats.ks_2samp(own, each).pvalue for each in (by_rank, rng.uniform(start, end, 5 * DRAWS))) > LEVEL


@every_form
def test_log_lik_is_the_log_probability_of_each_observation(pack, form):
    expected = law(form.law)
    wanted = np.array(expected.log_density(form.values), ndmin=1)

    def share_up_to(end, row):
        return expected.cdf(np.full(len(wanted), end))[row] if np.isfinite(end) else float(end > 0)

    for row, (above, up_to) in form.censored.items():
        wanted[row] = np.log(share_up_to(up_to, row) - share_up_to(above, row))
    np.testing.assert_allclose(pack.log_lik(form, pack.drawn)[0], wanted, rtol=1e-5)


@every_form
def test_log_lik_accounts_for_the_change_in_log_prob(pack, form):
    """Between two values of the parameters, which cancels the constants that `~` drops; for two sets of data."""
    point = 1 + pack.forms.index(form)
    rest = form.unscored(**pack.moved(form)) - form.unscored(**by_name(form.own_parameters)) if form.unscored else 0
    for density, variables in pack.densities:
        total = pack.log_lik(form, variables).sum(axis=1)
        assert density[point] - density[0] == pytest.approx(total[point] - total[0] + rest, abs=1e-7)


@forms_of(PROGRAMS.keys() - {"scalars"})
def test_a_mask_takes_just_its_observations_out_of_the_density(pack, form):
    point, (is_fitted, (density, variables)), (whole, _) = 1 + pack.forms.index(form), pack.masked, pack.densities[0]
    left_out = variables["log_lik"] @ (1 - is_fitted)
    expected = whole[point] - whole[0] - left_out[point] + left_out[0]
    if "hidden" in (before := by_name(form.own_parameters)):
        # Imputed values give way to an exponential distribution beyond their limit.
        after = pack.moved(form)
        expected -= form.unscored(**after) - form.unscored(**before) + np.sum(after["hidden"] - before["hidden"])
    assert density[point] - density[0] == pytest.approx(expected, abs=1e-7)
    np.testing.assert_allclose(variables["unit_log_lik"][point], variables["log_lik"][point], rtol=1e-12)
    assert variables["total_log_lik"][point, 0] == pytest.approx(variables["log_lik"][point].sum())


@pytest.mark.parametrize("excess", [-0.1, 0.1])
@pytest.mark.parametrize("form", IMPROPER, ids=lambda form: form.name)
@pytest.mark.parametrize("pack", ["by_hand"], indirect=True)
def test_probabilities_that_do_not_sum_to_1_give_no_replicates(pack, form, excess):
    generator = pack.job.fit.generator
    improper = replace(generator, data={**generator.data, form.own("excess"): str(excess)})
    with replace(pack.job.fit, generator=improper).draws(Workers()) as draws:
        variable, total = unnormalised(draws.messages[0])
        assert (variable, float(total)) == (form.own("y"), pytest.approx(1 + excess))
        assert np.isnan(draws.fields[form.own("y") + "_rep"].draws(range(DRAWS))).all()


def test_every_distribution_that_can_be_drawn_from_has_a_form():
    drawable = {name for name, each in DISTRIBUTIONS.items() if each.draw is not None}
    assert drawable <= {form.name for form in SCALARS + VECTORS}


@pytest.mark.parametrize("title", PROGRAMS)
def test_the_oldest_cmdstan_that_is_used_reads_what_is_written(title, tmp_path):
    prefix = conda.environment("cmdstan", f"{OLDEST[0]}.{OLDEST[1]}.0", "to test the library", alone=True)
    # That release has no yule_simon.
    forms = [form for form in PROGRAMS[title] if form.name != "yule_simon"]
    (tmp_path / "written.stan").write_text(Pack(forms, tmp_path).job.source)
    done = subprocess.run([prefix / "bin/cmdstan/bin/stanc", "--info", tmp_path / "written.stan"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
