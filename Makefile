PYTHON ?= python3
BIN := .venv/bin
# Two processes with one thread each: idle BLAS threads spin, and slow the other down.
PYTEST := JAX_PLATFORMS=cpu OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: study install test test-slow test-slurm test-gpu lint bench docs numbers lock

study: install
	$(BIN)/snakemake

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "saddlesweep needs Python 3.11 to 3.14: try make PYTHON=python3.13")'
	@$(PYTHON) -c 'import platform, sys; sys.exit((sys.platform, platform.machine()) == ("darwin", "x86_64") and "JAX has no build for Intel macOS. On Apple silicon, use a Python for arm64")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

test: install
	$(PYTEST) -m "not slow" --ignore tests/gpu

test-slow: install
	$(PYTEST) -m slow

test-slurm: install
	tests/slurm/with-slurm $(BIN)/pytest tests/slurm

test-gpu: install
	XLA_PYTHON_CLIENT_PREALLOCATE=false $(BIN)/pytest tests/gpu

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pip install --quiet --requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ONLY)

docs: install
	JAX_PLATFORMS=cpu $(BIN)/python docs/write_reference.py
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs site
	@echo "Open site/index.html"

numbers: install
	JAX_PLATFORMS=cpu $(BIN)/python tests/revisions/record.py $(CHANGED)

lock:
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra docs --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
