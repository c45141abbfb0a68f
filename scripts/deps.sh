#!/bin/sh
# deps.sh check|install GROUP...
# Looks for what the groups in the table below need. `check` names what is missing or too old, and
# `install` installs it.
set -eu

action=$1
shift
groups=" $* "
[ "$(uname)" != Darwin ] || SYSTEM=${SYSTEM:-macos}
[ -z "${MINGW_PACKAGE_PREFIX:-}" ] || SYSTEM=${SYSTEM:-windows}

# A whole build needs what the runtime does, and what its system adds.
case $groups in *" build "*) groups="$groups runtime ${SYSTEM:-linux} " ;; esac
compiler=${CXX:-g++}
pkg_config=${PKG_CONFIG:-pkg-config}
scripts=$(dirname "$0")
PATH=$PATH:/usr/sbin # where Debian has icupkg

# group, kind, name, oldest version, Debian's and Ubuntu's package, what it is
needs="
runtime compiler version - g++ GCC 11 or Clang 14 or later
runtime program $pkg_config - pkg-config pkg-config
linux openmp omp.h - g++ The compiler's OpenMP
linux openblas cblas.h - libopenblas-dev OpenBLAS
runtime library libhwy 1.0 libhwy-dev Highway
build stb stb_image.h - libstb-dev stb
build library zlib - zlib1g-dev zlib
runtime library fmt 9 libfmt-dev fmt
build library libexif - libexif-dev libexif
build turbo libjpeg 2.0 libjpeg-dev libjpeg-turbo
build library libwebpdemux 1.0 libwebp-dev libwebp
build library libtiff-4 4.5 libtiff-dev libtiff
build library libheif 1.13 libheif-dev libheif
build library yaml-0.1 - libyaml-dev libyaml
build library pugixml - libpugixml-dev pugixml
build library icu-i18n - libicu-dev ICU
build library libcurl 7.61 libcurl4-openssl-dev libcurl
build library libmicrohttpd 0.9.75 libmicrohttpd-dev libmicrohttpd
runtime library nlohmann_json 3.9 nlohmann-json3-dev nlohmann-json
runtime header protozero/pbf_writer.hpp - libprotozero-dev protozero
test library gtest_main 1.11 libgtest-dev GoogleTest
test program curl - curl curl
fonts program pango-view - pango1.0-tools Pango
fonts program fc-list - fontconfig Fontconfig, with a font
lint program clang-format - clang-format clang-format
lint program clang-tidy - clang-tidy clang-tidy
lint program shellcheck - shellcheck ShellCheck
lint program eslint - eslint ESLint
lint program tsc - node-typescript TypeScript
lint module ensurepip - python3-venv Python 3.11 or later, with venv
race library eigen3 - libeigen3-dev Eigen
mpi program ${MPICXX:-mpicxx} - libopenmpi-dev Open MPI or MPICH
mpi program mpirun - openmpi-bin MPI's launcher
fuzz program clang++ - clang Clang, with libFuzzer
fuzz program llvm-symbolizer - llvm LLVM's symbolizer
fuzz clang omp.h - libomp-dev Clang's OpenMP
fuzz clang fuzzer/FuzzedDataProvider.h - libclang-rt-dev Clang's sanitizers
deb program dpkg-shlibdeps - dpkg-dev dpkg's tools for building packages
wheel module ensurepip - python3-venv Python 3.10 or later, with venv
wheel program dpkg-query - dpkg dpkg, which knows the licences of the libraries
aarch64 program aarch64-linux-gnu-g++ - g++-aarch64-linux-gnu GCC for ARM64
aarch64 program qemu-aarch64 - qemu-user QEMU
cmake program cmake - cmake CMake
mingw program x86_64-w64-mingw32-g++-posix - g++-mingw-w64-x86-64-posix MinGW-w64
mingw program cmake - cmake CMake
mingw program ninja - ninja-build Ninja
mingw program meson - meson Meson
mingw program nasm - nasm NASM
mingw program autoreconf - autoconf Autoconf
mingw program automake - automake Automake
mingw program autopoint - autopoint gettext's autopoint
mingw program libtoolize - libtool Libtool
mingw program icupkg - icu-devtools ICU's tools
mingw program bzip2 - bzip2 bzip2
mingw program zip - zip zip
mingw program xz - xz-utils xz
mingw program curl - curl curl
wine program wine - wine Wine
wasm program curl - curl curl
wasm program tsc - node-typescript TypeScript
video program ffmpeg - ffmpeg FFmpeg
web program chromium - chromium Chromium
ci program darknet - darknet Darknet
"

# header_passes HEADER CONDITION FLAGS: whether the header is found, and its macros meet the condition.
header_passes() {
    # shellcheck disable=SC2086 # the compiler and its flags are several words
    printf '#include <%s>\n#if !(%s)\n#error\n#endif\n' "$1" "$2" |
        $compiler $3 ${CPPFLAGS:-} -E -x c++ -
}

has_library() {
    "$pkg_config" --exists "$1" && { [ "$2" = - ] || "$pkg_config" --atleast-version="$2" "$1"; }
}

# is_present KIND NAME VERSION
is_present() {
    case $1 in
    program) command -v "$2" ;;
    module) python3 -c "import $2" ;;
    compiler) header_passes "$2" '__GNUC__ >= 11 || __clang_major__ >= 14' -std=c++20 ;;
    openmp) header_passes "$2" 1 -fopenmp ;;
    header) header_passes "$2" 1 '' ;;
    clang) echo "#include <$2>" | clang++ -E -x c++ - ;;
    library) has_library "$2" "$3" ;;
    stb) header_passes "$2" 1 "$("$scripts/flags.sh" cflags stb)" ;;
    # Other libraries have these two's headers, under the same names.
    openblas) header_passes "$2" 'defined OPENBLAS_VERSION' "$("$scripts/flags.sh" cflags openblas)" ;;
    turbo)
        has_library "$2" "$3" &&
            header_passes jconfig.h 'defined LIBJPEG_TURBO_VERSION' "$("$pkg_config" --cflags "$2")"
        ;;
    esac >/dev/null 2>&1
}

# Sets `packages` to Debian's names for what is missing, and `list` to a line about each.
find_missing() {
    packages=
    list=
    while read -r group kind name version package description; do
        case $groups in
        *" $group "*) ;;
        *) continue ;;
        esac
        if is_present "$kind" "$name" "$version"; then
            continue
        fi
        if [ "$version" != - ]; then
            description="$description $version or later"
            if has_library "$name" - 2>/dev/null && ! has_library "$name" "$version"; then
                description="$description; found $("$pkg_config" --modversion "$name")"
            fi
        fi
        packages="$packages $package"
        list="$list  $description (Debian and Ubuntu: $package)\n"
    done <<END
$needs
END
}

# add_headers NAME REPOSITORY BRANCH FILES
# Puts a library that is only headers in the conda environment: the system's copy if there is one,
# and otherwise its authors'.
add_headers() {
    folder=$CONDA_PREFIX/include/$1
    if [ -d "/usr/include/$1" ]; then
        cp -RL "/usr/include/$1" "$CONDA_PREFIX/include"
        return
    fi
    clone=$(mktemp -d)
    git -c advice.detachedHead=false clone --quiet --depth 1 --branch "$3" "$2" "$clone"
    mkdir -p "$folder"
    # shellcheck disable=SC2086 # a pattern
    cp "$clone"/$4 "$folder"
    rm -rf "$clone"
}

install_with_conda() {
    for package in $packages; do
        case $package in
        libstb-dev) add_headers stb https://github.com/nothings/stb master 'stb_*.h' ;;
        libprotozero-dev) add_headers protozero https://github.com/mapbox/protozero v1.7.1 'include/protozero/*.hpp' ;;
        esac
    done
}

install_with_apt() {
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update
    # shellcheck disable=SC2086 # one word for each package
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates $packages
}

# Many people have conda's base environment active, and still build with the system's compiler.
uses_conda() {
    case $(command -v "${compiler%% *}") in
    "${CONDA_PREFIX:-none}"/*) true ;;
    *) false ;;
    esac
}

find_missing
if [ -n "$packages" ] && [ "$action" = install ]; then
    if uses_conda; then
        install_with_conda
    elif [ "${SYSTEM:-}" = macos ]; then
        brew bundle --file "$scripts/ports/Brewfile"
        "$scripts/ports/libraries.sh" build/headers stb protozero
    elif [ -n "${MINGW_PACKAGE_PREFIX:-}" ]; then
        sed "/^#/d; s/^/$MINGW_PACKAGE_PREFIX-/" "$scripts/ports/msys2.txt" | pacman -S --needed --noconfirm -
    elif command -v apt-get >/dev/null; then
        install_with_apt
    fi
    find_missing
fi

if [ -z "$packages" ]; then
    [ "$action" = check ] || echo "Nothing is missing."
    exit 0
fi

printf "These are missing or too old:\n%b" "$list" >&2
if [ "$action" = check ]; then
    echo "To install them: scripts/deps.sh install $*   (or, to build and test: make deps)" >&2
elif uses_conda; then
    echo "Install them with conda; environment.yml has most of their names." >&2
else
    echo "Install them, with their development files, from your system's packages." >&2
    echo "If it has none as new, or you lack root, build with conda-forge: see docs/install.md." >&2
fi
exit 1
