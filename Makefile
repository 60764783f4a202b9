PYTHON ?= $(shell for p in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check -c constraints.txt
DEMO_TASK := Add a third parameter, discount, to line_total and subtract it from the result. \
Its callers must pass item.discount.

# The tests start Python and pytest hundreds of times, and each would compile the same files again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-full prompts reference lint constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "Python 3.11 or newer is needed. Name one with: make PYTHON=/path/to/python"; exit 2; }
	test -x "$(BIN)/pip" || "$(PYTHON)" -m venv .venv
	$(INSTALL) -e '.[test]'
	@"$(BIN)/python" -m compileall -q src
	@touch $@

.venv/linters: .venv/installed
	$(INSTALL) -e '.[lint]'
	@touch $@

demo: install
	@scratch=$$(mktemp -d)/shop && cp -R examples/shop "$$scratch" && echo "Working on a copy in $$scratch" && \
	echo "Task: $(DEMO_TASK)" && "$(BIN)/residents" run "$(DEMO_TASK)" --repo "$$scratch"

test: install
	PATH="$(BIN):$$PATH" pytest -q -n auto -m "not full and not slow"

test-full: .venv/linters
	PATH="$(BIN):$$PATH" pytest -q -n auto -m "full or slow"

prompts: install
	PATH="$(BIN):$$PATH" REWRITE_PROMPTS=1 pytest -q tests/prompts

reference: install
	PATH="$(BIN):$$PATH" REWRITE_REFERENCE=1 pytest -q tests/manual/test_reference.py

lint: .venv/linters
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports"
	"$(BIN)/pyright"

# Needs uv.
constraints:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--no-emit-package residents pyproject.toml -o constraints.txt
