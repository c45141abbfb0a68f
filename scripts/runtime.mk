# `make runtime` gives the part that opens a model and predicts, as a library that needs no other.
# It runs this Makefile again with RUNTIME=1, which leaves the rest out and compiles for size.

ONLY_FOR_CPU := GPU=0 MPI=0 SANITIZE=0
RUNTIME_LIBRARY := build/libdusknet-runtime.a

.PHONY: runtime
runtime: | $(FIRST)
	+@$(MAKE) --no-print-directory $(ONLY_FOR_CPU) RUNTIME=1 BUILD=build/runtime $(RUNTIME_LIBRARY)

ifeq ($(RUNTIME),1)
RUNTIME_PARTS := $(addprefix src/,$(addsuffix /%,runtime api predict tasks network layers onnx spec image cfg compute base) \
    jobs/options.cpp jobs/predict/request.cpp)

# Within those, what trains, or needs a library or another program. src/runtime stands in for some.
NOT_IN_RUNTIME := $(shell find src/tasks -path '*/training/*.cpp') $(CUDA_SOURCES) \
    $(addprefix src/,api/jobs/% predict/drawing.cpp image/codecs/% image/video/% image/lettering.cpp compute/mpi/% \
        $(patsubst %,base/%.cpp,download gzip idx unicode xml yaml) \
        $(foreach folder,$(SYSTEM_FOLDERS),$(patsubst %,base/system/$(folder)/%.cpp,child extras fonts shared_library sockets terminal)))

LIBRARY_SOURCES := $(filter-out $(NOT_IN_RUNTIME),$(filter $(RUNTIME_PARTS),$(call sources_in,src)))
LEFT_OUT := $(filter-out $(LIBRARY_SOURCES),$(call sources_in,src))

BUILD_NEEDS := runtime
LIBRARIES := libhwy fmt
LOADED_LIBRARIES :=
OPENMP_FLAG :=
STB_OBJECT :=
SYSTEM_FLAGS := $(filter-out -DDUSKNET_OPENBLAS,$(SYSTEM_FLAGS)) -DFMT_HEADER_ONLY
CODE_FLAGS += -ffunction-sections -fdata-sections
COOL_LEVEL := $(or $(SMALL_LEVEL),-Os)

# Its own work on text is slight, and it measures no losses.
ALSO_COOL := base layers/losses predict runtime spec
endif
