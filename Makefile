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

bench: $(VENV)/installed $(VENV)/nfstream
	$(BIN)/python -m tests.benchmarks.speed $(addprefix --part ,$(PARTS)) $(CAPTURES)

deb:
	packaging/debian/build $(DIST)

# In an environment of its own, so that what it depends on cannot slow the sensor's start.
$(VENV)/nfstream: | $(VENV)/installed
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet nfstream

$(VENV)/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]' --config-settings editable_mode=compat
	touch $@
