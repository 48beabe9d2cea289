"""First configs: one written for a model and a data file, or a shipped example."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import wrap

import yaml

from ppc_cli.config import Data, load_config
from ppc_cli.config.load import Places
from ppc_cli.data.binding import size_names
from ppc_cli.data.declaration import Declaration
from ppc_cli.data.gaps import gaps_in_inputs
from ppc_cli.data.names import DataNames
from ppc_cli.data.stan_data import is_stan_data, read_stan_data
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError, listing, suggestion
from ppc_cli.expr import Name, quote_name
from ppc_cli.expr.syntax import walk
from ppc_cli.files import read_bytes, shipped
from ppc_cli.model.describe import preview
from ppc_cli.model.description import replicated
from ppc_cli.model.library.families import Family
from ppc_cli.model.library.formula import Formula
from ppc_cli.model.library.request import data_block, find_model, matrix_form
from ppc_cli.model.library.suggestion import suggest_family
from ppc_cli.model.program import Program, read_program
from ppc_cli.model.reading.facts import Unreadable
from ppc_cli.plan.replicates import WAY_OUT
from ppc_cli.progress import printable
from ppc_cli.run.prepare import prepare_job

_OPENING = "# Check it with `ppc validate`, and run it with `ppc run`. Paths are relative to this file."
_CLOSING = """
# Without `discrepancies`, a default set suits the outcome's type. `ppc functions` lists what you can use.
# discrepancies:
#   - max
#   - name: upper_tail
#     stat: quantile({outcome}, 0.9)
"""


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("configs").glob("*.yaml"))}


def example_files(name: str) -> dict[Path, bytes]:
    """The config first, and then the files that it names, all in the current folder."""
    if name not in examples():
        raise InputError(f"there is no example `{name}`. {suggestion(name, examples(), 'examples')}")
    text = examples()[name].read_text(encoding="utf-8")
    named = dict.fromkeys(re.findall(r"\b(?:data|programs)/[\w.]+\.\w+", text))
    for path in named:
        text = text.replace(path, Path(path).name)
    return {Path(f"{name}.yaml"): text.encode()} | {
        Path(Path(path).name): (shipped("configs") / path).read_bytes() for path in named
    }


def write_new(files: Mapping[Path, bytes]) -> None:
    if existing := [path for path in files if path.exists() or path.is_symlink()]:
        raise InputError(f"{listing(existing)} would be overwritten. Move it, or work in another folder.")
    for path, content in files.items():
        with path.open("xb") as file:
            file.write(content)


def _scalar(text: str) -> str:
    return yaml.safe_dump([text], allow_unicode=True, width=10**6)[2:].strip() if "\n" not in text else repr(text)


def _comment(text: str) -> str:
    return " ".join(printable(text).split())


def starter_config(model: str, data: Path, target: Path) -> str:
    found = find_model(model, Path())
    program = data_block(*matrix_form(found)) if isinstance(found, Family) else read_program(found)
    declarations = program.declared("data")
    model_text = os.path.relpath(model, target.parent) if model.endswith(".stan") else model
    is_inputs_file = is_stan_data(data)
    lines = [
        _OPENING,
        f"{'inputs_file' if is_inputs_file else 'data'}: {_scalar(os.path.relpath(data, target.parent))}",
        f"model: {_scalar(model_text)}",
        "",
    ]
    if is_inputs_file:
        table, given = Table.empty(), set(read_stan_data(data))
    else:
        in_use = [name for name, each in declarations.items() if each.sizes]
        table, given = Table.read(read_bytes(data), str(data), Data(path=str(data)), in_use), set()
        lines += [f"# The columns: {_comment(listing(map(quote_name, table.names), 60))}"]
    inputs = list(
        _input_lines(
            {name: each for name, each in declarations.items() if name not in given}, size_names(declarations), table
        )
    )
    lines += ["inputs:", *inputs] if inputs else []
    outcome, outcome_lines = (
        ("y", []) if isinstance(found, Family) else _outcome_lines(program, "\n".join(lines), target)
    )
    return "\n".join([*lines, *outcome_lines]) + "\n" + _CLOSING.format(outcome=outcome)


def formula_config(texts: Sequence[str], model: str | None, data: Path, target: Path) -> str:
    formulas = [Formula.parse(each) for each in texts]
    nodes = [*formulas[0].response().values(), *(node for each in formulas for node in each.terms.variables())]
    in_use = {part.name for node in nodes for part in walk(node) if isinstance(part, Name)}
    table = Table.read(read_bytes(data), str(data), Data(path=str(data)), in_use)
    names = DataNames(table, {}, Places({(): "--formula"}))
    for each in sorted(in_use):
        names.name(each)
    family, reason = (model, "") if model else suggest_family(formulas[0], names)
    path = _scalar(os.path.relpath(data, target.parent))
    has_gaps = bool(gaps_in_inputs(names, nodes))
    lines = [
        _OPENING,
        *(
            ["data:", f"  path: {path}", "  missing: drop  # some rows lack a value that the formula uses"]
            if has_gaps
            else [f"data: {path}"]
        ),
        f"model: {_scalar(family)}{f'  # {reason}' if reason else ''}",
        *(
            [f"formula: {_scalar(texts[0])}"]
            if len(texts) == 1
            else ["formula:", *(f"  - {_scalar(each)}" for each in texts)]
        ),
        "",
        f"# The columns: {_comment(listing(map(quote_name, table.names), 60))}",
    ]
    config = "\n".join(lines) + "\n" + _CLOSING.format(outcome="y")
    prepare_job(target.stem, load_config(config.encode(), target.name, target.parent))
    return config


def _input_lines(declarations: Mapping[str, Declaration], sizes: set[str], table: Table) -> Iterator[str]:
    if inferred := [name for name in declarations if name in sizes]:
        yield f"  # Inferred from the others: {listing(inferred, 30)}"
    for name, each in declarations.items():
        if name in sizes:
            continue
        is_index = each.type == "int" and each.lower == "1" and each.upper in sizes
        shape = "index({})" if is_index else "cbind({})" if len(each.sizes) == 2 else "{}"
        if each.sizes and (column := table.find(name)):
            yield f"  {name}: {_scalar(shape.format(quote_name(column)))}  # {each.text}"
        elif each.default:
            example = shape.format("COLUMN") if each.sizes else each.default
            yield f"  # {name}: {example}  # optional: {each.text}"
        else:
            yield f"  # TODO {name}: {shape.format('COLUMN') if each.sizes else 'NUMBER'}  # {each.text}"


def _laws(program: Program, config: str, target: Path) -> dict[str, str]:
    """Each outcome's distribution in words. The data can decide which the outcomes are, so they are tried first."""
    try:
        (model,) = prepare_job(target.stem, load_config(config.encode(), target.name, target.parent)).models
    except Unreadable as error:
        raise InputError(str(error).partition(f"of {program.name}. ")[2].removesuffix(WAY_OUT)) from None
    except InputError:
        return preview(program)
    return {name: each.law.words for name, each in model.suite.outcomes.items() if each.law} or preview(program)


def _outcome_lines(program: Program, config: str, target: Path) -> tuple[str, list[str]]:
    data, generated = program.declared("data"), program.declared("generated quantities")
    if paired := [name for name in replicated(generated) if name in data]:
        return paired[0], ["", f"# Checked against the program's own replicates: {listing(paired)}"]
    try:
        laws = _laws(program, config, target)
    except InputError as error:
        return "y", [
            "",
            *(f"# {line}" for line in wrap(_comment(f"The likelihood was not read. {error}"), 116)),
            "# TODO Name the outcome and its replicate: a generated quantity, or a draw from the parameters.",
            f"# The generated quantities: {listing(generated) or 'none'}",
            f"# The parameters: {listing(program.declared('parameters', 'transformed parameters'), 30)}",
            "# outcomes:",
            "#   OUTCOME: REPLICATE",
        ]
    lines = [f"#   {name} ~ {_comment(words)}" for name, words in laws.items()]
    return quote_name(next(iter(laws))), [
        "",
        "# The outcomes. `ppc stan` shows their replicates.",
        *lines,
    ]
