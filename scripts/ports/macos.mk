# macOS, with Homebrew's libraries. Its make is called gmake.

SYSTEM_FOLDERS := posix macos
CODE_FLAGS := -fPIC -fvisibility=hidden
CXX_LIBRARIES := -lc++
DROP_UNUSED := -Wl,-dead_strip
SSE4 := 0

# Homebrew keeps some libraries, and GNU's install and realpath, out of the usual places.
BREW := $(shell brew --prefix 2>/dev/null)
ifneq ($(BREW),)
override CPPFLAGS += -isystem $(BREW)/include -isystem $(CURDIR)/build/headers/include
export PATH := $(BREW)/opt/coreutils/libexec/gnubin:$(PATH)
PKG_CONFIG_PATH := $(PKG_CONFIG_PATH)$(subst $() ,,$(foreach formula,icu4c zlib curl,:$(BREW)/opt/$(formula)/lib/pkgconfig))
endif

SONAME := libdusknet.0.dylib
LINK_NAME := libdusknet.dylib
SHARED_PLACE := .
SHARED_FLAGS := -dynamiclib -Wl,-install_name,@rpath/$(SONAME)
