PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test install lint bench models

run: install
	$(BIN)/fieldseg run --camera simulated

test: install
	$(BIN)/pytest -q -n 2 --dist loadfile

# Bytecode, as pip makes it for a wheel.
install: .venv/installed
	@$(BIN)/python -m compileall -q fieldseg

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .venv/plantcv
	$(BIN)/python -m benchmarks

models: install
	models/build.sh

.venv/plantcv:
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet 'plantcv==4.11.*'

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
# A GenTL simulator for the tests, which only this older wheel holds.
ifeq ($(shell uname -m),x86_64)
	-$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/tlsimu genicam==1.5.0
endif
	touch $@
