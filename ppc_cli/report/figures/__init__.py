"""Charts → PNG, SVG or PDF, in one style. Importing this imports matplotlib, so only workers do."""

from ppc_cli.report.figures.page import rendered

__all__ = ["rendered"]
