"""A config with everything read and checked, ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ppc_cli.config import Calibrate
from ppc_cli.engine.existing import ExistingFit
from ppc_cli.engine.sample import Fit
from ppc_cli.plan.suite import Suite


@dataclass(frozen=True)
class ModelJob:
    name: str
    suite: Suite
    fit: Fit | ExistingFit
    calibrate: Calibrate | None
    inputs: Mapping[str, tuple[str, str]]  # each input's size, and where it came from
    notes: tuple[str, ...]
    provenance: Mapping[str, Any]


@dataclass(frozen=True)
class Job:
    name: str
    alpha: float
    models: tuple[ModelJob, ...]
    notes: tuple[str, ...]
    provenance: Mapping[str, Any]
