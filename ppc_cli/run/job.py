"""A config with everything read and checked, ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ppc_cli.checks.again import Stan
from ppc_cli.config import Calibrate
from ppc_cli.engine.existing import ExistingFit
from ppc_cli.engine.generate import CompletedFit
from ppc_cli.engine.sample import Fit
from ppc_cli.errors import InputError, listing
from ppc_cli.plan.suite import Suite
from ppc_cli.studies.mending import Mender
from ppc_cli.studies.plans import Studies


@dataclass(frozen=True)
class Options:
    plots: bool = True
    refit: bool = False  # ignore cached fits
    prior_only: bool = False


@dataclass(frozen=True)
class ModelJob:
    name: str
    suite: Suite
    fit: Fit | ExistingFit | CompletedFit
    stan: Stan | None
    source: str | None  # of the program, for a person to read
    refusal: str  # why its likelihood was not read
    priors: tuple[str, ...]  # of a library model, in words
    calibrate: Calibrate | None
    inputs: Mapping[str, tuple[str, str]]  # each input's size, and where it came from
    notes: tuple[str, ...]
    provenance: Mapping[str, Any]
    mender: Mender  # as yet unused; each fit takes a copy
    studies: Studies | None


@dataclass(frozen=True)
class Job:
    name: str
    alpha: float
    models: tuple[ModelJob, ...]
    notes: tuple[str, ...]
    provenance: Mapping[str, Any]

    def only_model(self, name: str | None) -> ModelJob:
        chosen = [model for model in self.models if name in (None, model.name)]
        if len(chosen) != 1:
            raise InputError(f"choose one model with --model: {listing(model.name for model in self.models)}.")
        return chosen[0]
