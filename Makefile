PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# mypy and editors need a strict editable install, which links each file. So the stamps are named
# after the list of files, and adding one installs again.
SOURCES := $(shell find models formulations solvers validation interface examples lessons -type f -not -path '*/__*__/*' | sort | cksum | tr -d ' ')
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --config-settings editable_mode=strict --editable
STAMP := $(VENV)/installed-$(SOURCES)

# The tests start hundreds of processes. The first compiles what it imports, for all the others.
unexport PYTHONDONTWRITEBYTECODE

# `make lowest` keeps its own environment, and TESTS chooses what it runs.
LOWEST ?= $(VENV)/lowest
TESTS ?= tests

.PHONY: demo test lowest lint format docs bench stress

demo: $(STAMP)-core
	$(BIN)/privgame solve examples/trace.csv --sensitive clinic --weights gps=.5,wifi=.3,bluetooth=.2 \
		--carryover 0.5 --solver pyomo-subsets --against closed-form

test: $(STAMP)-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests, with each dependency at the lowest version that pyproject.toml allows.
lowest: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --python $(LOWEST) --resolution lowest-direct \
		--reinstall-package privgame '.[test]'
	$(LOWEST)/bin/pytest $(TESTS)

lint: $(STAMP)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict -p privgame
	$(BIN)/lint-imports

format: $(STAMP)-dev
	$(BIN)/ruff check --fix --exit-zero
	$(BIN)/ruff format

# The manual as a site. Any warning fails, so every page is read afresh.
docs: $(STAMP)-docs
	rm -rf build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site . build/docs
	@echo "Open build/docs/index.html"

# OTHER is a Python with another version of privgame, and DSP one with dsp-cvxpy.
bench: $(STAMP)-bench
	$(BIN)/python benchmarks/context_game.py
	$(BIN)/python benchmarks/declared.py
	$(BIN)/python benchmarks/curved.py $(DSP)
	$(BIN)/python benchmarks/closed_forms.py
	$(BIN)/python benchmarks/published_formulas.py
	$(BIN)/python benchmarks/stochastic.py
	$(BIN)/python benchmarks/many_stages.py $(OTHER)
	$(BIN)/python benchmarks/traces.py
	$(BIN)/python benchmarks/cohort.py
	$(BIN)/python benchmarks/active.py
	$(BIN)/python benchmarks/proofs.py
	$(BIN)/python benchmarks/guards.py $(if $(OTHER),--other $(OTHER))
	$(if $(OTHER),$(BIN)/python benchmarks/releases.py $(OTHER))
	$(if $(OTHER),$(BIN)/python benchmarks/reproduce.py $(OTHER) $(TRACE))

stress: $(STAMP)-dev
	$(BIN)/python benchmarks/stress.py 10000 0 closed-form highs frontier pyomo-dual cvxpy-dual \
		pyomo-subsets cvxpy-subsets
	$(BIN)/python benchmarks/stress.py 1000 0 closed-form highs scip
	$(BIN)/python benchmarks/forgeries.py
	$(BIN)/python benchmarks/stress_guards.py
	$(BIN)/python benchmarks/stress_declared.py 10000 0 highs
	$(BIN)/python benchmarks/stress_declared.py 300 0 highs pyomo-dual cvxpy-dual pyomo-subsets
	$(BIN)/python benchmarks/stress_declared.py 100 200 highs scip
	$(BIN)/python benchmarks/stress_curved.py
	$(BIN)/python benchmarks/stress_closed_forms.py
	$(BIN)/python benchmarks/stress_formulas.py
	$(BIN)/python benchmarks/stress_places.py
	$(BIN)/python benchmarks/known_answers.py
	for solver in auto highs interior-point pyomo-dual cvxpy-dual pyomo-subsets cvxpy-subsets scip; \
		do $(BIN)/privgame conform $$solver || exit 1; done

$(STAMP)-core: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	@touch $@

# The dev extra includes the docs extra.
$(STAMP)-dev: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ $(STAMP)-docs

$(STAMP)-%: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
