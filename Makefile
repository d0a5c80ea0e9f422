# Each target makes the virtual environments that it needs, from the pins in requirements/.

PYTHON ?= python3
# Lambda's version, needed only to build the stack.
PYTHON313 ?= $(shell PYENV_VERSION=3.13 python3.13 -c 'import sys; print(sys.executable)')
# The environment that `make deploy` deploys.
HOOKMAP_ENV ?= default

BIN = .venv/bin
INSTALL = -m pip install --quiet --disable-pip-version-check
SAM = PATH="$(CURDIR)/.venv-runtime/bin:$$PATH" SAM_CLI_TELEMETRY=0 .venv-sam/bin/sam
STACK_TOOLS = .venv-sam/.installed .venv-runtime/.installed .venv-ministack/.installed
GITHUB_TYPES = .venv-github-types/node_modules/@octokit/openapi-types
NPM_INSTALL = npm install --no-save --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error
BIOME_VERSION = 2.6.9
BIOME = .venv-biome/$(BIOME_VERSION)/node_modules/.bin/biome
PIN = uv pip compile --quiet --no-header --no-annotate

.PHONY: help demo install test lint validate build deploy bench soak docs tools pins

help:
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 10

demo: .venv/.local ## Watch webhooks land, fail and replay, with no AWS account
	@$(BIN)/hookmap demo

install: .venv/.local ## Put the hookmap command in .venv/bin

# Without bytecode, each command that a test starts would compile hookmap anew.
test: .venv/.dev $(if $(STACK_TESTS),$(STACK_TOOLS)) ## Run the tests. STACK_TESTS=1 adds those that build, deploy or start the whole stack
	PYTHONDONTWRITEBYTECODE= STACK_TESTS=$(STACK_TESTS) $(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

lint: .venv/.dev $(BIOME) ## Check style, types, imports, the template and the console's JavaScript (needs npm)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/cfn-lint template.yaml
	$(BIOME) lint --error-on-warnings

validate: .venv-sam/.installed ## Have SAM check the template
	$(SAM) validate --lint --region us-east-1

build: .venv-sam/.installed .venv-runtime/.installed ## Build the functions and layers into .aws-sam/
	$(SAM) build

deploy: IN_ENVIRONMENT = --env $(HOOKMAP_ENV)
deploy: .venv/.local ## Test the mappings, build, deploy to your AWS account, push the mappings, and run doctor
	$(BIN)/hookmap check $(IN_ENVIRONMENT)
	$(BIN)/hookmap test $(IN_ENVIRONMENT)
	$(MAKE) build
	$(SAM) deploy --config-env $(HOOKMAP_ENV) $(if $(STACK),--stack-name $(STACK) --s3-prefix $(STACK)) $(ARGS)
	$(BIN)/hookmap push $(IN_ENVIRONMENT) $(if $(STACK),--stack $(STACK))
	$(BIN)/hookmap doctor $(IN_ENVIRONMENT) $(if $(STACK),--stack $(STACK))

.venv-bench/.installed: TOOL_PYTHON = $(PYTHON313)
bench: .venv/.dev ## Measure speed and cost. ARGS names the measures. Cold start and VRL need Python 3.13
	$(if $(PYTHON313),$(MAKE) .venv-runtime/.installed .venv-bench/.installed)
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/.dev ## Run the long fault test
	$(BIN)/python -m tests.faults.soak $(ARGS)

docs: .venv/.local ## Regenerate the step and sender references and the JSON Schemas
	$(BIN)/python -m hookmap_tools.reference.steps
	$(BIN)/python -m hookmap_tools.reference.senders
	$(BIN)/python -m hookmap_tools.reference.json_schema

tools: .venv/.dev $(BIOME) $(GITHUB_TYPES) $(STACK_TOOLS) ## Install all that development needs, SAM CLI and ministack included

pins: ## Pin requirements/*.in again (needs uv). ARGS=--upgrade takes newer versions
	$(PIN) $(ARGS) --universal --python-version 3.11 --extra local pyproject.toml requirements/dev.in -o requirements/dev.txt
	$(PIN) --universal --python-version 3.11 --extra local pyproject.toml requirements/local.in \
		-c requirements/dev.txt -o requirements/local.txt
	$(PIN) --python-version 3.13 --python-platform aarch64-manylinux_2_34 requirements/layer.in \
		-c requirements/dev.txt -o layers/core/requirements.txt
	$(PIN) $(ARGS) --universal --python-version 3.11 requirements/sam.in -o requirements/sam.txt
	$(PIN) $(ARGS) --universal --python-version 3.13 requirements/runtime.in -o requirements/runtime.txt
	$(PIN) $(ARGS) --universal --python-version 3.13 requirements/ministack.in -o requirements/ministack.txt
	$(PIN) $(ARGS) --universal --python-version 3.13 requirements/bench.in -o requirements/bench.txt

.venv/.local: requirements/local.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hookmap needs Python 3.11 or later: set PYTHON=")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --no-deps -r requirements/local.txt
	$(BIN)/python $(INSTALL) --no-deps --no-build-isolation -e .
	@touch $@

.venv/.dev: .venv/.local requirements/dev.txt
	$(BIN)/python $(INSTALL) --no-deps -r requirements/dev.txt
	@touch $@

# Biome depends only on its own binary, at its own version, so it needs no lock file.
$(BIOME):
	$(NPM_INSTALL) --prefix .venv-biome/$(BIOME_VERSION) @biomejs/biome@$(BIOME_VERSION)

# The stand-in for GitHub's API is tested against these.
$(GITHUB_TYPES):
	$(NPM_INSTALL) --prefix .venv-github-types @octokit/openapi-types@30.0.0

# SAM CLI pins older libraries than hookmap uses. The other two run the built layer, so they need Lambda's Python.
.venv-sam/.installed: TOOL_PYTHON = $(PYTHON)
.venv-runtime/.installed .venv-ministack/.installed: TOOL_PYTHON = \
	$(or $(PYTHON313),$(error Building the stack needs Python 3.13: put python3.13 on the PATH, or set PYTHON313=))
.venv-%/.installed: requirements/%.txt
	"$(TOOL_PYTHON)" -m venv --clear $(@D)
	$(@D)/bin/python $(INSTALL) --no-deps -r $<
	@touch $@
