# Every target sets up what it needs, given Python 3.9 or later.

PYTHON ?= python3
VENV ?= .venv
PYTEST_ARGS ?=
# More than the cores of a small machine: most end-to-end tests wait rather than compute.
WORKERS ?= 5
# The Python that EasyBuild runs on in the tests that ask for no particular one.
EASYBUILD_PYTHON ?= $(BIN)/python

# Without bytecode, each of the tests' hundreds of runs of eb would compile EasyBuild anew.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: help demo test test-long test-releases test-pytorch test-pytorch-short bundle test-bundle test-bundle-short
.PHONY: lint tools sample-logs screenshot benchmark

help:
	@echo "make demo           watch a small build that hangs"
	@echo "make test           run the tests; PYTEST_ARGS='-k stall' picks some"
	@echo "make test-long      run the tests that take too long for make test"
	@echo "make test-releases  run a hang, a failure and a success on each minor EasyBuild release"
	@echo "make test-pytorch   run real PyTorch under the real easyblock; test-pytorch-short runs a part"
	@echo "make bundle         write an archive that needs no Python, and its easyconfig, to dist/"
	@echo "make test-bundle    make the archive and test it; test-bundle-short runs a part"
	@echo "make lint           check style, types and import rules"
	@echo "make tools          install the EasyBuild versions that the tests run"
	@echo "make sample-logs    record sample_logs/ again"
	@echo "make screenshot     take docs/stall.svg again"
	@echo "make benchmark      measure the dashboard beside lnav, toolong and htop"

demo: $(VENV)/.has-ebwatch
	$(BIN)/ebwatch demo

test: $(VENV)/.has-test tools
	$(BIN)/python -m pytest -n $(WORKERS) --dist worksteal $(PYTEST_ARGS)

test-long: $(VENV)/.has-test tools
	$(BIN)/python -m pytest -n $(WORKERS) -m long $(PYTEST_ARGS)

test-releases: export ALL_RELEASES = 1
test-releases: $(VENV)/.has-test tools
	$(BIN)/python -m pytest -n $(WORKERS) -m '' tests/end_to_end/test_releases.py $(PYTEST_ARGS)

test-pytorch: $(VENV)/.has-test tools
	scripts/setup-pytorch.sh 2.8.0
	scripts/setup-pytorch.sh 2.1.2
	$(BIN)/python -m pytest -m pytorch tests/real_pytorch $(PYTEST_ARGS)

test-pytorch-short: $(VENV)/.has-test tools
	scripts/setup-pytorch.sh 2.8.0
	$(BIN)/python -m pytest -m pytorch_short tests/real_pytorch $(PYTEST_ARGS)

# This needs micromamba, but Python 3.6 is enough.
bundle:
	$(PYTHON) bundle/build.py

test-bundle: bundle $(VENV)/.has-test tools
	$(BIN)/python -m pytest -n $(WORKERS) -m bundle tests/bundle $(PYTEST_ARGS)

test-bundle-short: bundle $(VENV)/.has-test tools
	$(BIN)/python -m pytest -n $(WORKERS) -m 'bundle and not bundle_long' tests/bundle $(PYTEST_ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: | $(VENV)/.has-pip
	scripts/setup-easybuild.sh $(EASYBUILD_PYTHON)

sample-logs: $(VENV)/.has-test tools
	$(BIN)/python -m scripts.record_sample_logs

benchmark: $(VENV)/.has-benchmark tools
	scripts/setup-peers.sh $(BIN)/python
	$(BIN)/python -m benchmarks.peers $(BENCHMARK_ARGS)

screenshot: $(VENV)/.has-ebwatch
	$(BIN)/python -m scripts.screenshot

# The pip that comes with Python 3.9 may not manage an editable install, and can backtrack for many minutes.
$(VENV)/.has-pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 9) or sys.exit("ebwatch needs Python 3.9 or later: try make PYTHON=python3.9, or make bundle")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(INSTALL) 'pip>=25.1'
	@touch $@

$(VENV)/.has-ebwatch: pyproject.toml | $(VENV)/.has-pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.has-test $(VENV)/.has-lint $(VENV)/.has-benchmark: $(VENV)/.has-%: pyproject.toml | $(VENV)/.has-pip
	$(INSTALL) --editable '.[$*]'
	@touch $@
