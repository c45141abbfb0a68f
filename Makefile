# make               builds ./net
# make GPU=1         builds it with CUDA; ARCH="80 90" picks the GPU architectures, and CUDNN=0 or 1 decides on cuDNN
# make MPI=1         builds it to train under mpirun
# make demo          trains cfg/mnist.cfg, then classifies a digit
# make test          runs the tests, or with ONLY='Cfg.*' some; SANITIZE=1 adds ASan and UBSan
# make GPU=1 test-gpu  runs them on a GPU in each precision, then compute-sanitizer and the race with PyTorch
# make test-toolchains  runs them with other compilers, systems and CPUs; TOOLCHAIN=clang picks one
# make lint          checks formatting and runs the linters; `make format` fixes the formatting
# make deps          installs the libraries that are missing
# make mnist         downloads all of MNIST into data/mnist; `make blood-cells` downloads labelled photos
# make install       installs the program and library under PREFIX; also uninstall, dist and deb
# make runtime       builds build/libdusknet-runtime.a, which only opens models and predicts; also install-runtime and test-runtime
# make windows       cross-builds a zip for Windows into build; `make wasm` builds the JavaScript module into build/wasm/package
# make wheel         builds the Python package into build; `make test-python` tests it
# make test-web      tests the server, and its page and the reports in Chromium
# make examples      builds the libraries' examples into build/examples
# make parity        compares results with PyTorch
# make fuzz          runs libFuzzer on the file readers
# make bench         races PyTorch and other peers, in float32 and then in int8
# make bench-matrix  races the matrix library against OpenBLAS, Eigen and SciPy
# make bench-image   races the reading of a large photo against Pillow

GPU ?= 0
MPI ?= 0
SANITIZE ?= 0
WERROR ?= 0
RUNTIME ?= 0
BUILD_NEEDS := build
PYTHON ?= python3
PKG_CONFIG ?= pkg-config
MPICXX ?= mpicxx
CXXFLAGS ?= -O3
ONLY ?= *

# Kernels for SSE4 serve only x86 CPUs that lack AVX2, so by default only those build them.
SSE4 ?= $(shell grep -qsw avx2 /proc/cpuinfo && echo 0 || echo 1)
SSE4 := $(SSE4)

# Use every core unless told otherwise. `make deps demo` and `make clean test` still go in order.
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc 2>/dev/null || sysctl -n hw.ncpu)
endif
.DEFAULT_GOAL := all
FIRST := $(filter deps clean,$(MAKECMDGOALS))

BUILD ?= build/release
ifeq ($(SANITIZE),1)
BUILD := build/sanitize
SANITIZERS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/leaks.supp:print_suppressions=0
# The test cases would take minutes to instrument, so they are one unit that is left out.
TEST_UNITS :=
endif

# Warnings are errors only with WERROR=1, as in CI: a new compiler's warning must not stop a user.
# psabi is a note, on ARM64, about calls to code from GCC 9 or older.
WARNINGS := -Wall -Wextra -Wno-psabi $(if $(filter 1,$(WERROR)),-Werror)

# The libraries are looked for when a recipe runs, which may be after `make deps` has installed them.
# libcurl, libheif, libmicrohttpd and Pango are not linked, but loaded when they are needed.
LIBRARIES := libhwy stb zlib fmt libexif libjpeg libwebp libwebpdemux libtiff-4 yaml-0.1 pugixml icu-i18n icu-uc
LOADED_LIBRARIES := libmicrohttpd libcurl libheif
TOOLS = CXX='$(CXX)' CPPFLAGS='$(CPPFLAGS)' LDFLAGS='$(LDFLAGS)' PKG_CONFIG='$(PKG_CONFIG)' MPICXX='$(MPICXX)' SYSTEM=$(SYSTEM) \
    PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)'
cflags = $(patsubst -I%,-isystem %,$(shell $(TOOLS) scripts/flags.sh cflags $(1)))
libs = $(shell $(TOOLS) scripts/flags.sh libs $(1))

# The system that the compiler builds for. Its file in scripts/ports has all that the build does differently there.
TARGET := $(or $(shell $(CXX) -dumpmachine 2>/dev/null),$(MINGW_CHOST))
SYSTEM := $(or $(if $(findstring -w64-,$(TARGET)),windows),$(if $(findstring -apple-,$(TARGET))$(findstring -macos,$(TARGET)),macos),$(if $(findstring emscripten,$(TARGET)),web),linux)
include scripts/ports/$(SYSTEM).mk

INCLUDES = -Isrc -iquote . $(call cflags,$(LIBRARIES) $(LOADED_LIBRARIES))
LANGUAGE = -std=c++20 -fopenmp-simd $(OPENMP_FLAG) $(WARNINGS) $(INCLUDES) $(if $(filter 1,$(SSE4)),-DDUSKNET_SSE4) $(SYSTEM_FLAGS) $(CPPFLAGS)
DEPENDENCIES = -MMD
COMPILE = $(CXX) $(LANGUAGE) $(CODE_FLAGS) $(CXXFLAGS) $(SANITIZERS) $(DEPENDENCIES) -MP
LINK = $(CXX) $(OPENMP_FLAG) $(CXXFLAGS) $(SANITIZERS) $(SYSTEM_LDFLAGS) $(LDFLAGS)
LINK_LIBRARIES = $(call libs,$(LIBRARIES)) $(SYSTEM_LIBRARIES) $(LDLIBS)

# $(call sources_in,FOLDERS) leaves out what is for other systems.
OTHER_SYSTEMS := $(filter-out $(SYSTEM_FOLDERS),posix linux macos windows web)
sources_in = $(filter-out $(foreach other,$(OTHER_SYSTEMS),src/base/system/$(other)/% tests/support/$(other)/% tests/system/$(other)/%), \
    $(sort $(shell find $(1) -name '*.cpp')))

CLI_SOURCES := $(call sources_in,src/cli)
MPI_SOURCES := $(wildcard src/compute/mpi/*.cpp)
CUDA_SOURCES := $(wildcard src/compute/cuda/*.cpp)
LIBRARY_SOURCES := $(filter-out $(CLI_SOURCES) $(MPI_SOURCES) $(CUDA_SOURCES) src/runtime/%,$(call sources_in,src))
TEST_SOURCES := $(filter-out tests/fuzz/% tests/simulated/%,$(call sources_in,tests))
RACE_SOURCES := $(wildcard bench/matrix/*.cpp)

.PHONY: all demo test objects test-toolchains deps parity bench bench-matrix bench-image clean FORCE
.DELETE_ON_ERROR:
all: net

STB_OBJECT := $(BUILD)/stb.o
include scripts/runtime.mk scripts/units.mk

LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES)) $(STB_OBJECT)
CLI_OBJECTS := $(call objects,$(CLI_SOURCES)) $(BUILD)/serve_page.o
MPI_OBJECTS := $(call objects,src/compute/mpi/join.cpp)
PROGRAMS := $(BUILD)

ifeq ($(GPU),1)
include scripts/cuda.mk
endif
ifeq ($(MPI),1)
include scripts/mpi.mk
endif
NET := $(PROGRAMS)/net$(EXE)
RUN_TESTS := $(PROGRAMS)/run_tests$(EXE)
include scripts/data.mk scripts/install.mk scripts/ports/ports.mk scripts/python.mk scripts/fuzz.mk scripts/gpu_checks.mk scripts/lint.mk

# Rewrites $@ only if its text has changed, so that what depends on it is rebuilt only then.
remember = mkdir -p $(@D); printf '%b\n' '$(1)' | cmp -s - $@ || printf '%b\n' '$(1)' > $@

# Copied, not linked, so that it follows a switch of GPU, MPI or SANITIZE.
net: $(NET) FORCE
	@cmp -s $< $@$(EXE) || { cp -f $< $@$(EXE) && echo "Built ./net"; }

$(NET): $(CLI_OBJECTS) $(MPI_OBJECTS) $(LIBRARY_OBJECTS)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES) $(MPI_LIBRARIES)

$(RUN_TESTS): $(LIBRARY_OBJECTS) $(call objects,$(TEST_SOURCES))
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES) $(call libs,gtest_main)

$(PROGRAMS)/matrix_contestant: $(call objects,$(RACE_SOURCES)) $(LIBRARY_OBJECTS)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES)

$(PROGRAMS)/image_contestant: $(call objects,bench/image/contestant.cpp) $(LIBRARY_OBJECTS)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES)

# Eigen picks its instruction set when it is compiled. GCC misjudges its vector code as uninitialized.
$(BUILD)/bench/matrix/eigen.cpp.o: private override CXXFLAGS += -march=native -DNDEBUG -Wno-maybe-uninitialized $(EIGEN)
$(BUILD)/bench/matrix/eigen.cpp.o: | race-deps
EIGEN = $(call cflags,eigen3)

# These are first read through Highway's foreach_target.h, so -MMD would take them for system headers.
$(BUILD)/src/compute/cpu/simd%: private DEPENDENCIES = -MD

$(BUILD)/tests%: private TEST_FLAGS = -Itests $(call cflags,gtest_main)
$(call objects,$(TEST_SOURCES)): | test-deps

# The product and tests/support are instrumented, but not the test cases.
$(BUILD)/tests.joined.cpp.o: private override SANITIZERS =

define compile
@mkdir -p $(@D)
@echo "  CXX   $*"
@$(COMPILE) $(UNIT_FLAGS) $(LESS_OPTIMIZED) $(TEST_FLAGS) -c -o $@ $<
endef

$(BUILD)/%.o: % $(BUILD)/flags $(PRECOMPILED)
	$(compile)

$(BUILD)/%.joined.cpp.o: $(BUILD)/%.joined.cpp $(BUILD)/flags $(PRECOMPILED)
	$(compile)

# Debian has stb as a library. Other systems have only its headers, whose code is compiled here.
STB_CODE := -DSTB_IMAGE_IMPLEMENTATION -include stb_image.h -DSTB_IMAGE_WRITE_IMPLEMENTATION -include stb_image_write.h
$(STB_OBJECT): $(BUILD)/flags
	@$(COMPILE) -w $(if $(call libs,stb),,$(STB_CODE)) -x c++ -c -o $@ /dev/null

# The server's page, as a string for each file.
$(BUILD)/serve_page.o: web/serve/page.html web/serve/page.js $(BUILD)/flags
	@for kind in html js; do \
	    printf 'namespace dusknet::cli { extern const char serve_page_%s[] = R"page(%s)page"; }\n' $$kind "$$(cat web/serve/page.$$kind)"; \
	done | $(COMPILE) -x c++ -c -o $@ -

$(BUILD)/flags: FORCE | build-deps
	@$(call remember,$(COMPILE) $(LINK) $(call libs,$(LIBRARIES)) $(LDLIBS))

.PHONY: build-deps test-deps race-deps mpi-deps fuzz-deps deb-deps wheel-deps web-deps cmake-deps mingw-deps wasm-deps
build-deps test-deps race-deps mpi-deps fuzz-deps deb-deps wheel-deps web-deps cmake-deps mingw-deps wasm-deps: | $(FIRST)
	@$(TOOLS) scripts/deps.sh check $(patsubst build,$(BUILD_NEEDS),$(@:-deps=))

deps:
	@$(TOOLS) scripts/deps.sh install build test $(if $(filter 1,$(MPI)),mpi)
	@$(TOOLS) scripts/deps.sh install fonts > /dev/null || echo "You can do without those, but drawings will have only a small ASCII font."

demo: net
	./net train cfg/mnist.cfg
	./net test cfg/mnist.cfg backup/mnist_final.weights data/mnist-5k/examples/7.png

test: $(RUN_TESTS) $(NET)
	$(RUN_TESTS) --gtest_brief=1 --gtest_filter='$(ONLY)'

# Compiles every source, and links nothing.
objects: $(CLI_OBJECTS) $(MPI_OBJECTS) $(LIBRARY_OBJECTS) $(call objects,$(TEST_SOURCES))

test-toolchains: | $(FIRST)
	+@TOOLCHAINS_HOME='$(TOOLCHAINS_HOME)' scripts/toolchains.sh $(TOOLCHAIN)

parity: net
	$(PYTHON) -m tests.peers.parity ./net --device $(if $(filter 1,$(GPU)),gpu,cpu)
	$(PYTHON) -m tests.peers.set_prediction_loss ./net
	$(PYTHON) -m tests.peers.class_losses ./net
	$(PYTHON) -m tests.peers.figure_losses ./net

bench: net
	$(PYTHON) -m bench.networks.suite ./net $(if $(filter 1,$(GPU)),--device gpu) $(BENCH_OPTIONS)
	$(if $(filter 1,$(GPU)),,$(PYTHON) -m bench.networks.int8_race ./net)

bench-matrix: $(PROGRAMS)/matrix_contestant net
	$(PYTHON) -m bench.matrix.race $< ./net $(BENCH_OPTIONS)

bench-image: $(PROGRAMS)/image_contestant
	$(PYTHON) -m bench.image.race $< $(BENCH_OPTIONS)

clean:
	rm -rf build net$(EXE)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
