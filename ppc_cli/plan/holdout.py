"""`holdout` → which observations each refit leaves out, and the checks that their replicates face."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace

import numpy as np

from ppc_cli.config import DEFAULT_CHECKS, Config, Discrepancy, Holdout
from ppc_cli.errors import InputError, counted
from ppc_cli.expr import Array, Source, Term, parse
from ppc_cli.model.description import Masking
from ppc_cli.plan.columns import is_from_outcome
from ppc_cli.plan.cut import Cut, taken
from ppc_cli.plan.defaults import held_out_checks
from ppc_cli.plan.discrepancies import compile_by, compile_checks
from ppc_cli.plan.inspection import inspect
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.suite import Censoring, Check, Outcome, Suite

NEVER = -1  # the fold of a row that is always fitted
_POOLING = ("scale", "group_mean", "group_sum", "group_first", "ave", "cumsum")
NO_ONE_FIT = "it reads parameters, of which each fold has its own"


@dataclass(frozen=True)
class HeldOutcome:
    folds: Array  # of each row
    units: Array  # each value's entry of the mask, in the outcome's shape
    replicate: Term


@dataclass(frozen=True)
class HoldoutPlan:
    words: str
    count: int  # of refits
    outcomes: Mapping[str, HeldOutcome]
    unit_folds: Array
    suite: Suite  # whose outcomes are the rows that are ever held out
    variables: tuple[str, ...]  # of the fit, that its checks read
    left_out: Mapping[str, str]


def replicate_field(outcome: str) -> str:
    return f"held-out {outcome}"


def plan_holdout(
    config: Config, suite: Suite, names: FitNames, masking: Masking, previous: Array | None
) -> tuple[HoldoutPlan, FitNames]:
    """`previous` gives the row that each row's error follows, where the library knows that."""
    options = config.file.holdout
    assert options
    outcomes = {name: each for name, each in suite.outcomes.items() if each.law and each.observed}
    if not outcomes:
        raise InputError("no entry of `outcomes` is data that the model gives a distribution. List those data too.")
    _refuse_leaks(outcomes, names, masking)
    words, folds = _folds(options, outcomes, names, config.file.sampler.seed)
    held = {name: HeldOutcome(folds[name], _units(each), each.replicate) for name, each in outcomes.items()}
    for name, each in outcomes.items():
        _refuse_lags(each, folds[name], previous, is_test_set=bool(options.where))
    rows = np.flatnonzero(next(iter(folds.values())) != NEVER) if options.where else None
    own = {name: _held_out(each, rows) for name, each in outcomes.items()}
    cut = (
        names.cut
        if rows is None
        else Cut.within(names.cut, rows, next(iter(outcomes.values())), names.shapes, names.table)
    )
    held_names = FitNames(names.data, names.inputs, names.variables, own, "tested", cut)
    listed = _listed(config, held_names, is_one_fit=rows is not None)
    defaults = [
        replace(check, gate=suite.gates_defaults)
        for name, each in own.items()
        for check in (held_out_checks(each, inspect(each, held_names), held_names) if name in suite.inspections else ())
        if check.name not in suite.listed_names
    ]
    read = (source for each in listed if isinstance(each.statistic, Term) for source in each.statistic.sources("stan"))
    variables = {source.name for source in read}
    light = replace(suite, outcomes=own, checks=(*defaults, *listed), quantities=(), plots=(), log_lik=None)
    reason = NO_ONE_FIT if rows is None else "it needs the rows that are fitted"
    return HoldoutPlan(
        words=words,
        count=1 + max(int(each.max()) for each in folds.values()),
        outcomes=held,
        unit_folds=_unit_folds(held, masking.size),
        suite=replace(
            light, is_calibrated=False, has_refits=False, max_treedepth=None, roles={}, twins={}, inspections={}
        ),
        variables=tuple(sorted(variables)),
        left_out=dict.fromkeys(sorted(suite.listed_names - {each.name for each in listed}), reason),
    ), held_names


def _refuse_leaks(outcomes: Mapping[str, Outcome], names: FitNames, masking: Masking) -> None:
    remedy = "so held-out rows would reach their own fit. Give that number as a constant."
    if masking.leak:
        raise InputError(f"{masking.leak}, {remedy}")
    parts = ((name, part) for name, given in names.inputs.items() if given.term for part in given.term.walk())
    for name, part in parts:
        is_summary = part.function is not None and part.function.kind == "Summaries" and not part.calls("length")
        is_pooled = is_summary or part.calls(*_POOLING)
        if is_pooled and any(is_from_outcome(part.args[0], each) for each in outcomes.values()):
            raise InputError(f"the input `{name}` uses `{part.text}`, {remedy}")


def _folds(
    options: Holdout, outcomes: Mapping[str, Outcome], names: FitNames, seed: int
) -> tuple[str, dict[str, Array]]:
    """The plan in words, and the fold of each row of each outcome."""
    if not all(each.values.ndim for each in outcomes.values()):
        raise InputError("a single number cannot be split into rows to fit and rows to predict.")
    if options.where:
        compile_by([options.where], names, list(outcomes))
        flags = names.compile(parse(options.where)).constant.numbers[0]
        if not np.isin(flags, (0, 1)).all():
            raise InputError(f"`where: {options.where}` must be true or false for each row, as `year == 2020` is.")
        if flags.all() or not flags.any():
            left = "none is left to fit" if flags.all() else "the test set has no rows"
            raise InputError(
                f"`where: {options.where}` holds for {int(flags.sum()):,} of {len(flags):,} rows, so {left}."
            )
        words = f"{counted(int(flags.sum()), 'row')} where {options.where}"
        return words, dict.fromkeys(outcomes, np.where(flags, 0, NEVER))
    groups = compile_by(options.by, names, list(outcomes))
    keys = {name: groups.codes if groups else _row_keys(each) for name, each in outcomes.items()}
    distinct, by = np.unique(np.concatenate(list(keys.values()))), ", ".join(options.by)
    if groups and len(distinct) == 1:
        raise InputError(f"`by: {by}` has only one group, so no rows would be left to fit. Choose another column.")
    if len(distinct) < 2 or ("folds" in options.model_fields_set and options.folds > len(distinct)):
        things = counted(len(distinct), "group" if groups else "row")
        raise InputError(f"with {things}, some of the {options.folds:,} folds would have no rows. Ask for fewer.")
    count = min(options.folds, len(distinct))
    dealt = np.random.default_rng([seed, 10]).permutation(len(distinct)) % count
    words = f"{count:,} folds of whole groups of {by}" if groups else f"{count:,} folds"
    return words, {name: dealt[np.searchsorted(distinct, each)] for name, each in keys.items()}


def _row_keys(outcome: Outcome) -> Array:
    """Equal for the values that come from one row of the data."""
    assert outcome.observed and outcome.law
    if outcome.observed.rows is not None:
        return outcome.observed.rows
    units = _units(outcome)
    return np.unique(units, return_inverse=True)[1] if units.ndim == 1 and np.ptp(units) else np.arange(len(units))


def _units(outcome: Outcome) -> Array:
    assert outcome.law
    seen, shape = outcome.law.observations, outcome.values.shape
    if seen and not (outcome.refeed or seen.is_whole):
        raise InputError(f"the program scores only part of `{outcome.name}`. Remove its own replicate, for ppc's.")
    return (seen.unit if seen else np.arange(outcome.values.size)).reshape(shape, order="F")


def _unit_folds(outcomes: Mapping[str, HeldOutcome], size: int) -> Array:
    found = np.full(size, NEVER)
    for name, each in outcomes.items():
        folds = np.broadcast_to(each.folds.reshape(-1, *[1] * (each.units.ndim - 1)), each.units.shape)
        found[each.units] = folds
        if (found[each.units] != folds).any():
            raise InputError(
                f"the model gives several rows of `{name}` one joint distribution, so they cannot be held out apart. "
                "Keep them together with `by`."
            )
    return found


def _refuse_lags(outcome: Outcome, folds: Array, previous: Array | None, *, is_test_set: bool) -> None:
    is_held, seen = folds != NEVER, outcome.law.observations if outcome.law else None
    if seen and seen.moment is not None and is_test_set:
        moments = seen.moment.reshape(outcome.values.shape, order="F")
        feeds_fit = moments[is_held].min() < moments[~is_held].max()
    else:
        earlier = np.arange(-1, len(folds) - 1).clip(0) if previous is None else previous
        feeds_fit = (is_held[earlier] & ~is_held).any()
    if outcome.is_lagged and (feeds_fit or not is_test_set):
        raise InputError(
            f"each value of `{outcome.name}` is predicted from earlier ones, so held-out rows would reach their own "
            "fit. Sort the rows by time, and hold out the last ones with `where`."
        )


def _held_out(outcome: Outcome, rows: Array | None) -> Outcome:
    replicate = Term(outcome.replicate.text, source=Source("stan", replicate_field(outcome.name)))
    outcome = replace(outcome, replicate=replicate, residuals=None, second_replicate=None)
    if rows is None:
        return outcome
    lower, upper = (
        None if each is None else np.broadcast_to(each, outcome.values.shape)[rows]
        for each in (outcome.lower, outcome.upper)
    )
    return replace(
        outcome,
        observed=taken(Term("", value=outcome.observed), rows, outcome.values.ndim).constant,
        lower=lower,
        upper=upper,
        censoring=outcome.censoring and Censoring(*(each[rows] for each in astuple(outcome.censoring))),
    )


def _listed(config: Config, names: FitNames, *, is_one_fit: bool) -> list[Check]:
    def compiled(entries: Sequence[Discrepancy]) -> list[Check]:
        return compile_checks(entries, names, config.folder, gate=False)

    def usable() -> Iterator[Discrepancy]:
        for entry in config.file.discrepancies or ():
            checks: list[Check] = []
            with suppress(InputError):
                checks = compiled([entry])
            terms = (each.statistic for each in checks if isinstance(each.statistic, Term))
            reads_fit = any(each.sources("stan") for each in terms)
            # The entries keep their positions, which messages name.
            yield entry if checks and (is_one_fit or not reads_fit) else Discrepancy(stat=DEFAULT_CHECKS)

    return compiled(list(usable()))
