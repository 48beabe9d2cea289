"""Charts → PNG files, in one style. Importing this imports matplotlib, so only workers do."""

from ppc_cli.report.figures.page import png

__all__ = ["png"]
