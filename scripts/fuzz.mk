# `make fuzz`: libFuzzer on each reader in FUZZ, for FUZZ_SECONDS. What it finds goes to build/fuzz.

FUZZ ?= cfg weights model int8 state idx npy libsvm table encoding image txt yaml voc coco labelme cvat onnx safetensors
FUZZ_SECONDS ?= 600
FUZZ_SOURCES := tests/fuzz/main.cpp tests/support/readers.cpp

.PHONY: fuzz fuzzer
fuzz: $(addprefix fuzz-,$(FUZZ))

fuzzer: | fuzz-deps
	@$(MAKE) --no-print-directory BUILD=build/fuzz CXX=clang++ CPPFLAGS=-DHWY_COMPILE_ONLY_STATIC \
	    SANITIZERS='-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' build/fuzz/fuzzer

# Clang takes over ten minutes to instrument these unrolled transforms. SANITIZE=1 covers them.
build/fuzz/src/compute/cpu/simd/winograd%: private LESS_OPTIMIZED = -fno-sanitize=all

$(BUILD)/fuzzer: $(call objects,$(FUZZ_SOURCES)) $(LIBRARY_OBJECTS)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LINK_LIBRARIES)

fuzz-%: fuzzer
	@mkdir -p build/fuzz/corpus/$*
	@DUSKNET_READER=$* build/fuzz/fuzzer build/fuzz/corpus/$* \
	    -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=build/fuzz/$*- > build/fuzz/$*.log 2>&1 \
	    || { tail -n 40 build/fuzz/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 build/fuzz/$*.log)"
