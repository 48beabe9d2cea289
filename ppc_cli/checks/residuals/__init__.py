"""The default checks: patterns in the residuals that each draw leaves."""
