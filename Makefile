PYTHON ?= python3
BIN := .venv/bin
# `make demo ARGS="--port 8080"`, `make test ARGS=tests/governance`
ARGS ?=
DRIVERS := bigquery,clickhouse,databricks,redshift,snowflake,trino

# The server and its tests start many processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test test-system test-metrics test-engines test-agents test-dbt lint openapi pins

demo: .venv/.product
	@exec $(BIN)/groundbook demo $(ARGS)

serve: .venv/.product
	@exec $(BIN)/groundbook serve $(ARGS)

# The random queries are slow even in small numbers, so they are left to test-metrics.
test: .venv/.test
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup -m "not system" --ignore-glob="tests/querying/test_random_*" $(ARGS)

# Whole installations, a browser, and fuzzing the API.
test-system: .venv/.test
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup -m system $(ARGS)

# Compiled metrics and governed queries against figures worked out apart, on many more random cases than `make test` has.
SEEDS ?= 100
test-metrics: .venv/.test
	METRIC_SEEDS=$(SEEDS) $(BIN)/pytest --numprocesses=2 tests/knowledge/test_random_*.py tests/querying/test_random_*.py $(ARGS)

# The connectors and compiled metrics on Trino, ClickHouse, fakesnow and Spark. Downloads about 2 GB.
test-engines: .engines/.installed
	.engines/tests/bin/pytest tests/engines $(ARGS)

# The recipes for pydantic-ai and LangChain, against a running server.
test-agents: .venv/.test .engines/agents/.installed
	AGENTS_PYTHON=.engines/agents/bin/python $(BIN)/pytest tests/agents $(ARGS)

# A week's work on a project that real dbt builds, against a running server.
test-dbt: .venv/.test .engines/dbt/.installed
	DBT=$(CURDIR)/.engines/dbt/bin/dbt $(BIN)/pytest tests/dbt $(ARGS)

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# After a deliberate change to the API.
openapi: .venv/.product
	$(BIN)/python manage.py spectacular --format openapi-json --fail-on-warn --file docs/openapi.json
	$(BIN)/python -m json.tool --indent 1 docs/openapi.json docs/openapi.json

# After a change to the dependencies. Needs uv.
pins:
	uv pip compile pyproject.toml --extra test,lint,$(DRIVERS) --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable ".[$*]"
	@touch $@ .venv/.product

# Apart from .venv, so that `make test` always runs without the drivers.
.engines/.installed: pyproject.toml constraints.txt tests/engines/requirements.txt tests/engines/fakesnow.txt
	$(PYTHON) -m venv .engines/tests
	$(PYTHON) -m venv --without-pip .engines/fakesnow
	.engines/tests/bin/pip install --quiet --constraint constraints.txt uv
	.engines/tests/bin/uv pip install --quiet --python .engines/tests --constraint constraints.txt \
		--requirement tests/engines/requirements.txt --editable ".[test,$(DRIVERS)]"
	.engines/tests/bin/uv pip install --quiet --python .engines/fakesnow --requirement tests/engines/fakesnow.txt
	@touch $@

# Apart from .venv, so that these tools and the product need not agree on versions.
.engines/agents/.installed .engines/dbt/.installed: .engines/%/.installed: tests/%/requirements.txt
	$(PYTHON) -m venv .engines/$*
	.engines/$*/bin/pip install --quiet --requirement $<
	@touch $@
