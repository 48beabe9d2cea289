"""A config and the description of its model → a suite: names, outcomes, discrepancies and defaults."""
