, := ,
VENV ?= .venv
BIN := $(VENV)/bin
# Asked from outside the clone, where pyenv does not insist on .python-version.
found = $(shell cd / && $(1) -c 'import sys; sys.version_info[:2] $(2) and print(sys.executable)' 2>/dev/null)
# The tests of ONNX, Ray and play need 3.14, so the demo takes that too if it is here, and the two share one install.
PYTHON ?= $(firstword \
	$(shell python3.14 -c 'import sys; print(sys.executable)' 2>/dev/null) \
	$(call found,python3,== (3$(,) 14)) \
	$(shell uv python find --system 3.14 2>/dev/null))

DEMO_PYTHON = $(or $(PYTHON),$(call found,python3,>= (3$(,) 14)),$(call found,python3.15,>= (3$(,) 14)))
VERSION := -c 'import sys; print(sys.version_info[:2])'

.PHONY: demo test lint docs install

demo: $(BIN)/expertgate
	$(BIN)/expertgate demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(TESTS)

lint: install node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

docs: install
	$(BIN)/zensical build --clean --strict

install: $(VENV)/installed

node_modules/.package-lock.json: package-lock.json
	npm ci

$(BIN)/expertgate:
	$(if $(DEMO_PYTHON),,$(error expertgate needs Python 3.14 or later. Install it, or name it: make demo PYTHON=PATH))
	test -x $(BIN)/python || "$(DEMO_PYTHON)" -m venv $(VENV)
	$(BIN)/python -m pip install --editable .

$(VENV)/installed: pyproject.toml
	$(if $(PYTHON),,$(error the tests need Python 3.14. Get it with `uv python install 3.14` or `pyenv install 3.14`))
	@[ "$$($(BIN)/python $(VERSION) 2>/dev/null)" = "$$("$(PYTHON)" $(VERSION))" ] || "$(PYTHON)" -m venv --clear $(VENV)
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@
