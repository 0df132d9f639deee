PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench system

demo: .venv/ready system
	$(BIN)/endoscc demo

test: .venv/ready system
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

bench: .venv/ready system
	$(BIN)/python -m benchmarks

system:
	@bash .ci/install-system-packages

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
