# Linux. Only here is there OpenBLAS, for the largest products, and OpenMP, whose settings place threads.

SYSTEM_FOLDERS := posix linux
LIBRARIES += openblas
OPENMP_FLAG := -fopenmp
SYSTEM_FLAGS := -DDUSKNET_OPENBLAS
CODE_FLAGS := -fPIC -fvisibility=hidden -fno-semantic-interposition
SYSTEM_LDFLAGS := -Wl,--as-needed
SYSTEM_LIBRARIES := -ldl
CXX_LIBRARIES := -lstdc++ -lm
DROP_UNUSED := -Wl,--gc-sections

# On Arm, GCC's first scheduling moves loads up until the kernels' tiles no longer fit the registers.
ifneq ($(and $(findstring aarch64,$(TARGET)),$(findstring Free Software,$(shell $(CXX) --version))),)
CODE_FLAGS += -fno-schedule-insns
endif

SONAME := libdusknet.so.0
LINK_NAME := libdusknet.so
SHARED_PLACE := .
EXPORTS := scripts/ports/exports.map
SHARED_FLAGS := -shared -Wl,-soname,$(SONAME),--version-script,$(EXPORTS)
