"""Posterior predictive checks: a test runner for Bayesian models."""

__version__ = "0.1.0"
