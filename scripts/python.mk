# The Python package: `make wheel` and `make test-python`.

PYTHON_BUILD := build/python
PACKAGE_FILES := $(PYTHON_BUILD)/files
WHEEL_TOOLS := $(PYTHON_BUILD)/tools/bin
TEST_TOOLS := $(PYTHON_BUILD)/tests/bin

.PHONY: python-files python-tools wheel test-python test-web test-runtime test-wasm test-windows

# What the package carries besides its Python. pip asks for this through python/build_hook.py.
python-files: $(PROGRAMS)/net $(PROGRAMS)/$(SONAME)
	@rm -rf $(PACKAGE_FILES)
	@install -D -s $(PROGRAMS)/net $(PACKAGE_FILES)/bin/dusknet
	@install -D -s -t $(PACKAGE_FILES)/lib $(PROGRAMS)/$(SONAME)
	@mkdir -p $(PACKAGE_FILES)/share/dusknet
	@cp -R --parents $(SAMPLES) $(PACKAGE_FILES)/share/dusknet

wheel: $(PROGRAMS)/net $(PROGRAMS)/$(SONAME) $(WHEEL_TOOLS)/auditwheel | wheel-deps
	@MAKEFLAGS=--no-print-directory PATH="$(CURDIR)/$(WHEEL_TOOLS):$$PATH" scripts/pack_wheel.sh $(PYTHON_BUILD)/wheel build

# The tests see only the installed wheel, as anyone's program would.
test-python: wheel $(TEST_TOOLS)/pytest
	@$(TEST_TOOLS)/pip install --quiet --no-index --no-deps --force-reinstall build/dusknet-*.whl
	$(TEST_TOOLS)/pytest --quiet $(PYTEST_OPTIONS)

# The server, its page and the reports, the last two in the system's Chromium.
test-web: $(PROGRAMS)/net $(TEST_TOOLS)/pytest | web-deps
	NET=$(PROGRAMS)/net $(TEST_TOOLS)/pytest --quiet tests/web $(PYTEST_OPTIONS)

# The runtime, the JavaScript module and the zip for Windows, each against the whole native library.
# `make test-toolchains` builds the last two first.
test-runtime: runtime | cmake-deps
test-wasm: | cmake-deps web-deps
test-windows: | cmake-deps
test-runtime test-wasm test-windows: test-%: $(NET) libraries $(TEST_TOOLS)/pytest | $(SCENES)
	+NET=$(NET) $(TEST_TOOLS)/pytest --quiet tests/ports/test_$*.py $(PYTEST_OPTIONS)

python-tools: $(WHEEL_TOOLS)/auditwheel $(TEST_TOOLS)/pytest

$(WHEEL_TOOLS)/auditwheel: | wheel-deps
	$(PYTHON) -m venv $(@D)/..
	$(@D)/pip install --quiet --no-compile 'hatchling==1.*' 'auditwheel==6.*' 'patchelf>=0.17' wheel

$(TEST_TOOLS)/pytest: | wheel-deps
	$(PYTHON) -m venv $(@D)/..
	$(@D)/pip install --quiet --no-compile numpy pillow pytest safetensors threadpoolctl nbclient ipykernel playwright
