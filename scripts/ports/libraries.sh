#!/usr/bin/env bash
# libraries.sh PREFIX LIBRARY...
# Downloads each library's source, checks it against sources.txt, and installs it in PREFIX with its licence.
# Those that are only headers suit any system. The others are built for Windows, by MinGW-w64.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"/{include,lib/pkgconfig,bin,licences,built}
prefix=$(cd "$1" && pwd)
downloads=$(dirname "$prefix")/sources
pool=${DEBIAN_MIRROR:-http://deb.debian.org/debian}/pool/main
host=x86_64-w64-mingw32
cc=$host-gcc-posix
cxx=$host-g++-posix
jobs=$(nproc)
export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig PATH=$PATH:/usr/sbin
unset MAKEFLAGS CC CXX CPPFLAGS CFLAGS CXXFLAGS LDFLAGS PKG_CONFIG_PATH

# shellcheck source=scripts/download.sh
. "$here/../download.sh"

# GCC cannot align Windows's stack for wide vectors, so no move may count on that.
optimized='-O2 -Wa,-muse-unaligned-vector-move'

# unpack NAME SHA256 PLACE: into the working folder.
unpack() {
    local archive=$downloads/${3##*/}
    mkdir -p "$downloads"
    if [ ! -f "$archive" ] && ! download "$pool/$3" "$archive"; then
        echo "If Debian has dropped that version, set DEBIAN_MIRROR=https://snapshot.debian.org/archive/debian/20270102" >&2
        return 1
    fi
    if ! echo "$2  $archive" | sha256sum --check --status; then
        rm -f "$archive"
        echo "error: $pool/$3 does not have the checksum that sources.txt gives for $1" >&2
        return 1
    fi
    tar -xf "$archive" --strip-components=1
}

# describe NAME VERSION CFLAGS LIBS: a file for pkg-config.
describe() {
    printf 'Name: %s\nDescription: %s\nVersion: %s\nCflags: -I%s %s\nLibs: %s\n' \
        "$1" "$1" "$2" "$prefix/include" "${3:-}" "${4:+-L$prefix/lib $4}" > "$prefix/lib/pkgconfig/$1.pc"
}

with_cmake() {
    cmake -S . -B out -G Ninja -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=x86_64 \
        -DCMAKE_C_COMPILER="$cc" -DCMAKE_CXX_COMPILER="$cxx" -DCMAKE_RC_COMPILER="$host-windres" \
        -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_FIND_ROOT_PATH="$prefix" \
        -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_{C,CXX}_FLAGS_RELEASE="$optimized -DNDEBUG" -DCMAKE_SHARED_LINKER_FLAGS='-static -s' \
        -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "$@"
    cmake --build out --target install
}

with_configure() {
    ./configure --host="$host" --prefix="$prefix" --disable-static CC="$cc -static-libgcc" CFLAGS="$optimized" LDFLAGS=-s "$@"
    make -j"$jobs" install
}

# icu_package FILE: ICU's data, cut down to the encodings that its detector can name.
icu_package() {
    icupkg --list "$1" | grep -E '^(cnvalias|ibm-5348_|ibm-943_P15A|euc-jp|gb18030|windows-9(49|50)-|ibm-(970|1363|1373)_)' > kept.txt
    mkdir items
    icupkg --extract kept.txt --destdir items "$1"
    icupkg --add kept.txt --sourcedir items -tl new "${1##*/}"
}

# ICU's own build needs a native one first. Its common part and its detector of encodings are enough.
build_icu() {
    local package=(source/data/in/icudt*l.dat) name
    name=$(basename "${package[0]}" l.dat)
    icu_package "${package[0]}"
    printf '.section .rdata\n.balign 16\n.globl %s_dat\n%s_dat: .incbin "%sl.dat"\n' "$name" "$name" "$name" | "$cc" -c -x assembler -o data.o -
    printf '%s\n' source/common/*.cpp source/i18n/{cs*,ucsdet,inputext,ucln_in}.cpp |
        xargs -P "$jobs" -n 8 "$cxx" -std=c++17 -O1 -c -Isource/common -DU_STATIC_IMPLEMENTATION \
            -DU_COMMON_IMPLEMENTATION -DU_I18N_IMPLEMENTATION -DUCONFIG_NO_{BREAK_ITERATION,IDNA,SERVICE,FILE_IO}=1
    "$host-ar" rcs "$prefix/lib/libicu.a" ./*.o
    cp -R source/{common,i18n}/unicode "$prefix/include"
    describe icu-uc "${name#icudt}" -DU_STATIC_IMPLEMENTATION -licu
    describe icu-i18n "${name#icudt}"
}

build_dav1d() {
    printf "[binaries]\nc='%s'\nar='%s'\nwindres='%s'\n[host_machine]\nsystem='windows'\ncpu_family='x86_64'\ncpu='x86_64'\nendian='little'\n" \
        "$cc" "$host-ar" "$host-windres" > cross.ini
    meson setup out --cross-file cross.ini --prefix "$prefix" --libdir lib --default-library static -Doptimization=2 \
        -Denable_{tools,tests}=false
    meson install -C out
}

# Libraries under the LGPL are DLLs, so that a user can replace them. So is libcurl, which is loaded on demand.
build() {
    case $1 in
    highway) cp -R hwy "$prefix/include"; describe libhwy 1.2 ;;
    fmt) cp -R include/fmt "$prefix/include"; describe fmt 10 -DFMT_HEADER_ONLY ;;
    json) cp -R include/nlohmann "$prefix/include"; describe nlohmann_json 3.11 ;;
    protozero) cp -R include/protozero "$prefix/include" ;;
    stb) cp stb_{image,image_write,easy_font}.h "$prefix/include" ;;
    zlib)
        "$cc" -O2 -c ./*.c
        "$host-ar" rcs "$prefix/lib/libz.a" ./*.o
        cp zlib.h zconf.h "$prefix/include"; describe zlib 1.3 '' -lz
        ;;
    jpeg) with_cmake -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DREQUIRE_SIMD=ON -DCMAKE_INSTALL_LIBDIR="$prefix/lib" ;;
    webp) with_cmake -DWEBP_BUILD_{ANIM_UTILS,CWEBP,DWEBP,GIF2WEBP,IMG2WEBP,VWEBP,WEBPINFO,WEBPMUX,EXTRAS}=OFF ;;
    tiff) with_cmake -Dtiff-{tools,tests,contrib,docs}=OFF -Dcxx=OFF ;;
    exif) autoreconf --install; with_configure --disable-{nls,docs}; describe libexif 0.6 '' -l:libexif.dll.a ;;
    yaml) with_cmake -DYAML_STATIC_LIB_NAME=yaml; describe yaml-0.1 0.2 -DYAML_DECLARE_STATIC -lyaml ;;
    pugixml) with_cmake ;;
    icu) build_icu ;;
    curl)
        with_cmake -DBUILD_SHARED_LIBS=ON -DHTTP_ONLY=ON -DCURL_USE_SCHANNEL=ON -DENABLE_UNICODE=ON -DCMAKE_UNITY_BUILD=ON \
            -D{CURL_USE_LIBPSL,CURL_ZLIB,BUILD_CURL_EXE,BUILD_EXAMPLES,BUILD_LIBCURL_DOCS,BUILD_MISC_DOCS}=OFF
        ;;
    microhttpd) with_configure --disable-{https,doc,examples,curl,tools,bauth,dauth,httpupgrade} ;;
    de265) with_cmake -DENABLE_{SDL,DECODER}=OFF ;;
    dav1d) build_dav1d ;;
    heif)
        with_cmake -DBUILD_SHARED_LIBS=ON -DWITH_{LIBDE265,DAV1D}=ON -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG -DLIBDE265_STATIC_BUILD' \
            -D{ENABLE_PLUGIN_LOADING,WITH_EXAMPLES,WITH_GDK_PIXBUF,WITH_LIBSHARPYUV,BUILD_DOCUMENTATION}=OFF
        ;;
    googletest) with_cmake -DBUILD_GMOCK=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O0 ;;
    esac
}

for library in "${@:2}"; do
    read -r _ checksum place < <(grep "^$library " "$here/sources.txt")
    [ "$(cat "$prefix/built/$library" 2>/dev/null)" != "$checksum" ] || continue
    echo "  LIB   $library"
    work=$prefix/work/$library
    rm -rf "$work" && mkdir -p "$work" "$prefix/licences/$library"
    cd "$work"
    unpack "$library" "$checksum" "$place"
    trap 'tail -n 30 "$work.log" >&2' EXIT
    (build "$library") > "$work.log" 2>&1
    trap - EXIT
    find . -maxdepth 1 -type f \( -iname 'licen[sc]e*' -o -name 'COPYING*' -o -name PATENTS -o -name README.ijg \) \
        -exec cp {} "$prefix/licences/$library" \;
    echo "https://deb.debian.org/debian/pool/main/$place" > "$prefix/licences/$library/SOURCE"
    cd "$prefix" && rm -rf "$work" "$work.log"
    echo "$checksum" > "$prefix/built/$library"
done
