# `make check` and `make test` set up whatever they need on Debian or Ubuntu.

PYTHON ?= python3
BIN := .venv/bin

# The tests start thousands of processes: none should compile the package, or spin idle threads.
unexport PYTHONDONTWRITEBYTECODE
test quick slow: export OPENBLAS_NUM_THREADS = 1

.PHONY: check test quick slow lint setup

check: setup  ## Measure the shipped WGSL and GLSL kernels.
	$(BIN)/kernel-ledger check --backend wgpu
	$(BIN)/kernel-ledger check --backend vulkan

test: setup node_modules/.installed
	@scripts/need validation
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup -m "not slow"

slow: setup  ## The long runs of sound kernels, which show a false alarm.
	$(BIN)/pytest -m slow

quick: .venv/.installed  ## The tests that launch no shader.
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(addprefix tests/,cases claims contracts core ledger ops)

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/.installed
	@scripts/need vulkan

.venv/.installed: pyproject.toml constraints.txt
	@scripts/need python $(PYTHON)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@touch $@

# GitHub's OpenAPI spec, to which the tests hold every request.
node_modules/.installed: package.json
	@scripts/need npm
	npm install --no-package-lock --no-audit --no-fund --ignore-scripts --silent
	@touch $@
