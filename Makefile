BIN := .venv/bin
UV := .uv/bin/uv
INSTALLED := .venv/.installed

.PHONY: install lock demo demo-kafka lint prerequisites test test-system drills generate bench chaos

install: $(INSTALLED)

$(UV):
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv

$(INSTALLED): pyproject.toml requirements.lock | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q quorumwatch quorumwatch/schemas/ quorumwatch/streams/ quorumwatch/agents/
	touch $@

# The lock holds names and versions only, so it works behind any package mirror.
lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements.lock

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Go, Java and Maven are installed when they are missing. micromamba is not, so say that before anything slow starts.
prerequisites:
	@python3 -m harness.install.conda

# The programs that tests need install themselves on first use; this only starts the slow ones early.
# Files run in their folders' order, so those that wait for servers come early, and short ones fill the end.
test: prerequisites install
	$(BIN)/python -m harness install & tools=$$!; \
		$(MAKE) --no-print-directory lint; linted=$$?; wait $$tools && test $$linted = 0
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder -m "not system"

# What is slow or needs root, such as the image under a kubelet, journald, and the operators' own CRDs.
test-system: prerequisites install
	$(BIN)/pytest -m system tests/system

# Makes real etcd sick, and runs the commands that the alerts give. This needs root.
drills: prerequisites install
	$(BIN)/python -m lab.drills

demo: install
	$(BIN)/quorumwatch analyze tests/data/lab/churn-3.5-apiserver/logs --cluster prod-east

demo-kafka: install
	$(BIN)/python -m deploy.demo

generate: install
	$(BIN)/python -m docs.generate
	$(BIN)/python -m deploy.grafana

chaos: install
	$(BIN)/python -m benchmarks.chaos --faults 200

bench: install
	$(BIN)/python -m benchmarks
