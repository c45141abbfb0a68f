# MPI=1. Only the program links MPI, so the library is the same with it and without.

MPICXX ?= mpicxx
MPI_COMMAND = $(shell $(MPICXX) -show 2>/dev/null)
MPI_FLAGS = -DDUSKNET_MPI -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX \
    $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_COMMAND)))
MPI_LIBRARIES = $(filter -L% -Wl%,$(MPI_COMMAND)) -lmpi

PROGRAMS := $(PROGRAMS)/mpi
MPI_OBJECTS := $(patsubst %,$(PROGRAMS)/%.o,$(MPI_SOURCES))

$(MPI_OBJECTS): $(PROGRAMS)/%.o: % $(BUILD)/flags | mpi-deps
	@mkdir -p $(@D)
	@echo "  CXX   $<"
	@$(COMPILE) $(MPI_FLAGS) -c -o $@ $<
