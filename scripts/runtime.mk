# `make runtime` gives the part that opens a model and predicts, as a library of its own.
# `make test-runtime` links all of that library, and nothing else of ours, into a small program.

RUNTIME_FOLDERS := predict tasks network layers onnx spec image cfg compute base
RUNTIME_SOURCES := $(foreach source,$(filter $(RUNTIME_FOLDERS:%=src/%/%),$(LIBRARY_SOURCES)),$(if $(findstring /training/,$(source)),,$(source)))

# It is what the whole library has besides the others' objects, some of which GPU=1 puts in PROGRAMS.
NOT_RUNTIME := $(filter-out $(RUNTIME_SOURCES),$(LIBRARY_SOURCES))
RUNTIME_OBJECTS := $(filter-out $(call objects,$(NOT_RUNTIME)) $(call objects,$(NOT_RUNTIME),$(PROGRAMS)),$(LIBRARY_OBJECTS))

.PHONY: runtime test-runtime
runtime: build/libdusknet-runtime.a

# Copied, so that it follows a switch of GPU or SANITIZE.
build/libdusknet-runtime.a: $(PROGRAMS)/libdusknet-runtime.a FORCE
	@cmp -s $< $@ || { cp -f $< $@ && echo "Built $@"; }

$(PROGRAMS)/libdusknet-runtime.a: $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(PROGRAMS)/predict_alone: $(call objects,scripts/predict_alone.cpp) build/libdusknet-runtime.a
	@$(LINK) -o $@ $< -Wl,--whole-archive build/libdusknet-runtime.a -Wl,--no-whole-archive $(LINK_LIBRARIES)

test-runtime: $(PROGRAMS)/predict_alone $(PROGRAMS)/net
	@set -e; image=tests/fixtures/images/palette.png; \
	for model in tests/fixtures/model-1.safetensors tests/fixtures/model-1-int8.safetensors; do \
	    $(PROGRAMS)/net test $$model $$image --device cpu > $<.expected; \
	    $< $$model $$image | diff $<.expected -; \
	done
	@echo "The runtime links alone, and predicts as net does."
