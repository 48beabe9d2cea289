"""YAML → a validated, frozen Config."""

from ppc_cli.config.load import Config, Model, load_config
from ppc_cli.config.schema import DEFAULT_CHECKS, Calibrate, Data, Discrepancy, Plot, Sampler

__all__ = ["DEFAULT_CHECKS", "Calibrate", "Config", "Data", "Discrepancy", "Model", "Plot", "Sampler", "load_config"]
