# Every target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
LAB := $(BIN)/python tests/lab/lab
# Without cached bytecode, every command would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-real test-exhaustive lint lab corpus bench docs clean

demo: .venv/installed
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

test-real: lab
	$(BIN)/pytest -q -n 4 --dist worksteal -m 'real and not alone and not exhaustive' --durations 10
	$(BIN)/pytest -q -m 'real and alone and not exhaustive' --durations 5

test-exhaustive: lab
	$(BIN)/pytest -q -n auto -m 'exhaustive and not alone' --timeout 0
	$(BIN)/pytest -q -m 'exhaustive and alone' --timeout 0

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports --no-cache

# A real OpenStack on loopback, as it was when first started. `tests/lab/lab down` stops it.
lab: .venv/installed-dev
	$(LAB) install
	$(LAB) reset --heat --swift --octavia --health --designate --barbican --guests --radosgw --manila --magnum --aodh --mistral --zaqar --blazar --trove --zun --backups --region-two

corpus: .venv/installed-dev
	$(if $(DIR),,$(error name a folder of templates: make corpus DIR=...))
	$(BIN)/python tools/corpus.py "$(DIR)"

bench: lab
	$(BIN)/python -m bench $(ONLY)

docs: .venv/installed
	$(BIN)/python tools/type_reference.py > docs/types.md
	$(BIN)/python tools/heat_types.py > docs/heat-types.md

clean:
	rm -rf .venv

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[dev]'
	@touch $@ .venv/installed
