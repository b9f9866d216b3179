PYTHON ?= python3
OLDEST_PYTHON ?= python3.10
NEWEST_PYTHON ?= $(PYTHON)
# With this set, every process would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
# The examples in policy.py need files, so tests/test_policy.py runs them.
DOCTESTS := --doctest-modules --ignore=pytest_shipgate/__main__.py --ignore=pytest_shipgate/policy.py pytest_shipgate
# The folders in tests/cases are users' inputs, so their Python files are not tests.
TESTS := --numprocesses=logical --dist=worksteal --ignore-glob='tests/cases/*/*' $(DOCTESTS) tests
# xdist already fills every core, so the libraries' own threads would only wait for each other.
ONE_THREAD := POLARS_MAX_THREADS=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test lint bench validity test-spark test-oldest test-newest

demo: .venv/base.ready
	$(BIN)/pytest --shipgate shipgate.yaml
	$(BIN)/pytest --shipgate-config=examples/cascade.yaml examples/cascade.yaml

test: .venv/test.ready
	$(ONE_THREAD) $(BIN)/pytest $(TESTS)

lint: .venv/test.ready .venv/lint.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/test.ready
	$(BIN)/python -m benchmarks.speed $(ROWS) $(if $(RELEASED_PYTHON),--released-python=$(RELEASED_PYTHON))

validity: .venv/test.ready
	$(PIP) "mapie>=1.6"
	$(BIN)/python -m benchmarks.validity
	$(BIN)/python -m benchmarks.designs
	$(BIN)/python -m benchmarks.goals
	$(BIN)/python -m benchmarks.slices
	$(BIN)/python -m benchmarks.advice
	$(BIN)/python -m benchmarks.regression
	$(BIN)/python -m benchmarks.headroom
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.audit
	$(BIN)/python -m benchmarks.drift

# Needs Java 17 or later.
test-spark: .venv/test.ready
	$(PIP) "pyspark>=4.0"
	SHIPGATE_SPARK=1 $(BIN)/pytest tests/test_spark.py tests/read/test_spark_vectors.py

# uv can install the lowest versions that pyproject.toml allows, which pip cannot.
test-oldest: .venv/base.ready
	$(PIP) uv
	$(BIN)/uv venv --quiet --clear --python $(OLDEST_PYTHON) .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable ".[test]"
	$(ONE_THREAD) .venv-oldest/bin/pytest $(TESTS)

test-newest:
	$(NEWEST_PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/python -m pip install --quiet --editable ".[test]"
	$(ONE_THREAD) .venv-newest/bin/pytest $(TESTS)

.venv/base.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/test.ready: .venv/base.ready
	$(PIP) --editable ".[test]"
	touch $@

.venv/lint.ready: .venv/base.ready
	$(PIP) "ruff~=0.17.8" "mypy~=2.5.0" types-PyYAML types-tabulate
	touch $@
