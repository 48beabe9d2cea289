# Each target works alone: it makes .venv and installs what it needs. `ppc` fetches CmdStan itself.
PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
TESTS ?= --numprocesses auto --maxprocesses 8 --dist worksteal
QUICK := tests/config tests/data tests/expr tests/stats tests/report tests/studies tests/test_docs.py tests/test_samplers.py \
	tests/checks/test_guards.py tests/checks/test_results.py tests/checks/test_row_order.py tests/library/test_formulas.py \
	tests/model/test_refusals.py tests/model/test_syntax.py tests/model/test_unusual_programs.py

.PHONY: demo quick test test-lowest lint bench bench-features bench-library bench-derived bench-brms bench-errors

demo: .venv/installed
	$(BIN)/ppc run configs/whitethroat.yaml

quick: .venv/installed-dev
	$(BIN)/pytest $(QUICK) $(TESTS)

test: lint
	$(BIN)/ppc setup
	$(BIN)/pytest $(TESTS)

# An old matplotlib calls names that today's pyparsing deprecates, and the tests treat warnings as errors.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/ppc setup
	$(LOWEST)/bin/pytest -W ignore::pyparsing.PyparsingDeprecationWarning $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python benchmarks/speed.py --no-r

bench-features: .venv/installed-dev
	$(BIN)/python benchmarks/features.py

bench-library: .venv/installed-dev
	$(BIN)/python benchmarks/library.py

bench-derived: .venv/installed-dev
	$(BIN)/python benchmarks/derived.py

bench-brms: .venv/installed-dev
	$(BIN)/python benchmarks/against_brms.py

bench-errors: .venv/installed-dev
	$(BIN)/python benchmarks/error_rates.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Most of an install is compiling modules that a run never imports.
.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
	-$(BIN)/python -m compileall -qq -j 0 .venv/lib ppc_cli
	touch $@ .venv/installed

# From scratch each time, since an installed version that meets a lowered minimum would stay.
$(LOWEST)/installed: .venv/installed-dev
	$(PYTHON) -m venv --clear --without-pip $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[dev]'
	touch $@
