# Which sources are compiled together, and how hard each is optimized.
#
# Most of the time that a source takes goes on the headers that all share. So the sources in a unit,
# which is a folder with its subfolders, are included into one file.

# The trees whose units are joined. With JOIN= every source is compiled apart.
JOIN ?= src tests

# Sources to compile apart, so that an edit of one rebuilds only itself.
APART ?=

# One unit for all tests takes less time in all, but keeps only one core busy.
TEST_UNITS ?= $(patsubst %/,%,$(wildcard tests/*/))

# These hold GPU functors, so GPU=1 compiles them with nvcc.
GPU_UNITS := src/compute/ops src/data/resident src/layers/losses

# A source belongs to the first of these that holds it.
UNITS := $(GPU_UNITS) src/base/system src/compute/cpu/simd src/compute/cpu src/data/formats src/train/optim \
    src/tasks/detect/training/formats src/tasks/detect/training/metrics src/tasks/segment/training $(patsubst %/,%,$(wildcard src/*/)) \
    tests/support $(TEST_UNITS) tests

# These take long by themselves, and would hold up their units.
SLOW := src/base/json.cpp $(addprefix src/compute/cpu/simd/,depthwise.cpp product.cpp winograd.cpp)

# The others need flags of their own, or belong to the fuzzer.
NEVER_JOINED := $(SLOW) src/compute/cuda/% src/compute/mpi/% src/compute/devices.cpp tests/fuzz/% tests/simulated/% tests/support/readers.cpp

JOINABLE := $(filter-out $(NEVER_JOINED),$(call sources_in,src tests))
JOINED := $(filter $(addsuffix /%,$(JOIN)),$(filter-out $(APART) $(LEFT_OUT),$(JOINABLE)))

# $(call unit_of,SOURCE) and $(call members,UNIT,SOURCES). The tasks' training folders make one
# unit apart from src/tasks.
folder_unit = $(firstword $(foreach unit,$(UNITS),$(if $(filter $(unit)/%,$(1)),$(unit))))
unit_of = $(patsubst src/tasks,src/tasks$(findstring /training,$(dir $(1))),$(call folder_unit,$(1)))
members = $(foreach source,$(filter $(1:/training=)/%,$(2)),$(if $(filter $(1),$(call unit_of,$(source))),$(source)))

# $(call join_units,SOURCES,CANDIDATES) gives UNIT.joined.cpp in place of the candidates.
join_units = $(filter-out $(2),$(1)) $(sort $(foreach source,$(filter $(2),$(1)),$(call unit_of,$(source)).joined.cpp))

# $(call objects,SOURCES), or $(call objects,SOURCES,FOLDER) for another folder than BUILD.
objects = $(patsubst %,$(or $(2),$(BUILD))/%.o,$(call join_units,$(1),$(JOINED)))

# A run spends little time in these, which leave the arithmetic on tensors and pixels to others.
# They take -O1, which compiles in about two thirds of the time.
COOL_LEVEL ?= -O1
COOL := $(addprefix src/,api base/json base/system cfg cli convert data/formats jobs layers network onnx spec train \
    tasks/detect/training/formats tasks/detect/training/metrics $(ALSO_COOL)) tests
$(COOL:%=$(BUILD)/%%): private LESS_OPTIMIZED = $(if $(filter -O2 -O3,$(CXXFLAGS)),$(COOL_LEVEL))

# The losses and the optimizers do their own arithmetic.
$(patsubst %,$(BUILD)/src/%%,$(filter-out $(ALSO_COOL),layers/losses train/optim)): private LESS_OPTIMIZED =

# The linker keeps any one of an inline function's copies. Without fused multiply-adds, all round
# alike, however each was optimized. The SIMD kernels fuse, and share no arithmetic with other units.
ROUNDING = -ffp-contract=off
$(BUILD)/src/compute/cpu/simd%: private ROUNDING =

# Checking fmt's format strings is a tenth of the work, and is left to `make lint`.
UNCHECKED_FORMATS = -DFMT_CONSTEVAL= -DFMT_USE_CONSTEVAL=0

# GCC takes the compiled header that it finds in BUILD. Clang reads its source in scripts.
PRECOMPILED = $(BUILD)/precompiled.h.gch
$(BUILD)/src/% $(BUILD)/tests%: private SHARED_HEADERS = -iquote $(BUILD) -iquote scripts -include precompiled.h

UNIT_FLAGS = $(ROUNDING) $(UNCHECKED_FORMATS) $(SHARED_HEADERS)

$(BUILD)/precompiled.h.gch: scripts/precompiled.h $(BUILD)/flags
	@$(COMPILE) $(UNIT_FLAGS) -x c++-header -o $@ $<

# $(call write_unit,UNIT,SOURCES)
INCLUDE := \#include
write_unit = $(call remember,$(patsubst %,$(INCLUDE) "%"\n,$(call members,$(1),$(2))))

.PRECIOUS: $(BUILD)/%.joined.cpp
$(BUILD)/%.joined.cpp: FORCE | $(FIRST)
	@$(call write_unit,$*,$(JOINED))
