# WebAssembly, by Emscripten. Only the runtime is built for it.

SYSTEM_FOLDERS := posix web

# Sizes have 32 bits here, and Index has 64.
SYSTEM_FLAGS := -msimd128 -fwasm-exceptions -Wno-c++11-narrowing -Wno-sign-compare
SSE4 := 0
SMALL_LEVEL := -Oz

SYSTEM_LDFLAGS := -fwasm-exceptions --no-entry -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker,node -sFILESYSTEM=0 \
    -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=2MB -sDYNAMIC_EXECUTION=0 \
    -sEXPORTED_RUNTIME_METHODS=HEAPU8,UTF8ToString
