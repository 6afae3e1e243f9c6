PYTHON ?= python3
BIN := .venv/bin
# Python compiles the few modules that it uses as it goes, which is quicker than compiling them all.
# It must keep them, or each of the tests' many processes would take seconds longer to start.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
PLAIN := .venv/plain
INSTALLED := .venv/installed

# Kernels check no bounds in use, so the tests compile their own copy, which does.
PYTEST := NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.numba_cache $(BIN)/pytest
# Each worker starts on another part of the tests, so that two seldom compile the same kernels.
PARALLEL := -n auto --dist worksteal

.PHONY: demo install wheel test test-slow test-uncompiled test-browser test-spark test-databases \
	test-alerts test-floors lint bench bench-peers loadtest stresstest soaktest crashtest constraints

demo: $(PLAIN)
	$(BIN)/tsdt demo

install: $(INSTALLED)

# The wheel has compiled kernels, for this platform and this version of Python.
wheel: $(PLAIN)
	docker/build-wheel $(BIN)/python

test: $(INSTALLED)
	$(PYTEST) $(PARALLEL) -m "not slow" $(ARGS)

test-slow: $(INSTALLED)
	$(PYTEST) $(PARALLEL) -m slow $(ARGS)

# The kernels as plain Python, where a debugger and a coverage tool can see into them.
test-uncompiled: $(INSTALLED)
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -n auto tests/*/kernels $(ARGS)

# Needs nginx, Firefox, and `chromium` on the PATH or CHROMIUM set to a browser of its kind.
test-browser: $(INSTALLED)
	$(PYTEST) tests/browser $(ARGS)

# Needs Java 17 or 21.
test-spark: $(INSTALLED)
	$(PYTEST) tests/spark $(ARGS)

# Needs micromamba, to install PostgreSQL and MySQL. The tests start them on loopback. The folder is
# temporary, since under root they run as a user who may not be able to enter this one.
test-databases: $(INSTALLED)
	servers=$$(mktemp -d) && chmod 755 $$servers && trap 'rm -rf $$servers' EXIT && \
	micromamba create --quiet --yes --prefix $$servers/env --channel conda-forge postgresql=18 mysql-server=9 && \
	PATH="$$servers/env/bin:$$PATH" $(PYTEST) tests/databases $(ARGS)

# Needs promtool, which comes with Prometheus.
test-alerts:
	promtool check rules docker/alerts.yaml
	promtool test rules docker/alerts.test.yaml

# With the lowest version that pyproject.toml allows of each dependency. ARGS may be tests/spark.
# Old releases use each other's deprecated parts, and PySpark's leave sockets open.
test-floors: .venv-floors/installed
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-floors/cache .venv-floors/bin/pytest -W ignore::DeprecationWarning \
		-W ignore::ResourceWarning $(or $(ARGS),$(PARALLEL) -m "not slow")

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# ARGS may name another benchmark, or add options: see `make bench ARGS=--help`.
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(or $(ARGS),compare)

# CapyMOA needs an older pandas, so it and the other peers get an environment of their own.
bench-peers: .venv-peers/installed
	.venv-peers/bin/python -m benchmarks $(or $(ARGS),compare --efdt --moa)

loadtest: $(INSTALLED)
	$(BIN)/python -m loadtests.compare

stresstest: $(INSTALLED)
	$(BIN)/python -m loadtests.stress

soaktest: $(INSTALLED)
	$(BIN)/python -m loadtests.soak

crashtest: $(INSTALLED)
	$(BIN)/python -m loadtests.crash
	$(BIN)/python -m loadtests.kafka_crash

# Pins whatever the environment holds, after you have upgraded or added a package in it.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(PLAIN): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

$(INSTALLED): $(PLAIN)
	$(PIP) --editable '.[dev]'
	touch $@

.venv-floors/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-floors
	sed -n '/^dependencies/,/^dev/p' pyproject.toml | grep -oE '[a-z0-9-]+>=[0-9.]+' | sed 's/>=/==/' > .venv-floors/floors.txt
	.venv-floors/bin/pip install --quiet --no-compile --constraint .venv-floors/floors.txt --editable '.[dev]'
	touch $@

.venv-peers/installed: pyproject.toml
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --editable . capymoa==0.15.1 pystreed==1.4.0 lightgbm==4.7.0 \
		licketysplit==0.2.1 psutil
	touch $@
