# Each target works alone: it makes .venv and installs what it needs. `ppc` fetches CmdStan itself.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench bench-features bench-library bench-errors

demo: .venv/installed
	$(BIN)/ppc run configs/whitethroat.yaml

test: lint
	$(BIN)/ppc setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python benchmarks/speed.py

bench-features: .venv/installed-dev
	$(BIN)/python benchmarks/features.py

bench-library: .venv/installed-dev
	$(BIN)/python benchmarks/library.py

bench-errors: .venv/installed-dev
	$(BIN)/python benchmarks/error_rates.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
