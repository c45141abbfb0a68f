# `make windows` and `make wasm`. Each runs this Makefile again with another compiler, on libraries
# that libraries.sh keeps in TOOLCHAINS_HOME.

TOOLCHAINS_HOME := $(abspath $(or $(TOOLCHAINS_HOME),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dusknet/toolchains))
HEADER_LIBRARIES := highway fmt json protozero

.PHONY: windows windows-zip wasm wasm-package

# $(call with_libraries_of,NAME) begins a make that finds no others.
with_libraries_of = PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$(TOOLCHAINS_HOME)/$(1)/lib/pkgconfig PKG_CONFIG_STATIC=1 \
    $(MAKE) --no-print-directory $(ONLY_FOR_CPU) BUILD=build/$(1) CPPFLAGS='-isystem $(TOOLCHAINS_HOME)/$(1)/include'

MINGW := x86_64-w64-mingw32
WINDOWS_GOALS ?= windows-zip
WINDOWS_LIBRARIES := $(HEADER_LIBRARIES) stb zlib jpeg webp tiff exif yaml pugixml icu curl microhttpd de265 dav1d heif

# The scenes of digits are drawn by a native program.
windows: | mingw-deps $(SCENES)
	@scripts/ports/libraries.sh $(TOOLCHAINS_HOME)/windows $(WINDOWS_LIBRARIES) googletest
	+@$(call with_libraries_of,windows) CXX=$(MINGW)-g++-posix AR=$(MINGW)-ar SSE4=1 LDFLAGS=-static $(WINDOWS_GOALS)

windows-zip: $(NET) $(PROGRAMS)/$(SONAME) $(EXPORTS)
	@scripts/ports/pack_zip.sh $(BUILD) $(TOOLCHAINS_HOME)/windows build/dusknet-$(VERSION)-windows '$(SAMPLES)' '$(WINDOWS_LIBRARIES)'

wasm: | wasm-deps
	@command -v em++ > /dev/null || { echo "This needs Emscripten 3.1.58 or later, as from: conda install -c conda-forge emscripten=3.1.58" >&2; exit 1; }
	@scripts/ports/libraries.sh $(TOOLCHAINS_HOME)/wasm $(HEADER_LIBRARIES)
	+@$(call with_libraries_of,wasm) CXX=em++ AR=emar RUNTIME=1 wasm-package

PACKAGE := build/wasm/package
WASM_CALLS = $(shell grep -ohE '\b_(dusknet_[a-z_]+|malloc|free)\b' web/module/*.js | sort -u | paste -sd,)

$(PACKAGE)/engine.js: $(LIBRARY_OBJECTS) $(wildcard web/module/*.js) scripts/ports/web.mk
	@mkdir -p $(@D)
	@$(LINK) -sEXPORTED_FUNCTIONS=$(WASM_CALLS) -o $@ $(LIBRARY_OBJECTS)

wasm-package: $(PACKAGE)/engine.js
	@cp web/module/* LICENSE $(PACKAGE)
	@sed 's/"0.0.0"/"$(VERSION)"/' web/module/package.json > $(PACKAGE)/package.json
	@tsc $(TSC_OPTIONS) --declaration --emitDeclarationOnly --outDir $(PACKAGE) web/module/dusknet.js
	@rm -rf $(PACKAGE)/licences && cp -R $(TOOLCHAINS_HOME)/wasm/licences $(PACKAGE)
	@echo "Built $(PACKAGE)"
