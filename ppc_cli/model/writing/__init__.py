"""Writing the generated quantities that draw from a likelihood."""
