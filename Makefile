PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed .venv/kernels
	$(BIN)/python examples/figure2.py

test: .venv/installed-test .venv/kernels
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# numba's cache notices a change to a kernel's own file, but not to the helpers that are pasted into it.
.venv/kernels: observables/compiled.py $(wildcard observables/chain/*.py) | .venv/installed
	find maxent observables -name '*.nb[ic]' -delete
	touch $@

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
