"""The built-in models: a family and a formula, or a matrix → a regression, its programs and its fit."""
