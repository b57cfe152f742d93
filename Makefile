# PyBullet has wheels only up to Python 3.11, so that version is preferred.
PYTHON ?= $(shell for name in python3.11 python3; do $$name -c '' 2>/dev/null && echo $$name && break; done)
BIN := $(CURDIR)/.venv/bin
export NO_GCE_CHECK := true

.PHONY: install demo test lint bench soak refresh

install: .venv/installed

.venv/installed: pyproject.toml setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/seedpod run examples/demo.yaml

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal --ignore tests/e2e

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python benchmarks/speed.py

soak: install
	$(BIN)/python -m tests.soak

# Rewrites the CRDs, the reference page and the snapshot of the public interface.
refresh: install
	$(BIN)/python -m seedpod_operator.crds manifests/crds
	$(BIN)/python -m tests.promise

-include cluster.mk
