# The data that is not in the repository: what the build makes, and what `make` downloads on request.

SCENES := data/digit-scenes/data.yaml

.PHONY: mnist blood-cells

# The program is linked here, so that a change to the library does not make the scenes again.
$(SCENES): scripts/digit_scenes.cpp | $(LIBRARY_OBJECTS)
	@echo "  MAKE  $(@D)"
	@$(LINK) $(LANGUAGE) $(UNIT_FLAGS) -O1 -o $(BUILD)/digit_scenes$(EXE) $< $| $(LINK_LIBRARIES)
	@$(BUILD)/digit_scenes$(EXE) data/mnist-5k $(@D)

net test install deb python-files wheel test-gpu test-simulated-gpu: | $(SCENES)

mnist: | $(FIRST)
	@scripts/get_mnist.sh data/mnist

blood-cells: | $(FIRST)
	@scripts/get_blood_cells.sh data/blood-cells
