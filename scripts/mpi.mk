# MPI=1. Only the program links MPI, so the library is the same with it and without.

# The command that MPI's wrapper would run. Open MPI, MPICH and their derivatives all print it so.
MPI_COMMAND = $(shell $(MPICXX) -show 2>/dev/null)
MPI_FLAGS = -DDUSKNET_MPI -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX \
    $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_COMMAND)))

# `-Xlinker X` becomes `-Wl,X`, so that each flag is one word. MPI's C++ bindings are not used.
XLINKER := -Wl,
MPI_LIBRARIES = $(filter-out -lmpi_cxx -lmpicxx -lmpichcxx, \
    $(filter -L% -l% -Wl% -pthread %.so %.a,$(subst -Xlinker ,$(XLINKER),$(MPI_COMMAND))))

PROGRAMS := $(PROGRAMS)/mpi
MPI_OBJECTS := $(patsubst %,$(PROGRAMS)/%.o,$(MPI_SOURCES))

$(MPI_OBJECTS): $(PROGRAMS)/%.o: % $(BUILD)/flags $(PROGRAMS)/flags
	@mkdir -p $(@D)
	@echo "  CXX   $<"
	@$(COMPILE) $(MPI_FLAGS) -c -o $@ $<

# MPIs differ in their binary interface, so a change of MPI must rebuild these.
$(PROGRAMS)/flags: FORCE | mpi-deps
	@$(call remember,$(MPI_FLAGS) $(MPI_LIBRARIES))
