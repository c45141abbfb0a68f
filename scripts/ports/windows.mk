# Windows, by MinGW-w64: in MSYS2, or from `make windows`.

SYSTEM_FOLDERS := windows
EXE := .exe
SYSTEM_FLAGS := -D_WIN32_WINNT=0x0A00 -DWIN32_LEAN_AND_MEAN -DNOMINMAX=1 -D_USE_MATH_DEFINES -D_FILE_OFFSET_BITS=64

# GCC cannot align this system's stack for wide vectors, so no move may count on that.
CODE_FLAGS := -Wa,-muse-unaligned-vector-move -Wa,-mbig-obj

# GCC 12 takes members with initializers of their own for uninitialized, and some sums of strings for too long.
$(BUILD)/tests%: private WARNINGS += -Wno-stringop-overflow -Wno-restrict -Wno-array-bounds
$(BUILD)/src/cli%: private WARNINGS += -Wno-maybe-uninitialized

# The stack is as large as on Linux.
SYSTEM_LDFLAGS := -Wl,--stack,8388608
SYSTEM_LIBRARIES := -lws2_32 -lbcrypt -lgdi32
CXX_LIBRARIES := -lstdc++
DROP_UNUSED := -Wl,--gc-sections

# The DLL has the C API alone, which any compiler can call.
SONAME := dusknet.dll
SHARED_PLACE := ../bin
EXPORTS = $(BUILD)/dusknet.def
IMPORT_LIBRARY = $(PROGRAMS)/libdusknet.dll.a
SHARED_FLAGS = -shared $(EXPORTS) -Wl,--out-implib,$(IMPORT_LIBRARY)

$(EXPORTS): src/include/dusknet.h
	@mkdir -p $(@D)
	@{ echo 'LIBRARY $(SONAME)'; echo EXPORTS; sed -nE 's/^[a-z].*[ *](dusknet_[a-z_]+)\(.*/\1/p' $<; } > $@
