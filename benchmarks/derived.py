"""A program with derived replicates against a twin whose generated quantities are written by hand."""

import resource
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import PPC, measure, print_header, print_row

from ppc_cli.engine.build import Build
from ppc_cli.model.describe import derive
from ppc_cli.model.program import read_program, read_tree
from ppc_cli.workers import Workers

SIZES = (500, 18_005)
DECLARATIONS = """data { int N; vector[N] x; vector[N] y; }
parameters { real a; real b; real<lower=0> sigma; }
"""
VECTORISED = DECLARATIONS + "model { y ~ normal(a + b * x, sigma); }\n"
LOOP = DECLARATIONS + "model { for (n in 1:N) y[n] ~ normal(a + b * x[n], sigma); }\n"
LAGGED = DECLARATIONS + "model { for (n in 2:N) y[n] ~ normal(a + b * y[n - 1], sigma); }\n"
RECURSIVE = (
    DECLARATIONS
    + """model {
  real error = 0;
  for (n in 1:N) {
    real mu = a + b * error;
    y[n] ~ normal(mu, sigma);
    error = y[n] - mu;
  }
}
"""
)
BY_HAND = (
    VECTORISED
    + """generated quantities {
  array[N] real y_rep = normal_rng(a + b * x, sigma);
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | a + b * x[n], sigma);
}
"""
)
CONFIG = """data: {rows}.csv
model: {name}.stan
discrepancies: [max]
sampler: {{chains: 1, warmup: 200, draws: {draws}}}
"""


def simulated(rows):
    rng = np.random.default_rng(1)
    x = rng.normal(size=rows).round(3)
    return {"x": x, "y": rng.normal(1 + x).round(3)}


def processor_time(action):
    """Of this process and all that it starts, so other work on the machine matters little."""

    def used():
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before, result = used(), action()
    return used() - before, result


def build_time(folder, name):
    program = read_program(folder / f"{name}.stan")
    if name == "derived":
        program = derive(program, {"N": SIZES[0], **simulated(SIZES[0])}, (), ()).program

    def build():
        with Build(program).executable(Workers()):
            pass

    return processor_time(build)[0]


def run_cost(folder, name, rows, draws):
    (folder / "check.yaml").write_text(CONFIG.format(rows=rows, name=name, draws=draws))
    run = partial(measure, [PPC, "run", "check.yaml", "--no-cache", "--no-plots", "--jobs", 1], folder)
    seconds, cost = processor_time(run)
    return seconds, cost.megabytes


def reading_time(folder, source, rows):
    (folder / "read.stan").write_text(source)
    data = {"N": rows, **simulated(rows)}
    read_tree.cache_clear()
    return processor_time(lambda: derive(read_program(folder / "read.stan"), data, (), ()))[0]


def main(folder):
    print_header("Reading", *(f"{rows:,} rows" for rows in SIZES))
    for title, source in {"Vectorised": VECTORISED, "Loop": LOOP, "Lagged": LAGGED, "Recursive": RECURSIVE}.items():
        print_row(title, *(f"{reading_time(folder, source, rows):.2f} s" for rows in SIZES))

    programs = {"derived": VECTORISED, "by_hand": BY_HAND}
    for name, source in programs.items():
        # With a new name in it, the program is not in the cache.
        (folder / f"{name}.stan").write_text(source.replace("sigma", f"sigma_{time.time_ns()}"))
    for rows in SIZES:
        pd.DataFrame(simulated(rows)).to_csv(folder / f"{rows}.csv", index=False)
    print_header("Job", "Derived", "By hand", "Ratio")
    own, twin = (build_time(folder, name) for name in programs)
    print_row("Build", f"{own:.3g} s", f"{twin:.3g} s", f"{own / twin:.2f}")
    for rows, draws, runs in ((SIZES[0], 1000, 3), (SIZES[1], 250, 1), (SIZES[1], 1000, 1)):
        own, twin = (
            [statistics.median(each) for each in zip(*(run_cost(folder, name, rows, draws) for _ in range(runs)))]
            for name in programs
        )
        cells = (f"{seconds:.3g} s, {megabytes:.0f} MB" for seconds, megabytes in (own, twin))
        print_row(f"{rows:,} rows, {draws:,} draws", *cells, f"{own[0] / twin[0]:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        main(Path(work))
