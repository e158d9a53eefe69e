PYTHON ?= python3
BIN := .venv/bin
# Programs, models and environments that the real-parts tests and benchmarks download.
export HILLGATE_TEST_CACHE ?= $(HOME)/.cache/hillgate-tests

.PHONY: demo test expected test-real lint bench

$(BIN)/hillgate: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[optimize,text-metrics]' -r requirements-dev.txt
	touch $@

demo: $(BIN)/hillgate
	$(BIN)/hillgate demo

test: .venv/dev
	$(BIN)/pytest -n auto --dist worksteal

expected: .venv/dev
	HILLGATE_RENEW_EXPECTED=1 $(BIN)/pytest tests/reports/test_expected.py

test-real: .venv/dev
	for script in tests/real/install/*.sh; do bash "$$script" || exit; done
	$(BIN)/pytest -n 2 --dist loadfile tests/real

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(BIN)/hillgate
	bash benchmarks/install.sh
	$(BIN)/python -m benchmarks.speed $(PARTS)
