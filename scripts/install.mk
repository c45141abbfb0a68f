# The libraries, their examples, and `make install`, `uninstall`, `dist` and `deb`.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/.*define DUSKNET_VERSION "\(.*\)"/\1/p' src/include/dusknet.h)

# Those that matrix/all.h reaches.
MATRIX_HEADERS := $(addprefix base/,error.h index.h public.h) \
    $(addprefix compute/,buffer.h device.h devices.h sparse_view.h) \
    $(addprefix matrix/,all.h elementwise.h factorization.h files.h matrix.h products.h reductions.h sparse_matrix.h)
HEADERS := build/include/dusknet.h $(addprefix build/include/dusknet/,$(MATRIX_HEADERS))
SAMPLES := cfg data/mnist-5k data/penguins data/digit-scenes
EXAMPLE_SOURCES := $(wildcard examples/*.cpp examples/*.c)

.PHONY: libraries examples install install-runtime uninstall dist deb
libraries: $(PROGRAMS)/$(SONAME) $(PROGRAMS)/libdusknet.a $(HEADERS)

build/include/dusknet.h: src/include/dusknet.h | $(FIRST)
	@install -D -m 644 $< $@

build/include/dusknet/%: src/% | $(FIRST)
	@mkdir -p $(@D)
	@sed 's|#include "\(.*\)"|#include <dusknet/\1>|' $< > $@

$(PROGRAMS)/$(SONAME): $(LIBRARY_OBJECTS) $(EXPORTS)
	@mkdir -p $(@D)
	@$(LINK) $(SHARED_FLAGS) -o $@ $(LIBRARY_OBJECTS) $(LINK_LIBRARIES)

$(PROGRAMS)/libdusknet.a: $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

ifeq ($(RUNTIME),1)
$(RUNTIME_LIBRARY): $(PROGRAMS)/libdusknet.a
	@cp -f $< $@ && echo "Built $@"
endif

# The examples see only what is installed, as anyone's program would.
examples: $(addprefix build/,$(basename $(EXAMPLE_SOURCES)))
EXAMPLE_FLAGS = -O2 $(WARNINGS) -Ibuild/include $(SANITIZERS) -o $@ $< $(PROGRAMS)/$(SONAME) \
    -Wl,-rpath,'$(CURDIR)/$(PROGRAMS)' $(LDFLAGS)

build/examples/%: examples/%.cpp $(PROGRAMS)/$(SONAME) $(STB_OBJECT) $(HEADERS)
	@mkdir -p $(@D)
	@$(CXX) -std=c++20 $(EXAMPLE_FLAGS) $(CPPFLAGS) $(call cflags,stb) $(STB_OBJECT) $(call libs,stb)

build/examples/%: examples/%.c $(PROGRAMS)/$(SONAME) $(HEADERS)
	@mkdir -p $(@D)
	@$(CC) -std=c99 -pedantic $(EXAMPLE_FLAGS)

SHARE = $(DESTDIR)$(PREFIX)/share
LIB = $(DESTDIR)$(LIBDIR)

# Outside a staging folder, the loader's cache must hear of the library. Only root can tell it.
REFRESH_LOADER = $(if $(DESTDIR)$(filter-out linux,$(SYSTEM)),,[ "$$(id -u)" != 0 ] || ldconfig)

# $(call describe,NAME,DESCRIPTION,LIBS,PRIVATE_LIBS) tells pkg-config and CMake of a library.
define describe
@mkdir -p "$(LIB)/pkgconfig" "$(LIB)/cmake/Dusknet"
@printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR:$(PREFIX)%=$${prefix}%)' 'includedir=$${prefix}/include' '' \
    'Name: $(1)' 'Description: $(2)' 'Version: $(VERSION)' 'Cflags: -I$${includedir}' \
    'Libs: -L$${libdir} $(3)' 'Libs.private: $(4)' > "$(LIB)/pkgconfig/$(1).pc"
@for file in DusknetConfig DusknetConfigVersion; do \
    sed -e 's|@VERSION@|$(VERSION)|; s|@SHARED@|$(SHARED_PLACE)/$(SONAME)|' \
        -e "s|@INCLUDE@|$$(realpath -m --relative-to="$(LIBDIR)" "$(PREFIX)/include")|" \
        scripts/cmake/$$file.cmake > "$(LIB)/cmake/Dusknet/$$file.cmake" || exit; \
done
endef

RPATH = $(if $(filter /usr /usr/local,$(PREFIX)),,-Wl,-rpath,$${libdir} )

install: $(NET) libraries
	install -D $(NET) "$(DESTDIR)$(PREFIX)/bin/dusknet$(EXE)"
	install -D -m 644 -t "$(LIB)" $(PROGRAMS)/libdusknet.a $(IMPORT_LIBRARY)
	install -D -m 644 -t "$(LIB)/$(SHARED_PLACE)" $(PROGRAMS)/$(SONAME)
	$(if $(LINK_NAME),ln -sf $(SONAME) "$(LIB)/$(LINK_NAME)")
	@for file in $(HEADERS:build/%=%); do install -D -m 644 build/$$file "$(DESTDIR)$(PREFIX)/$$file" || exit; done
	@for file in $$(find $(SAMPLES) examples -type f); do install -D -m 644 $$file "$(SHARE)/dusknet/$$file" || exit; done
	@install -D -m 644 -t "$(SHARE)/doc/dusknet" README.md CHANGELOG.md LICENSE
	@install -D -m 644 -t "$(SHARE)/doc/dusknet/docs" docs/*
	$(call describe,dusknet,Trains and runs Darknet networks,$(RPATH)-ldusknet,$(LINK_LIBRARIES) $(OPENMP_FLAG) $(CXX_LIBRARIES))
	@$(REFRESH_LOADER)

install-runtime: runtime build/include/dusknet.h
	install -D -m 644 -t "$(LIB)" build/libdusknet-runtime.a
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" build/include/dusknet.h
	$(call describe,dusknet-runtime,Runs the models of Dusknet,-ldusknet-runtime $(CXX_LIBRARIES) -pthread $(DROP_UNUSED))

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/dusknet$(EXE)" "$(DESTDIR)$(PREFIX)/include/dusknet.h" "$(LIB)/$(SHARED_PLACE)/$(SONAME)"
	rm -f $(foreach file,$(LINK_NAME) $(notdir $(IMPORT_LIBRARY)) libdusknet.a libdusknet-runtime.a pkgconfig/dusknet.pc pkgconfig/dusknet-runtime.pc,"$(LIB)/$(file)")
	rm -rf "$(DESTDIR)$(PREFIX)/include/dusknet" "$(LIB)/cmake/Dusknet" "$(SHARE)/dusknet" "$(SHARE)/doc/dusknet"
	@$(REFRESH_LOADER)

dist:
	@mkdir -p build
	git archive --prefix=dusknet-$(VERSION)/ -o build/dusknet-$(VERSION).tar.gz HEAD

deb: $(PROGRAMS)/net libraries | deb-deps
	@rm -rf build/deb
	@$(MAKE) --silent install DESTDIR=build/deb/debian/dusknet PREFIX=/usr LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	@scripts/pack_deb.sh build/deb $(VERSION)
