# Needs Python 3.11+ and make. Everything is installed in .venv.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

SOURCES := csimnb notebooks jupyter-config pyproject.toml setup.py

# The package is installed from a wheel, as a compiled module beside its source would hide edits to
# that source. A change to any file in it changes this name, and so installs it again.
INSTALLED := $(VENV)/installed-$(firstword $(shell \
	find $(SOURCES) -type f ! -path '*/__pycache__/*' ! -path '*/.*' \
	-exec cksum {} + | sort | cksum))

# Runs the installed package: the checkout stays off the path, in subprocesses too.
OUTSIDE := PYTHONSAFEPATH=1 PYTHONPATH="$(CURDIR)/$(VENV)/path"
PYTEST := $(BIN)/python -P -m pytest -q -n 2 --dist loadscope
LESSONS := --nbval --nbval-current-env notebooks

COLAB := VENV=.venv-colab CONSTRAINTS=tests/colab-constraints.txt
OTHER_PYTHON = VENV=.venv-$(shell $(PYTHON) -c 'import sys; print(*sys.version_info[:2], sep=".")')

.PHONY: lab lessons test test-colab test-python lint bench clean
.PHONY: install-test install-colab install-python run-tests

lab: $(VENV)/extra-lab
	$(BIN)/csimnb lab $(ARGS)

lessons: $(VENV)/extra-test
	$(OUTSIDE) $(BIN)/python tests/save_lessons.py $(ARGS)

test: $(VENV)/extra-test
	$(OUTSIDE) $(PYTEST) tests $(LESSONS) $(ARGS)
	@echo "The kernel again, interpreted from the checkout, but for its long statistical runs:"
	CSIMNB_EXPECT=interpreted PYTHONPATH="$(CURDIR)" $(PYTEST) \
		--ignore tests/kernel/test_theory.py \
		tests/test_installation.py $(wildcard tests/kernel tests/model tests/simulation) $(ARGS)

# These two have environments of their own, made with the PYTHON that is named.
test-colab:
	$(MAKE) $(COLAB) run-tests TESTS="$(LESSONS) tests/notebook tests/browser tests/plots"

test-python:
	$(MAKE) $(OTHER_PYTHON) run-tests \
		TESTS="$(addprefix tests/,kernel source model debugging simulation notebook)"

install-test: $(VENV)/extra-test
install-colab:
	$(MAKE) $(COLAB) install-test
install-python:
	$(MAKE) $(OTHER_PYTHON) install-test

run-tests: $(VENV)/extra-test
	$(OUTSIDE) $(PYTEST) tests/test_installation.py $(TESTS) $(ARGS)

lint: $(VENV)/extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS ?= ordinary hunting $(basename $(notdir $(shell grep -l __main__ benchmarks/*.py)))
bench: $(VENV)/extra-dev
	for name in $(BENCHMARKS); do $(OUTSIDE) $(BIN)/python -m benchmarks.$$name || exit; done

clean:
	rm -rf .venv .venv-* build dist csimnb.egg-info

$(VENV)/path:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("csimnb needs Python 3.11 or later. Name one, as in: make lab PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	mkdir $@ && ln -s ../../benchmarks $@/benchmarks

# It is built from a copy, so that several environments can be made at once.
$(INSTALLED): | $(VENV)/path
	rm -rf $(VENV)/source $(VENV)/wheel $(VENV)/installed-*
	mkdir $(VENV)/source && cp -R $(SOURCES) README.md LICENSE $(VENV)/source
	$(PIP) wheel --quiet --no-deps --wheel-dir $(VENV)/wheel $(VENV)/source
	rm -rf $(VENV)/source
	$(PIP) install --quiet --no-deps --force-reinstall $(VENV)/wheel/*.whl
	touch $@

$(VENV)/extra-%: $(INSTALLED) $(CONSTRAINTS)
	$(PIP) install --quiet $(addprefix --constraint ,$(CONSTRAINTS)) "$$(echo $(VENV)/wheel/*.whl)[$*]"
	touch $@
