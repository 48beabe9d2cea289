"""Programs from before Stan 2.33, and errors that only look like them. These take stanc, but no build."""

import pytest

from ppc_cli.engine.old_syntax import looks_old
from ppc_cli.engine.stanc import accept
from ppc_cli.errors import InputError


def model(statements):
    return f"data {{ int N; }} parameters {{ real m; }} model {{ {statements} }}"


def function(suffix):
    return f"functions {{ real own{suffix}(real y, real a) {{ return -y * a; }} }} {model('m ~ own(1);')}"


OLD_AND_NEW = [
    ("data { int N; real y[N]; }", "data { int N; array[N] real y; }"),
    ("data { int<lower=0, upper=max(1, 2)> y[2, 3]; }", "data { array[2, 3] int<lower=0, upper=max(1, 2)> y; }"),
    ("parameters { simplex[3] p /* rows */ [2]; }", "parameters { array[2] simplex[3] p; }"),
    ("functions { real f(real[,] x) { return 1; } }", "functions { real f(array[,] real x) { return 1; } }"),
    ("data { int N; # the rows\n }", "data { int N; }"),
    (model("vector[2] v; v[1] <- m;"), model("vector[2] v; v[1] = m;")),
    (model("increment_log_prob(-m);"), model("target += -m;")),
    (model("target += normal_log(m, 0, 1);"), model("target += normal_lpdf(m | 0, 1);")),
    (model("target += normal_cdf(m, 0, 1);"), model("target += normal_cdf(m | 0, 1);")),
    (model("target += fabs(m);"), model("target += abs(m);")),
    (function("_log"), function("_lpdf")),
]


@pytest.mark.parametrize(("old", "new"), OLD_AND_NEW)
def test_old_syntax_becomes_its_modern_twin(project, old, new):
    assert looks_old(old, project.path)
    assert not looks_old(new, project.path)
    converted, twin = accept(project.write("old.stan", old)), accept(project.write("new.stan", new))
    assert (converted.text.split(), converted.converted, twin.converted) == (twin.text.split(), True, False)


def test_old_syntax_in_an_included_file_is_converted(project):
    project.write("parts/outer.stan", '#include "parts/inner.stan"\n')
    project.write("parts/inner.stan", "real y[2];\n")
    source = "data {\n#include parts/outer.stan\n}"
    assert looks_old(source, project.path)
    assert "array[2] real y;" in accept(project.write("old.stan", source)).text


def test_a_mistake_in_an_old_program_is_shown_with_its_line(project):
    with pytest.raises(InputError, match=r"(?s)line 3.*nowhere"):
        accept(project.write("old.stan", "data { real y[2]; }\n\nmodel { y ~ normal(nowhere, 1); }"))


def test_what_conversion_leaves_behind_is_placed_in_the_copy(project):
    with pytest.raises(InputError, match=r"(?s)converted copy.*offset"):
        accept(project.write("old.stan", "data { real y[2]; real offset; }"))


def test_a_conversion_that_would_change_the_density_is_refused(project):
    with pytest.raises(InputError, match="division"):
        accept(project.write("old.stan", model("m ~ normal(fabs(N) / 2, 1);")))
    assert "abs(m) / 2" in accept(project.write("old.stan", model("m ~ normal(fabs(m) / 2, N / 2);"))).text


def validate_offline(project, source):
    project.own_cache()
    project.env["PPC_CONDA_CHANNEL"] = str(project.path / "nowhere")
    project.write("own.stan", source)
    return project.ppc("validate", project.write("check.yaml", project.normal(model="own.stan")))


@pytest.mark.parametrize(
    "line",
    [
        "real a = 1 // as in R: a <- 1; real y[N]; # fabs(a)",
        'print("a <- 1 # fabs(a)")',
        "int a = m<-1; if (m<-1) a = 2",
        "array[2] real<lower=0> a; vector[2] b = a[1] * normal_cdf(fmax(m, 1) | 0, 1)",
        "target += poisson_log_lpmf(N | m); N ~ poisson_log(m); real a = 1",
        "#include part.stan\nreal a = 1",
    ],
)
def test_a_mistake_in_a_modern_program_starts_no_download(project, line):
    project.write("part.stan", "real b;\n")
    done = validate_offline(project, model(f"\n{line}\n real c;"))
    assert (done.status, "Syntax error" in done.stderr, "2.32" in done.stderr) == (2, True, False), done.stderr


def test_offline_an_old_program_gets_stans_message_and_the_remedy(project):
    done = validate_offline(project, model("real a; a <- 1;"))
    assert "Syntax error in 'own.stan', line 1" in done.stderr
    assert "ppc setup --old-syntax" in done.stderr


def test_once_the_converter_is_there_it_alone_decides(project):
    assert "2.32" in project.ppc("setup", "--old-syntax").stdout
    assert "m != 0" in accept(project.write("old.stan", model("if (m) target += 1;"))).text
