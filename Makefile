PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest

.PHONY: demo test test-oldest lint

demo: .venv/installed
	$(BIN)/python examples/figure2.py

test: .venv/installed-test
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

# Two versions of numba that share a cache can corrupt it.
test-oldest: $(OLDEST)/installed
	NUMBA_CACHE_DIR=$(abspath $(OLDEST))/kernels $(OLDEST)/bin/python -m pytest -q -n 2 --dist loadfile

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@

# Each lower bound becomes a pin, so one that cannot be installed fails here.
$(OLDEST)/installed: pyproject.toml
	test -x $(OLDEST)/bin/python || $(PYTHON) -m venv $(OLDEST)
	sed -n 's/^    "\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/python -m pip install -q -c $(OLDEST)/bounds.txt -e ".[test]"
	touch $@
