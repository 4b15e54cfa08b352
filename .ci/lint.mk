# Linters run on all code, type checkers on source alone. A component with another language hangs
# its own target on `lint`.

.PHONY: lint format lint-format lint-layers lint-tidy lint-shell lint-python

TRACKED = $(wildcard $(shell git ls-files --cached --others --exclude-standard))
C_FILES = $(filter %.c %.h,$(TRACKED))
PYTHON_FILES = $(filter %.py,$(TRACKED))
TYPED_PYTHON_FILES = $(filter-out tests/%,$(PYTHON_FILES)) \
	$(filter-out tests/bench/test_%,$(filter tests/bench/%,$(PYTHON_FILES)))
SHELL_FILES = $(shell grep -lE '^\#!/(usr/)?bin/(env )?(ba)?sh|^\# shellcheck shell=' $(TRACKED))

lint: lint-format lint-layers lint-tidy lint-shell lint-python

format:
	clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-layers:
	@$(PYTHON) .ci/layers.py $(filter-out tests/%,$(C_FILES))

lint-tidy: generated
	@printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P $(shell nproc) -I {} .ci/tidy {} $(PROJECT_CFLAGS)

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

lint-python:
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	$(if $(TYPED_PYTHON_FILES),@$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy $(TYPED_PYTHON_FILES))
