# make               builds ./net
# make GPU=1         builds it with CUDA; ARCH="80 90" picks the GPU architectures
# make MPI=1         builds it to train under mpirun
# make demo          trains cfg/mnist.cfg, then classifies a digit
# make test          runs the tests, or with ONLY='Cfg.*' some; SANITIZE=1 adds ASan and UBSan
# make lint          checks formatting and runs the linters; `make format` fixes the formatting
# make deps          installs the libraries that are missing
# make mnist         downloads all of MNIST into data/mnist
# make install       installs the program and library under PREFIX; also uninstall, dist and deb
# make examples      builds the libraries' examples into build/examples
# make parity        compares results with PyTorch
# make fuzz          runs libFuzzer on the file readers
# make bench         races PyTorch and other peers
# make bench-matrix  races the matrix library against OpenBLAS, Eigen and SciPy

GPU ?= 0
MPI ?= 0
SANITIZE ?= 0
PYTHON ?= python3
PKG_CONFIG ?= pkg-config
CXXFLAGS ?= -O3
ONLY ?= *

# Use every core unless told otherwise. `make deps demo` and `make clean test` still go in order.
ifeq ($(filter -j%,$(MAKEFLAGS)),)
MAKEFLAGS += -j$(shell nproc)
endif
FIRST := $(filter deps clean,$(MAKECMDGOALS))

BUILD ?= build/release
ifeq ($(SANITIZE),1)
BUILD := build/sanitize
SANITIZERS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
endif

# pkg-config is asked when a recipe runs, so that it sees what `make deps` has just installed.
LIBRARIES := openblas libhwy stb zlib fmt libexif
INCLUDES = -Isrc $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
LANGUAGE = -std=c++20 -fopenmp -Wall -Wextra -Werror $(INCLUDES) $(CPPFLAGS)
COMPILE = $(CXX) $(LANGUAGE) -fPIC -fvisibility=hidden -fno-semantic-interposition $(CXXFLAGS) $(SANITIZERS) -MMD -MP
LINK = $(CXX) -fopenmp $(CXXFLAGS) $(SANITIZERS) $(LDFLAGS)
LINK_LIBRARIES = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) $(LDLIBS)

CLI_SOURCES := $(sort $(shell find src/cli -name '*.cpp'))
MPI_SOURCES := $(wildcard src/compute/mpi/*.cpp)
CUDA_SOURCES := $(wildcard src/compute/cuda/*.cpp)
LIBRARY_SOURCES := $(filter-out $(CLI_SOURCES) $(MPI_SOURCES) $(CUDA_SOURCES),$(sort $(shell find src -name '*.cpp')))
TEST_SOURCES := $(sort $(wildcard tests/*.cpp tests/support/*.cpp))
RACE_SOURCES := $(wildcard bench/matrix/*.cpp)

# Checks compile each folder as one file, which takes a third of the time. These cannot be joined.
APART := $(addprefix src/compute/,cpu/simd/% cuda/% mpi/% devices.cpp) examples/% bench/% tests/fuzz/% tests/support/readers.cpp
joined = $(filter $(APART),$(1)) $(sort $(patsubst %/,build/joined/%.cpp,$(dir $(filter-out $(APART),$(1)))))
objects = $(patsubst %,$(BUILD)/%.o,$(if $(SANITIZERS),$(call joined,$(1)),$(1)))

LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES))
CLI_OBJECTS := $(call objects,$(CLI_SOURCES))
MPI_OBJECTS := $(call objects,src/compute/mpi/join.cpp)
PROGRAMS := $(BUILD)

.PHONY: all demo test deps mnist parity bench bench-matrix clean FORCE
.DELETE_ON_ERROR:
all: net

ifeq ($(GPU),1)
include scripts/cuda.mk
endif
ifeq ($(MPI),1)
include scripts/mpi.mk
endif
include scripts/install.mk scripts/fuzz.mk scripts/lint.mk

# Rewrites $@ only if its text has changed, so that what depends on it is rebuilt only then.
remember = mkdir -p $(@D); printf '%b\n' '$(1)' | cmp -s - $@ || printf '%b\n' '$(1)' > $@

# Copied, not linked, so that it follows a switch of GPU, MPI or SANITIZE.
net: $(PROGRAMS)/net FORCE
	@cmp -s $< $@ || { cp -f $< $@ && echo "Built ./net"; }

$(PROGRAMS)/net: $(CLI_OBJECTS) $(MPI_OBJECTS) $(LIBRARY_OBJECTS)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES) $(MPI_LIBRARIES)

$(PROGRAMS)/run_tests: $(call objects,$(TEST_SOURCES)) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES) $(shell $(PKG_CONFIG) --libs gtest_main)

$(PROGRAMS)/matrix_contestant: $(call objects,$(RACE_SOURCES)) $(LIBRARY_OBJECTS)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES)

# Eigen picks its instruction set when it is compiled. GCC misjudges its vector code as uninitialized.
$(BUILD)/bench/matrix/eigen.cpp.o: private override CXXFLAGS += -march=native -DNDEBUG -Wno-maybe-uninitialized $(EIGEN)
$(BUILD)/bench/matrix/eigen.cpp.o: | race-deps
EIGEN = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags eigen3))

$(BUILD)/%.cpp.o: %.cpp $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "  CXX   $<"
	@$(COMPILE) -c -o $@ $<

$(BUILD)/tests/%.cpp.o: tests/%.cpp $(BUILD)/flags | test-deps
	@mkdir -p $(@D)
	@echo "  CXX   $<"
	@$(COMPILE) -O1 -Itests -c -o $@ $<

$(BUILD)/build/joined/%.o: private COMPILE += -iquote . -Itests

.PRECIOUS: build/joined/%.cpp
build/joined/%.cpp: FORCE | $(FIRST)
	@$(call remember,$(patsubst %,#include "%"\n,$(filter-out $(APART),$(sort $(wildcard $*/*.cpp)))))

$(BUILD)/flags: FORCE | build-deps
	@$(call remember,$(COMPILE) $(LINK) $(LDLIBS))

.PHONY: build-deps test-deps race-deps mpi-deps fuzz-deps deb-deps
build-deps test-deps race-deps mpi-deps fuzz-deps deb-deps: | $(FIRST)
	@CXX='$(CXX)' PKG_CONFIG='$(PKG_CONFIG)' scripts/deps.sh check $(@:-deps=)

deps:
	@CXX='$(CXX)' PKG_CONFIG='$(PKG_CONFIG)' scripts/deps.sh install build test $(if $(filter 1,$(MPI)),mpi)

demo: net
	./net train cfg/mnist.cfg
	./net test cfg/mnist.cfg backup/mnist_final.weights data/mnist-5k/examples/7.png

test: $(PROGRAMS)/run_tests $(PROGRAMS)/net
	$(PROGRAMS)/run_tests --gtest_brief=1 --gtest_filter='$(ONLY)'

mnist: | $(FIRST)
	@scripts/get_mnist.sh data/mnist

parity: net
	$(PYTHON) bench/parity.py ./net

bench: net
	$(PYTHON) bench/suite.py ./net $(if $(filter 1,$(GPU)),--device gpu) $(BENCH_OPTIONS)

bench-matrix: $(PROGRAMS)/matrix_contestant net
	$(PYTHON) bench/matrix_race.py $< ./net $(BENCH_OPTIONS)

clean:
	rm -rf build net

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
