"""The Stan language: its syntax tree, types and flow of data, and enough evaluation to follow the data."""
