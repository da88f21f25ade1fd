PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --editable

.PHONY: demo test lint bench bench-gpu chaos

demo: .venv/serving
	$(BIN)/tactful demo $(ARGS)

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is a folder with the OffensEval splits; docs/performance.md has the method.
bench: .venv/everything
	$(BIN)/python -m benchmarks $(DATA) $(ARGS)

bench-gpu: .venv/everything
	$(BIN)/python -m benchmarks.gpu $(DATA) $(ARGS)

chaos: .venv/everything
	$(BIN)/python -m benchmarks.chaos $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/serving: pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/everything: pyproject.toml | $(BIN)/uv
	$(INSTALL) '.[dev]'
	touch $@ .venv/serving
