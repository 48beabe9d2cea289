"""Labels stay what they are: two are never merged, and one is never split."""

import pytest

from ppc_cli.config import Data
from ppc_cli.config.load import Places
from ppc_cli.data.names import DataNames
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError
from ppc_cli.expr import Grouping, parse

CODES = [("1.1", "1.10"), ("01", "1"), ("001", "01"), ("1E2", "10E1"), ("100", "1e2")]


def value(text, cells, **options):
    content = "g,y\n" + "".join(f'"{cell}",{i}\n' for i, cell in enumerate(cells, 1))
    table = Table.read(content.encode(), "d.csv", Data(path="d.csv", **options), {"g", "y"})
    return DataNames(table, {}, Places({(): "check.yaml"})).compile(parse(text)).constant


def result(text, cells, **options):
    return value(text, cells, **options).data[0].tolist()


def refusal(text, cells, **options):
    with pytest.raises(InputError) as caught:
        value(text, cells, **options)
    return str(caught.value)


@pytest.mark.parametrize(("first", "second"), CODES)
def test_two_spellings_of_a_number_are_refused_kept_apart_or_merged(first, second):
    cells = [first, second, first]
    message = refusal("index(g)", cells)
    assert all(part in message for part in ("`g`", f'"{first}" in row 1', f'"{second}" in row 2', "`labels`")), message
    assert result("group_sum(y, g)[index(g)]", cells, labels="exact") == [4, 2, 4]
    assert result("index(g)", cells, labels="merge") == [1, 1, 1]


@pytest.mark.parametrize(
    "use",
    [
        "nlevels(g)",
        "dummies(g)",
        "group_mean(y, g)",
        "group_first(y, g)",
        "unique(g)",
        "switches(g)",
        "longest_run(g)",
        "index(g[y > 0])",
        "index(c(g, g))",
        "index(ifelse(y > 0, g, 0))",
        "g == 1.1",
        "g != 1.1",
        "g %in% c(1.1, 3)",
        "g[1:2] == g[2:3]",
    ],
)
def test_every_use_as_labels_is_guarded(use):
    assert '"1.10" in row 2' in refusal(use, ["1.1", "1.10", "2"])


def test_groups_of_a_check_are_spelt_as_in_the_file():
    assert Grouping.of([value("g", ["1.10", "1.1", "2"], labels="exact")]).labels == ("1.1", "1.10", "2")
    with pytest.raises(InputError, match="two labels"):
        Grouping.of([value("g", ["1.10", "1.1", "2"])])


def test_a_code_in_quotes_picks_its_own_spelling():
    assert result('g == "1.10"', ["1.1", "1.10", "2"]) == [False, True, False]
    assert result('index(g, c("2", "1.10", "1.1"))', ["1.1", "1.10", "2"], labels="exact") == [3, 2, 1]


@pytest.mark.parametrize("labels", ["check", "exact"])
def test_as_numbers_the_spellings_do_not_matter(labels):
    assert result("c(2 * g, g > 1, g == 2)", ["0.5", "0.50", "2"], labels=labels) == [1, 1, 4, 0, 0, 1, 0, 0, 1]


def test_the_format_of_a_whole_number_or_a_date_makes_no_other_label():
    assert result("index(g)", ["1", "1.0", "+1", "1,000.0", "1000", "0", "-0"]) == [2, 2, 2, 3, 3, 1, 1]
    assert result("index(g)", ["2024-03-01", "1-Mar-24"]) == [1, 1]


def test_codes_that_stan_takes_as_an_index_are_labels(project):
    project.write("data.csv", "y,g\n1,01\n2,1\n")
    program = "data { int N; vector[N] y; array[N] int<lower=1> g; } generated quantities { vector[N] y_rep; }"
    project.write("model.stan", program)
    assert "two labels" in project.refusal({"data": "data.csv", "model": "model.stan"})


def test_an_outcome_is_numbers_however_it_is_spelt(project):
    checks = [{"name": "halves", "stat": "sum(y == 0.5)"}]
    assert project.compare("y\n0.5\n0.50\n1\n", [[0.5, 1, 1], [0.5] * 3] * 100, checks).check("halves").observed == 2


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("Anna", "Anna."),
        ("Anna", "Anna,"),
        ("Anna", "Ａｎｎａ"),
        ("Anna", "An\u200bna"),
        ("St Louis", "St. Louis"),
        ("O'Neil", "O’Neil"),
        ("10-19 y", "10–19 y"),
    ],
)
def test_a_label_that_is_nearly_another_is_refused(usual, odd):
    cells = [usual, odd, usual]
    assert all(part in refusal("g", cells) for part in ("row 2", odd, "`labels`"))
    assert result("g", cells, labels="merge") == [usual] * 3
    assert result("g", cells, labels="exact") == cells


def test_signs_and_decimal_points_tell_labels_apart():
    assert result("nlevels(g)", ["A", "A+", "A-", "A*", "v1.1", "v11", "Peña", "Pena", ".", ".."]) == 10


@pytest.mark.parametrize("labels", ["check", "exact"])
def test_composed_and_decomposed_letters_are_the_same_text(labels):
    cells = ["Ren\u00e9", "Rene\u0301"]
    assert result("index(g)", cells, labels=labels) == [1, 1]
    assert result('g == "Rene\u0301"', cells, labels=labels) == [True, True]


@pytest.mark.parametrize("use", ["order(g)", "sort(g)", 'g < "3"'])
@pytest.mark.parametrize(
    ("cells", "culprit"),
    [
        (["9", "10", "11", "ten"], "ten"),
        (["30/01/2024", "02/02/2024", "unknown"], "unknown"),
        (["31/01/2024", "02/02/2024", "30/02/2024"], "30/02/2024"),
        (["10:00", "9:30"], "9:30"),
    ],
)
def test_numbers_and_times_that_are_read_as_text_are_not_sorted_by_letter(use, cells, culprit):
    assert f'"{culprit}"' in refusal(use, cells)
    assert result("nlevels(g)", cells) == len(cells)


def test_words_and_padded_times_sort_as_text():
    assert result("order(g)", ["b", "a", "1"]) == [3, 2, 1]
    assert result("order(g)", ["10:00", "09:30"]) == [2, 1]
