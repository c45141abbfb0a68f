# The libraries, their examples, and `make install`, `uninstall`, `dist` and `deb`.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/.*define DUSKNET_VERSION "\(.*\)"/\1/p' src/include/dusknet.h)
SONAME := libdusknet.so.0

# Those that matrix/all.h reaches.
MATRIX_HEADERS := $(addprefix base/,error.h index.h public.h) \
    $(addprefix compute/,buffer.h device.h devices.h sparse_view.h) \
    $(addprefix matrix/,all.h elementwise.h factorization.h files.h matrix.h products.h reductions.h sparse_matrix.h)
HEADERS := build/include/dusknet.h $(addprefix build/include/dusknet/,$(MATRIX_HEADERS))
SAMPLES := cfg data/mnist-5k data/penguins data/digit-scenes
EXAMPLE_SOURCES := $(wildcard examples/*.cpp examples/*.c)

.PHONY: libraries examples install uninstall dist deb
libraries: $(PROGRAMS)/$(SONAME) $(PROGRAMS)/libdusknet.a $(HEADERS)

build/include/dusknet.h: src/include/dusknet.h | $(FIRST)
	@install -D -m 644 $< $@

build/include/dusknet/%: src/% | $(FIRST)
	@mkdir -p $(@D)
	@sed 's|#include "\(.*\)"|#include <dusknet/\1>|' $< > $@

$(PROGRAMS)/$(SONAME): $(LIBRARY_OBJECTS) scripts/exports.map
	@mkdir -p $(@D)
	@$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,scripts/exports.map -o $@ $(LIBRARY_OBJECTS) $(LINK_LIBRARIES)

$(PROGRAMS)/libdusknet.a: $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

# The examples see only what is installed, as anyone's program would.
examples: $(addprefix build/,$(basename $(EXAMPLE_SOURCES)))
EXAMPLE_FLAGS = -O2 $(WARNINGS) -Ibuild/include $(SANITIZERS) -o $@ $< $(PROGRAMS)/$(SONAME) \
    -Wl,-rpath,'$$ORIGIN/../../$(PROGRAMS)' $(LDFLAGS)

build/examples/%: examples/%.cpp $(PROGRAMS)/$(SONAME) $(STB_OBJECT) $(HEADERS)
	@mkdir -p $(@D)
	@$(CXX) -std=c++20 $(EXAMPLE_FLAGS) $(CPPFLAGS) $(call cflags,stb) $(STB_OBJECT) $(call libs,stb)

build/examples/%: examples/%.c $(PROGRAMS)/$(SONAME) $(HEADERS)
	@mkdir -p $(@D)
	@$(CC) -std=c99 -pedantic $(EXAMPLE_FLAGS)

SHARE = $(DESTDIR)$(PREFIX)/share
LIB = $(DESTDIR)$(LIBDIR)

# Outside a staging folder, the loader's cache must hear of the library. Only root can tell it.
REFRESH_LOADER = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || ldconfig)

install: $(PROGRAMS)/net libraries
	install -D $(PROGRAMS)/net "$(DESTDIR)$(PREFIX)/bin/dusknet"
	install -D -m 644 -t "$(LIB)" $(PROGRAMS)/$(SONAME) $(PROGRAMS)/libdusknet.a
	ln -sf $(SONAME) "$(LIB)/libdusknet.so"
	@for file in $(HEADERS:build/%=%); do install -D -m 644 build/$$file "$(DESTDIR)$(PREFIX)/$$file" || exit; done
	@for file in $$(find $(SAMPLES) examples -type f); do install -D -m 644 $$file "$(SHARE)/dusknet/$$file" || exit; done
	@install -D -m 644 -t "$(SHARE)/doc/dusknet" README.md CHANGELOG.md LICENSE
	@install -D -m 644 -t "$(SHARE)/doc/dusknet/docs" docs/*
	@mkdir -p "$(LIB)/pkgconfig"
	@printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR:$(PREFIX)%=$${prefix}%)' 'includedir=$${prefix}/include' '' \
	    'Name: dusknet' 'Description: Trains and runs Darknet networks' 'Version: $(VERSION)' \
	    'Cflags: -I$${includedir}' 'Libs: -L$${libdir} $(if $(filter /usr /usr/local,$(PREFIX)),,-Wl,-rpath,$${libdir} )-ldusknet' \
	    'Libs.private: $(LINK_LIBRARIES) -fopenmp -lstdc++ -lm' > "$(LIB)/pkgconfig/dusknet.pc"
	@$(REFRESH_LOADER)

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/dusknet" "$(DESTDIR)$(PREFIX)/include/dusknet.h" "$(LIB)/pkgconfig/dusknet.pc"
	rm -f "$(LIB)/$(SONAME)" "$(LIB)/libdusknet.so" "$(LIB)/libdusknet.a"
	rm -rf "$(DESTDIR)$(PREFIX)/include/dusknet" "$(SHARE)/dusknet" "$(SHARE)/doc/dusknet"
	@$(REFRESH_LOADER)

dist:
	@mkdir -p build
	git archive --prefix=dusknet-$(VERSION)/ -o build/dusknet-$(VERSION).tar.gz HEAD

deb: $(PROGRAMS)/net libraries | deb-deps
	@rm -rf build/deb
	@$(MAKE) --silent install DESTDIR=build/deb/debian/dusknet PREFIX=/usr LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	@scripts/pack_deb.sh build/deb $(VERSION)
