"""The description of a model: its Stan program, and what that says of the data."""
