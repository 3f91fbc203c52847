PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CHECKED_TESTS = $(shell grep -rl --include='*.py' pytest.mark.checked tests)

.PHONY: demo test lint test-plain test-checked bench

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py

# The linters use one core, so the tests start beside them.
test: $(VENV)/.dev
	$(MAKE) -j 2 lint test-plain
	$(MAKE) test-checked

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-plain: $(VENV)/.dev
	$(BIN)/pytest -q -n 2

# The kernels' oracle tests again, with every access checked. By file, so that each kernel compiles once.
test-checked: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2 --dist loadfile -m checked $(CHECKED_TESTS)

# PARTS="knn forest" runs only those parts.
bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks $(PARTS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

$(VENV)/.peers: $(VENV)/.installed benchmarks/requirements.txt
	$(BIN)/python -m pip install -q -r benchmarks/requirements.txt
	touch $@
