PYTHON ?= python3
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.13
BIN := .venv/bin
PEERS := .venv-peers
LLM_ENV := .venv-llm
LLM ?= HuggingFaceTB/SmolLM2-360M-Instruct
PORT ?= 8765
DEMO := build/demo
DEMO_SPEC := --config configs/sospital_independence.yaml
install = { apt-get update -qq && apt-get install -y -qq $(1); } || { echo "Install $(1) first."; exit 1; }

.PHONY: test-lowest test-newest demo docs test lint programs bench bench-real probe-llm

# The sample data is unfair by design, so the demo expects the gate to fail with exit code 1.
# It prints the first paragraph of each report, and leaves the whole reports in $(DEMO).
demo: .venv/installed
	@mkdir -p $(DEMO)
	@echo "1. fairaudit measure: does a synthetic insurer pick members for extra care fairly?"
	@$(BIN)/fairaudit measure $(DEMO_SPEC) --html $(DEMO)/audit.html > $(DEMO)/audit.txt; test $$? -eq 1
	@sed '/^$$/q' $(DEMO)/audit.txt
	@echo "2. fairaudit mitigate: is there a fairer model that fills the same places?"
	@$(BIN)/fairaudit mitigate $(DEMO_SPEC) --out $(DEMO)/model --html $(DEMO)/search.html > $(DEMO)/search.txt
	@sed '/^$$/q' $(DEMO)/search.txt
	@echo "3. fairaudit apply: the new model decides from a file with no race or sex column."
	@cut -d, -f1,4- sample_data/sospital.csv > $(DEMO)/members.csv
	@$(BIN)/fairaudit apply $(DEMO)/model $(DEMO)/members.csv --out $(DEMO)/decided.csv 2> $(DEMO)/apply.txt || { cat $(DEMO)/apply.txt; exit 1; }
	@grep -v "^To audit it" $(DEMO)/apply.txt
	@echo "The whole reports are $(DEMO)/audit.html and $(DEMO)/search.html."

docs: .venv/installed
	$(BIN)/python docs/make_commands.py

test: lint programs
	$(BIN)/pytest -q -n auto --dist loadgroup

# The suite at the oldest versions that pyproject.toml allows, and at the newest of everything.
test-lowest: .venv-lowest/installed programs
	.venv-lowest/bin/pytest -q -n auto --dist loadgroup

test-newest: .venv-newest/installed programs
	.venv-newest/bin/pytest -q -n auto --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests use a real browser and real Spark.
programs:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || $(call install,chromium)
	@command -v java >/dev/null || $(call install,default-jre-headless)

bench: .venv/installed-dev $(PEERS)/installed
	$(BIN)/python -m benchmarks.measure_speed --peers $(PEERS)/bin/python
	$(BIN)/python -m benchmarks.amounts_speed
	$(BIN)/python -m benchmarks.ranking_speed --peers $(PEERS)/bin/python
	$(BIN)/python -m benchmarks.shapes_speed --peers $(PEERS)/bin/python
	$(BIN)/python -m benchmarks.combinations_speed
	$(BIN)/python -m benchmarks.exports_speed
	$(BIN)/python -m benchmarks.remedy_speed
	$(BIN)/python -m benchmarks.probe_speed
	$(BIN)/python -m benchmarks.scikit_speed
	$(BIN)/python -m benchmarks.metrics_speed
	$(BIN)/python -m benchmarks.many_groups
	$(BIN)/python -m benchmarks.proxy_speed
	$(BIN)/python -m benchmarks.mitigation_scale

# DATA is a folder with acs.parquet, adult.parquet, compas.csv and german_credit.csv.
bench-real: .venv/installed-dev $(PEERS)/installed
	$(BIN)/python -m benchmarks.mitigation_speed $(DATA) --peers $(PEERS)/bin/python
	$(BIN)/python -m benchmarks.explain_speed $(DATA) --peers $(PEERS)/bin/python
	$(BIN)/python -m benchmarks.mitigation_quality $(DATA) --peers $(PEERS)/bin/python
	$(BIN)/python -m benchmarks.alternatives $(DATA) --time --peers $(PEERS)/bin/python

# Serves an open chat model on this machine, and probes it. Exit code 1 is a verdict, and no fault.
# It samples, as hosted models do: a model this small otherwise gives every case the same answer.
probe-llm: .venv/installed-dev $(LLM_ENV)/installed
	@mkdir -p build/probe
	$(LLM_ENV)/bin/transformers serve $(LLM) --host 127.0.0.1 --port $(PORT) --dtype float32 \
		> build/probe/server.log 2>&1 & server=$$!; trap "kill $$server" EXIT; \
	until curl --silent --fail --noproxy '*' http://127.0.0.1:$(PORT)/health > /dev/null; \
		do kill -0 $$server || exit 2; sleep 2; done; \
	OPENAI_API_KEY= $(BIN)/fairaudit probe sample_data/resumes.csv --prompt sample_data/prompt.txt \
		--endpoint http://127.0.0.1:$(PORT)/v1 --llm $(LLM) --param max_tokens=8 --param temperature=0.6 \
		--param 'generation_config="{\"do_sample\": true}"' \
		--workers 2 --max-calls 80 --out build/probe/answers.csv --html build/probe/report.html; test $$? -le 1

$(BIN)/python:
	$(PYTHON) -m venv .venv

# pip compiles no bytecode for an editable install, and start-up time depends on it.
.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q fairaudit
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

.venv-lowest/installed: pyproject.toml
	$(OLDEST_PYTHON) -m venv --clear $(@D)
	grep -oE '"[a-z-]+>=[0-9.]+' $< | sed 's/"//; s/>=/==/' > $(@D)/constraints.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/constraints.txt --editable ".[dev]"
	touch $@

.venv-newest/installed: pyproject.toml
	$(NEWEST_PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --editable ".[dev]"
	touch $@

$(PEERS)/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@

$(LLM_ENV)/installed: benchmarks/llm-requirements.txt
	$(PYTHON) -m venv $(LLM_ENV)
	$(LLM_ENV)/bin/pip install --quiet --requirement $<
	touch $@
