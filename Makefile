PYTHON ?= python3
DIST ?= dist
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint model detection bench deb

demo: $(VENV)/installed
	$(BIN)/sensor demo

test: $(VENV)/installed
	$(BIN)/pytest -n 2 --dist loadgroup

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# These three read the public data in SENSOR_TEST_DATA.
model: $(VENV)/installed
	$(BIN)/python -m tests.lab.default_model

detection: $(VENV)/installed
	$(BIN)/python -m tests.benchmarks.detection

bench: $(VENV)/installed
	$(BIN)/python -m tests.benchmarks.speed $(CAPTURES)

deb:
	packaging/debian/build $(DIST)

$(VENV)/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]' --config-settings editable_mode=compat
	touch $@
