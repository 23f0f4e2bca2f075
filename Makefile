PYTHON ?= python3
BIN := .venv/bin
# Twice the cores of a small machine, since the tests spend much of their time waiting.
WORKERS ?= 4

.PHONY: install demo test test-all lint pytest requirements

install: .venv/.installed

.venv/.installed: pyproject.toml requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Pehra needs Python 3.11 or later.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

# With TRAFFIC=1, sample orders keep coming for as long as the demo runs.
demo: install
ifeq ($(filter-out 0,$(TRAFFIC)),)
	$(BIN)/pehra demo
else
	@$(BIN)/pehra traffic --wait 900 >/dev/null & trap "kill $$! 2>/dev/null" EXIT INT TERM; $(BIN)/pehra demo
endif

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	tools="$$($(BIN)/python -m gateway.services.programs --with-linter)" \
		&& "$$tools/opa" check --strict rego \
		&& REGAL_DISABLE_VERSION_CHECK=1 "$$tools/regal" lint rego \
		&& "$$tools/opa" test rego

test: SELECTED := not slow
test test-all: install
	$(BIN)/python -m compileall -q -j0 audit brokers gateway killswitch ratelimit
	$(BIN)/python -m gateway.services.programs --with-linter >/dev/null
	$(MAKE) --no-print-directory --jobs 2 --keep-going lint pytest SELECTED="$(SELECTED)"

pytest:
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder -m "$(SELECTED)"

# Re-pins every package from the ranges in pyproject.toml. Needs uv.
requirements:
	uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 \
		pyproject.toml --output-file requirements.txt
	uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 \
		pyproject.toml --extra dev --constraint requirements.txt --output-file requirements-dev.txt
