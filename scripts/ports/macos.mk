# macOS, with Homebrew's libraries. Its make is called gmake.

SYSTEM_FOLDERS := posix macos
CODE_FLAGS := -fPIC -fvisibility=hidden
CXX_LIBRARIES := -lc++
DROP_UNUSED := -Wl,-dead_strip
SSE4 := 0

# Homebrew keeps ICU, and GNU's install and realpath, out of the usual places.
BREW := $(shell brew --prefix 2>/dev/null)
ifneq ($(BREW),)
SYSTEM_FLAGS := -isystem $(BREW)/include
export CPATH := $(BREW)/include
export PATH := $(BREW)/opt/coreutils/libexec/gnubin:$(PATH)
PKG_CONFIG_PATH := $(PKG_CONFIG_PATH):$(BREW)/opt/icu4c/lib/pkgconfig:$(CURDIR)/build/headers/lib/pkgconfig
endif

SONAME := libdusknet.0.dylib
LINK_NAME := libdusknet.dylib
SHARED_PLACE := .
SHARED_FLAGS := -dynamiclib -Wl,-install_name,@rpath/$(SONAME)
