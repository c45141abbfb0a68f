# `make lint`, `make format` and `make check-syntax`.

CXX_FILES := $(sort $(shell find src tests examples bench scripts -name '*.cpp' -o -name '*.h' -o -name '*.cuh' -o -name '*.c'))
# Those that need CUDA or MPI are checked with GPU=1 or MPI=1.
UNAVAILABLE := $(if $(filter 1,$(GPU)),,$(CUDA_SOURCES)) $(if $(filter 1,$(MPI)),,src/compute/mpi/mpi_communicator.cpp)
CHECKED := $(call join_units,$(filter-out $(UNAVAILABLE),$(call sources_in,src tests examples bench scripts) $(filter %.c,$(CXX_FILES))),$(JOINABLE))
TIDIED := $(patsubst %,build/lint/%.passed,$(CHECKED))
TSC_OPTIONS := --allowJs --checkJs --strict --target es2020 --lib es2020,dom --typeRoots none
PYTHON_TOOLS := build/lint/python/bin

# The Highway kernels are checked for one instruction set, not for each.
TIDY_FLAGS = $(filter-out -fopenmp,$(LANGUAGE)) -D_OPENMP -Werror $(CUDA_INCLUDES) $(MPI_FLAGS) $(EIGEN) -Itests -Ibuild/include -DHWY_COMPILE_ONLY_STATIC \
    $(if $(filter x86_64,$(shell uname -m)),-march=skylake-avx512 -maes -mpclmul)

.PHONY: lint format check-syntax lint-deps lint-format lint-python lint-shell lint-web
lint: lint-format lint-python lint-shell lint-web $(TIDIED)

lint-deps: | $(FIRST)
	@$(TOOLS) scripts/deps.sh check build test lint race

format: | lint-deps
	clang-format -i $(CXX_FILES)

lint-format: | lint-deps
	@clang-format --dry-run --Werror $(CXX_FILES)

lint-shell: | lint-deps
	@shellcheck --external-sources scripts/*.sh scripts/ports/*.sh tests/*.sh .ci/run

# Debian's ESLint finds its modules only by NODE_PATH, unless Node.js is Debian's too.
lint-web: | lint-deps
	@NODE_PATH=/usr/share/nodejs eslint --config web/.eslintrc.json --format unix --ext .js,.mjs web tests/ports bench/ports
	@tsc $(TSC_OPTIONS) --noEmit web/*/*.js

lint-python: $(PYTHON_TOOLS)/mypy
	@$(PYTHON_TOOLS)/ruff check --quiet bench tests python examples
	@$(PYTHON_TOOLS)/ruff format --quiet --diff python
	@$(PYTHON_TOOLS)/mypy --no-error-summary bench tests python/dusknet python/build_hook.py

$(PYTHON_TOOLS)/mypy: | lint-deps
	python3 -m venv build/lint/python
	$(PYTHON_TOOLS)/pip install --quiet 'ruff==0.14.*' 'mypy==1.18.*' 'numpy==2.2.*'

define tidy
@mkdir -p $(@D)
@echo "  TIDY  $*"
@clang-tidy --quiet $< -- $(TIDY_FLAGS) > $@.log 2>&1 || { cat $@.log; exit 1; }
@touch $@
endef

build/lint/%.c.passed: TIDY_FLAGS = -std=c99 -Ibuild/include
build/lint/%.passed: % $(CXX_FILES) .clang-tidy | lint-deps $(HEADERS)
	$(tidy)

build/lint/%.joined.cpp.passed: build/lint/%.joined.cpp $(CXX_FILES) .clang-tidy | lint-deps $(HEADERS)
	$(tidy)

# Edited sources stay in these units, so a name that two of them share is found before CI finds it.
.PRECIOUS: build/lint/%.joined.cpp
build/lint/%.joined.cpp: FORCE | $(FIRST)
	@$(call write_unit,$*,$(JOINABLE))

# Compiles every C++ source without generating code, but for the one that needs Eigen.
check-syntax: $(addprefix syntax/,$(filter-out %.c bench/matrix/eigen.cpp,$(CHECKED)))

define check_syntax
@echo "  CXX   $*"
@$(CXX) $(LANGUAGE) $(CUDA_INCLUDES) $(MPI_FLAGS) -Itests -Ibuild/include $(call cflags,gtest_main) -fsyntax-only $<
endef

syntax/%: % | build-deps test-deps $(HEADERS)
	$(check_syntax)

syntax/%.joined.cpp: build/lint/%.joined.cpp | build-deps test-deps
	$(check_syntax)
