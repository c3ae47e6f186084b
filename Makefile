PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

.PHONY: report test test-all lint refresh lock

report: .venv/installed
	$(BIN)/pmxreport build params/study.yml

test: lint
	$(BIN)/pytest -n auto --dist loadscope -m "not slow"

# Before a release, and after a change to the tutorial, --watch or clusters.
test-all: lint
	$(BIN)/pytest -n auto --dist loadscope

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After a change that is meant to move the example's outputs or the keys.
refresh: .venv/installed
	$(BIN)/pmxreport refresh notebooks/*.ipynb
	$(BIN)/python -m pmxreport.start.schema > params/schema.json
	$(BIN)/python docs/refresh.py

# Needs uv. Versions already in the lock are kept; pass UPGRADE=--upgrade to move them.
lock:
	uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate $(UPGRADE) --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

# pip compiles what it installs, but not an editable package.
.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) .
	$(BIN)/python -m compileall -q lib
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) ".[dev]"
	touch $@
