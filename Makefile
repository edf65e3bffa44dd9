PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PIP ?= $(BIN)/python -m pip
INSTALL = $(PIP) install --quiet --constraint requirements.lock --editable
LOWEST := .venv-lowest
REFERENCE := results/reference

.PHONY: demo install deep cells slides test test-lowest lint types quick site all bench results refresh docs lock

demo: $(READY)
	$(BIN)/milrun reproduce milud-table2 --quick

install: $(READY)

$(READY): pyproject.toml requirements.lock
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) '.[cluster,dev]'
	touch $@

# The attention networks. Their tests skip until this has run.
deep: $(READY)
	$(INSTALL) '.[deep]'

# The readers of .h5ad and .fcs files, likewise.
cells: $(READY)
	$(INSTALL) '.[cells]'

# The reader of whole-slide images, likewise.
slides: $(READY)
	$(INSTALL) '.[slides]'

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist worksteal

# The tests at the lowest versions that pyproject.toml allows and that have a wheel for this Python, without torch.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest -q

$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: \
		--requirement pyproject.toml --extra cluster
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --editable . hatchling hypothesis pytest
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

types: $(READY)
	$(BIN)/mypy

# The first trial of every experiment, held to the reference results. A dataset that cannot be downloaded is excused.
quick: $(READY)
	$(BIN)/python -m scripts.check_drift

# The manual as a site, in site/. A broken link or docstring fails it.
site: $(READY)
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

all: lint types site test quick

bench: deep
	$(INSTALL) '.[bench]'
	$(BIN)/python -m benchmarks $(REFERENCE)/benchmarks
	$(MAKE) docs

results: deep
	$(BIN)/milrun reproduce all --out $(REFERENCE) --force
	$(BIN)/python -m scripts.record_splits
	$(BIN)/python -m scripts.benchmark_gaps
	$(BIN)/python -m scripts.text_studies
	$(BIN)/python -m scripts.text_vocabulary
	$(MAKE) docs

# Reruns only some methods, as in `make refresh METHODS=mics,miles`. With none, it rebuilds the reports and claims.
refresh: $(READY)
	$(BIN)/python -m scripts.refresh_results $(if $(METHODS),--methods '$(METHODS)') $(if $(EXPERIMENTS),--experiments '$(EXPERIMENTS)')
	$(MAKE) docs

docs: $(READY)
	$(BIN)/python -m scripts.update_docs

# Under Python 3.11 the latest anndata would take pandas back to version 2, so an earlier one is locked.
lock:
	echo 'pandas>=3' | uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--constraint - pyproject.toml --output-file requirements.lock
