# Needs Python 3.11+ and make. Everything is installed in .venv.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

# The package is installed from a wheel, as a compiled module beside its source would hide edits to
# that source. A change to any file in it changes this name, and so installs it again.
INSTALLED := $(VENV)/installed-$(firstword $(shell \
	find csimnb notebooks pyproject.toml setup.py -type f ! -path '*/__pycache__/*' ! -path '*/.*' \
	-exec cksum {} + | sort | cksum))

# Runs the installed package: the checkout stays off the path, in subprocesses too.
OUTSIDE := PYTHONSAFEPATH=1 PYTHONPATH="$(CURDIR)/$(VENV)/path"
PYTEST := $(BIN)/python -P -m pytest -q -n 2 --dist loadscope

.PHONY: lab lessons test lint bench clean

lab: $(VENV)/extra-lab
	$(BIN)/csimnb lab $(ARGS)

lessons: $(VENV)/extra-test
	$(OUTSIDE) $(BIN)/python tests/save_lessons.py $(ARGS)

test: $(VENV)/extra-test
	$(OUTSIDE) $(PYTEST) --nbval --nbval-current-env tests $(wildcard notebooks) $(ARGS)
	@echo "The kernel again, interpreted from the checkout, but for its long statistical runs:"
	CSIMNB_EXPECT=interpreted PYTHONPATH="$(CURDIR)" $(PYTEST) \
		--ignore tests/kernel/test_theory.py \
		tests/test_installation.py $(wildcard tests/kernel tests/model tests/simulation) $(ARGS)

lint: $(VENV)/extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS ?= ordinary $(basename $(notdir $(shell grep -l __main__ benchmarks/*.py)))
bench: $(VENV)/extra-dev
	for name in $(BENCHMARKS); do $(OUTSIDE) $(BIN)/python -m benchmarks.$$name || exit; done

clean:
	rm -rf $(VENV) build dist csimnb.egg-info

$(VENV)/path:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("csimnb needs Python 3.11 or later. Name one, as in: make lab PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	mkdir $@ && ln -s ../../benchmarks $@/benchmarks

$(INSTALLED): | $(VENV)/path
	rm -rf build csimnb.egg-info $(VENV)/wheel $(VENV)/installed-*
	$(PIP) wheel --quiet --no-deps --wheel-dir $(VENV)/wheel .
	$(PIP) install --quiet --no-deps --force-reinstall $(VENV)/wheel/*.whl
	touch $@

$(VENV)/extra-%: $(INSTALLED)
	$(PIP) install --quiet "$$(echo $(VENV)/wheel/*.whl)[$*]"
	touch $@
