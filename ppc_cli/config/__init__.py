"""YAML → a validated, frozen Config."""

from ppc_cli.config.load import Config, Model, load_config
from ppc_cli.config.schema import DEFAULT_CHECKS, Calibrate, Data, Discrepancy, Holdout, Plot, PriorCheck, Sampler

__all__ = [
    "DEFAULT_CHECKS",
    "Calibrate",
    "Config",
    "Data",
    "Discrepancy",
    "Holdout",
    "Model",
    "Plot",
    "PriorCheck",
    "Sampler",
    "load_config",
]
