# Needs Python 3.11 or newer. Tacwright installs Lean by itself if it finds none.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

# One of the example's statements is false, so `prove` ends with status 1.
demo: .venv/.base
	$(BIN)/tacwright prove examples/Lemmas.lean --timeout 30; test $$? -eq 1

# By default the files with the fewest tests would come last, and some of those are the slowest.
test: .venv/.dev
	$(BIN)/tacwright doctor --install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile \
	  --no-loadscope-reorder $(PYTEST_FLAGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo "Python 3.11 or newer is needed; name one with PYTHON=..." >&2; exit 2; }
	$(PYTHON) -m venv .venv

# The demo does without the dev extra, which brings torch.
.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[dev]'
	@touch $@ .venv/.base
