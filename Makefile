PYTHON ?= python3
BIN := .venv/bin
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test lint lock lowest

run: .venv/.base
	$(BIN)/lassoband serve $(ARGS)

# The tests start hundreds of interpreters, which under PYTHONDONTWRITEBYTECODE would each compile us.
test: .venv/.dev
	$(BIN)/python -m compileall -q schemas inference workers service
	$(BIN)/python -m lassoband.warm_up
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. The pins carry no URLs, so they install from any index.
lock:
	$(COMPILE) pyproject.toml --all-extras -o requirements/dev.lock
	$(COMPILE) pyproject.toml -c requirements/dev.lock --extra cluster -o requirements/cluster.lock
	$(COMPILE) pyproject.toml -c requirements/dev.lock -o requirements/base.lock

# Needs uv. Runs the tests with each dependency at the lower bound that pyproject.toml gives it.
lowest:
	uv venv --quiet --clear --python 3.11 build/lowest
	uv pip compile --quiet --python build/lowest --resolution lowest-direct --no-deps \
		pyproject.toml --extra cluster -o build/lowest/bounds.txt
	uv pip install --quiet --python build/lowest -c build/lowest/bounds.txt --editable '.[cluster,dev]'
	build/lowest/bin/python -m lassoband.warm_up
	build/lowest/bin/pytest -n 2 --dist loadfile $(ARGS)

.venv/.%: requirements/%.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r $<
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
