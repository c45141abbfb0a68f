# `make GPU=1 test-gpu`, and the checks of the GPU's code that need no GPU.

.PHONY: test-gpu test-simulated-gpu check-gpu-code bench-gpu-traffic

ifeq ($(GPU),1)
test-gpu: $(PROGRAMS)/run_tests $(PROGRAMS)/net
	PYTHON='$(PYTHON)' NVCC='$(NVCC)' tests/gpu.sh $(PROGRAMS) $(STAGES)

check-gpu-code: $(KERNEL_OBJECTS)
	$(PYTHON) -m tests.gpu_code $^
else
test-gpu check-gpu-code:
	$(error this needs the CUDA build: make GPU=1 $@)

# The program and the tests again, with a simulated GPU where the driver would be.
SIMULATED := $(BUILD)/simulated
SIMULATOR_OBJECTS := $(patsubst %,$(BUILD)/tests/%.cpp.o,simulated/driver support/simulated_gpu support/simulated_cudnn support/posix/system)
KERNEL_SOURCES := $(filter $(addsuffix /%,$(GPU_UNITS)),$(LIBRARY_SOURCES))
FUSED_OBJECTS := $(call objects,$(KERNEL_SOURCES),$(SIMULATED)/fused)
SIMULATED_LIBRARY := $(SIMULATED)/devices.o $(FUSED_OBJECTS) \
    $(filter-out $(call objects,$(KERNEL_SOURCES) src/compute/devices.cpp),$(LIBRARY_OBJECTS))

test-simulated-gpu: $(SIMULATED)/run_tests $(SIMULATED)/net
	tests/gpu.sh $(SIMULATED) $(or $(STAGES),tests networks)

$(SIMULATED)/devices.o: src/compute/devices.cpp $(BUILD)/flags
	@mkdir -p $(@D)
	@$(COMPILE) -DDUSKNET_CUDA -c -o $@ $<

# Its kernels fuse multiply-adds, as nvcc's do.
$(FUSED_OBJECTS): private TEST_FLAGS = -O2 -ffp-contract=fast -include tests/simulated/entries.h

$(SIMULATED)/fused/%.o: % $(BUILD)/flags
	$(compile)

$(SIMULATED)/fused/%.joined.cpp.o: $(BUILD)/%.joined.cpp $(BUILD)/flags
	$(compile)

$(SIMULATED)/net: $(CLI_OBJECTS) $(MPI_OBJECTS) $(SIMULATOR_OBJECTS) $(SIMULATED_LIBRARY)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES) $(MPI_LIBRARIES) $(call libs,gtest_main)

$(SIMULATED)/run_tests: $(call objects,$(TEST_SOURCES) $(wildcard tests/simulated/driver*.cpp)) $(SIMULATED_LIBRARY)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES) $(call libs,gtest_main)

# ThreadSanitizer's instrumentation makes the kernels report each load and store. traffic.cpp takes
# the place of its library.
WATCHED_OBJECTS := $(patsubst %,$(SIMULATED)/%.o,$(KERNEL_SOURCES))

bench-gpu-traffic: $(SIMULATED)/traffic
	$< bench/cfg/resnet20.cfg

$(WATCHED_OBJECTS): $(SIMULATED)/%.o: % $(BUILD)/flags
	@mkdir -p $(@D)
	@$(COMPILE) -O1 -fsanitize=thread -c -o $@ $<

$(SIMULATED)/traffic: $(BUILD)/tests/simulated/traffic.cpp.o $(WATCHED_OBJECTS) $(SIMULATOR_OBJECTS) \
    $(call objects,$(filter-out $(KERNEL_SOURCES),$(LIBRARY_SOURCES))) $(STB_OBJECT)
	@$(LINK) -o $@ $^ $(LINK_LIBRARIES) $(call libs,gtest_main)
endif
