# Which sources are compiled together, and how hard each is optimized.
#
# Most of the time that a source takes goes on the headers that all share. So the sources in a unit,
# which is a folder with its subfolders, are included into one file. A source that is edited after
# the first build leaves its unit until `make clean`, so that further edits rebuild only itself.

# The trees whose units are joined. With JOIN= every source is compiled apart.
JOIN ?= src $(if $(SANITIZERS),tests)

# These hold GPU functors, so GPU=1 compiles them with nvcc.
GPU_UNITS := src/compute/ops src/data/resident src/layers/losses

# A source belongs to the first of these that holds it.
UNITS := $(GPU_UNITS) src/compute/cpu/simd src/compute/cpu src/data/formats src/tasks/detect/training/formats src/tasks/detect/training/metrics $(patsubst %/,%,$(wildcard src/*/)) tests/support tests

# These take long by themselves, and would hold up their units.
SLOW := src/base/json.cpp $(addprefix src/compute/cpu/simd/,depthwise.cpp product.cpp winograd.cpp)

# The others need flags of their own, or belong to the fuzzer.
NEVER_JOINED := $(SLOW) src/compute/cuda/% src/compute/mpi/% src/compute/devices.cpp tests/fuzz/% tests/simulated/% tests/support/readers.cpp

# A run spends little time in these, which leave the arithmetic on tensors and pixels to others.
# COOL takes -O1, which compiles in about two thirds of the time, and COLD takes -Og, in about half.
COOL := src/base/json% src/convert% src/data/formats% src/layers% src/network% src/onnx% src/tasks/detect/training/formats% src/tasks/detect/training/metrics% tests%
COLD := src/api% src/cfg% src/cli% src/jobs%

EDITED := $(shell find src tests -name '*.cpp' -newer $(BUILD)/started 2>/dev/null)
JOINABLE := $(filter-out $(NEVER_JOINED),$(sort $(shell find src tests -name '*.cpp')))
JOINED := $(filter $(addsuffix /%,$(JOIN)),$(filter-out $(EDITED),$(JOINABLE)))

# $(call unit_of,SOURCE) and $(call members,UNIT,SOURCES)
unit_of = $(firstword $(foreach unit,$(UNITS),$(if $(filter $(unit)/%,$(1)),$(unit))))
members = $(foreach source,$(filter $(1)/%,$(2)),$(if $(filter $(1),$(call unit_of,$(source))),$(source)))

# $(call join_units,SOURCES,CANDIDATES) gives UNIT.joined.cpp in place of the candidates.
join_units = $(filter-out $(2),$(1)) $(sort $(foreach source,$(filter $(2),$(1)),$(call unit_of,$(source)).joined.cpp))

# $(call objects,SOURCES), or $(call objects,SOURCES,FOLDER) for another folder than BUILD.
objects = $(patsubst %,$(or $(2),$(BUILD))/%.o,$(call join_units,$(1),$(JOINED)))

# Of an inline function's copies the linker keeps the first, which should be a fully optimized one.
COOL_OBJECTS := $(addprefix $(BUILD)/,$(COOL))
COLD_OBJECTS := $(addprefix $(BUILD)/,$(COLD))
hot_first = $(filter-out $(COOL_OBJECTS) $(COLD_OBJECTS),$(1)) $(filter $(COOL_OBJECTS),$(1)) $(filter $(COLD_OBJECTS),$(1))
$(COOL_OBJECTS): private LESS_OPTIMIZED = $(if $(filter -O2 -O3,$(CXXFLAGS)),-O1)
$(COLD_OBJECTS): private LESS_OPTIMIZED = $(if $(filter -O2 -O3,$(CXXFLAGS)),-Og)

# The losses do their own arithmetic.
$(BUILD)/src/layers/losses%: private LESS_OPTIMIZED =

# $(call write_unit,UNIT,SOURCES)
INCLUDE := \#include
write_unit = $(call remember,$(patsubst %,$(INCLUDE) "%"\n,$(call members,$(1),$(2))))

.PRECIOUS: $(BUILD)/%.joined.cpp
$(BUILD)/%.joined.cpp: FORCE | $(BUILD)/started
	@$(call write_unit,$*,$(JOINED))

$(BUILD)/started: | $(FIRST)
	@mkdir -p $(@D)
	@touch $@
