"""The config's discrepancies → checks, with every fault that can be found before a fit."""

import ast
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ppc_cli.config import DEFAULT_CHECKS, Discrepancy
from ppc_cli.errors import InputError, listing, suggestion
from ppc_cli.expr import FUNCTIONS, Array, Call, Grouping, Name, Term, describe_shape, parse
from ppc_cli.expr.registry import Tail
from ppc_cli.files import read_bytes
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.python_function import PythonFunction
from ppc_cli.plan.rehearsal import rehearse
from ppc_cli.plan.suite import Check

MAX_ROWS = 100_000
TESTED = ("outcome", "residuals", "pearson", "misses")


def compile_checks(entries: Sequence[Discrepancy], names: FitNames, folder: Path, gate: bool) -> list[Check]:
    checks = []
    for position, entry in enumerate(entries):
        if entry.stat == DEFAULT_CHECKS:
            continue
        with names.places.at("discrepancies", position):
            for check in _checks(entry, names.places.of("discrepancies", position), names, folder):
                _refuse_faults(check, names, gate)
                checks.append(check)
    repeats = Counter(check.name for check in checks)
    checks = [
        replace(check, name=f"{check.name} by {check.by_text}")
        if repeats[check.name] > 1 and check.by_text and check.name == check.text
        else check
        for check in checks
    ]
    seen: dict[str, Check] = {}
    for check in checks:
        if seen.setdefault(check.name, check) is not check:
            raise InputError(f"{check.place}: `{check.name}` also names {seen[check.name].place}. Give it a `name`.")
    return checks


def _checks(entry: Discrepancy, place: str, names: FitNames, folder: Path) -> Iterator[Check]:
    text = entry.stat or entry.python or ""
    statistics: Mapping[str, Term | PythonFunction] = (
        {"": _python_function(text, names, folder)} if entry.python else compile_stat(text, names)
    )
    for outcome, statistic in statistics.items():
        is_term = isinstance(statistic, Term)
        used = tested_outcomes(statistic) if isinstance(statistic, Term) else statistic.outcomes
        if entry.by and isinstance(statistic, Term):
            names.refuse_misaligned(statistic, used, grouped=True)
        name = entry.name or text
        yield Check(
            f"{name}({outcome})" if outcome else name,
            f"{text}({outcome})" if outcome and is_term else text,
            place,
            statistic,
            compile_by(entry.by, names, used),
            ", ".join(entry.by),
            entry.against,
            entry.gate,
            entry.tail or natural_tail(statistic),
            label=names.label_of(text, statistic),
        )


def natural_tail(statistic: Term | PythonFunction) -> Tail:
    if isinstance(statistic, PythonFunction) or statistic.bare.function is None:
        return "both"
    if statistic.bare.calls("c") and len(tails := set(map(natural_tail, statistic.bare.args))) == 1:
        return tails.pop()
    return statistic.bare.function.tail


def tested_outcomes(term: Term) -> list[str]:
    return list(dict.fromkeys(source.name for source in term.sources(*TESTED)))


def compile_stat(text: str, names: FitNames) -> dict[str, Term]:
    """The statistic under "", or for a bare function name and several outcomes, one under each outcome."""
    node = parse(text)
    if isinstance(node, Name) and node.name in FUNCTIONS and not _is_own_statistic(node.name, names):
        if not FUNCTIONS[node.name].takes(1):
            raise InputError(f"`{text}` needs its arguments: write {FUNCTIONS[node.name].signature}.")
        call = Call(node.name, (Name("y"),), f"{node.name}(y)", 2)
        several = len(names.outcomes) > 1
        return {
            name if several else "": names.with_names({"y": names.outcome(outcome)}).compile(call)
            for name, outcome in names.outcomes.items()
        }
    if isinstance(node, Name) and not (names.meanings(node.name) or names.table.by_case(node.name) or text == "y"):
        known = [*(name for name in FUNCTIONS if name.isidentifier()), DEFAULT_CHECKS, *names.known_names()]
        raise InputError(f"`{node.name}` is no function or name. {suggestion(node.name, known)}")
    term = names.compile(node)
    if not tested_outcomes(term):
        raise InputError(
            f"`{text}` uses no outcome, so it is the same for the data and every replicate. Write it in terms of "
            f"{listing(f'`{name}`' for name in names.outcomes)}; to summarise parameters, use `quantities`."
        )
    names.refuse_gaps(term)
    names.refuse_misaligned(term, tested_outcomes(term))
    return {"": term}


def _is_own_statistic(name: str, names: FitNames) -> bool:
    """Whether the config gave this name to a statistic. A column or an input never hides a function."""
    if name in names.outcomes:
        return names.outcomes[name].observed is None
    return name in names.definitions and not any(name in each.aliases for each in names.outcomes.values())


def compile_by(texts: Sequence[str], names: FitNames, outcomes: Sequence[str]) -> Grouping | None:
    factors = []
    for text in texts:
        term = names.compile(parse(text))
        if term.value is None:
            raise InputError(
                f"`by: {text}` uses `{term.sources()[0].name}`. Groups must be the same for the data and every "
                "replicate, so they may use no outcome or parameter. Use a mask in the `stat`, as in y[y > 0]."
            )
        names.refuse_gaps(term)
        names.refuse_misaligned(term, outcomes)
        for name in outcomes:
            observed = names.outcomes[name].observed
            shape = observed.shape if observed else names.variables[name].shape
            if len(term.value.shape) != 1 or shape[:1] not in (term.value.shape, (None,)):
                raise InputError(
                    f"`by: {text}` has {describe_shape(term.value.shape)}, but `{name}` has {describe_shape(shape)}. "
                    "Give one group for each observation."
                )
        factors.append(term.value)
    return Grouping.of(factors) if factors else None


def refuse_too_many(rows: int) -> None:
    if not 0 < rows <= MAX_ROWS:
        raise InputError(f"this gives {rows:,} rows of results; from 1 to {MAX_ROWS:,} are allowed. Summarise more.")


def _refuse_faults(check: Check, names: FitNames, gate: bool) -> None:
    refuse_too_many(len(check.by.labels) if check.by else 1)
    if not isinstance(check.statistic, Term):
        return
    _refuse_order(check.statistic, names)
    observed = rehearse(check.statistic, names.outcomes, names.variables, check.by)
    if observed is None:
        return
    refuse_too_many(math.prod(observed.shape))
    needs_fit = any(
        source.kind not in ("outcome", "observed") or names.outcomes[source.name].observed is None
        for source in check.statistic.sources()
    )
    if gate and check.gate and check.against is None and not needs_fit and np.isnan(observed).all():
        raise InputError(
            f"`{check.text}` is undefined for the observed data{' in every group' if check.by else ''}. Look for a "
            "condition that no row meets, a group of one row, or 0/0; or set `gate: false`."
        )


def _refuse_order(statistic: Term, names: FitNames) -> None:
    for part in statistic.walk():
        if part.calls("autocorr", "switches", "longest_run", "lag", "diff", "cumsum"):
            for source in part.args[0].sources("outcome"):
                if names.outcomes[source.name].is_lagged:
                    raise InputError(
                        f"`{part.text}` depends on the order of `{source.name}`, but each of its values is replicated "
                        "given the observed past, so the replicates are no series and a right model would fail. Check "
                        f"the residuals instead, with temporal_autocorr({source.name}, time) or default_checks."
                    )


def _python_function(text: str, names: FitNames, folder: Path) -> PythonFunction:
    """The file is only parsed here. It runs in a worker, and never for `ppc validate`."""
    file, _, name = text.rpartition(":")
    if not (file and name.isidentifier()):
        raise InputError(f"`python: {text}` is wrong. Write file.py:function.")
    source = read_bytes(folder / file)
    try:
        tree = ast.parse(source, file)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"Python cannot read it: {error}.") from None
    if name.encode() not in source and not any(isinstance(node, ast.ImportFrom) for node in tree.body):
        functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        raise InputError(f"{file} has no function `{name}`. {suggestion(name, functions, 'functions')}")

    data: dict[str, Array] = {name: each.raw for name, each in names.inputs.items() if each.value is not None}
    for each in data if names.cut else ():
        taken = names.along_outcome(Term(each, value=names.inputs[each].value), each)
        data[each] = taken.constant.numbers[0].astype(data[each].dtype)
    for get, known in ((names.data.column, names.table.names), (names.data.definition, names.definitions)):
        for each in known:
            # A column that cannot be read, or a definition of parameters, is simply not offered.
            with suppress(InputError):
                data[each] = names.along_outcome(get(each)).constant.data[0]
    for each in names.data.undeclared.keys() - data.keys():
        with suppress(InputError):
            data[each] = names.undeclared_field(each).constant.data[0]
    tested = {name: each for name, each in names.outcomes.items() if each.observed is not None} or names.outcomes
    aliases = {alias: name for name, each in tested.items() for alias in each.aliases}
    aliases |= {each.input: name for name, each in tested.items() if each.input and not names.data.meanings(each.input)}
    replicates = {each.replicate_variable for each in names.outcomes.values()}
    parameters = tuple(variable for variable in names.variables if variable not in replicates)
    return PythonFunction(source, str((folder / file).absolute()), name, data, tuple(tested), aliases, parameters)
