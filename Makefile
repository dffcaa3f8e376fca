PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers

.PHONY: demo test lint bench

# The sample data is unfair by design, so the demo expects the gate to fail with exit code 1.
demo: .venv/installed
	$(BIN)/fairaudit measure --config configs/sospital_independence.yaml; test $$? -eq 1
	@echo
	$(BIN)/fairaudit mitigate --config configs/sospital_independence.yaml; test $$? -le 1

test: lint
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed $(PEERS)/installed
	$(BIN)/python -m benchmarks.measure_speed --peers $(PEERS)/bin/python

$(BIN)/python:
	$(PYTHON) -m venv .venv

# pip compiles no bytecode for an editable install, and start-up time depends on it.
.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q fairaudit
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

$(PEERS)/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@
