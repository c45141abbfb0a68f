#!/bin/sh
# flags.sh cflags|libs LIBRARY...
# Prints the flags that pkg-config gives. Some systems have OpenBLAS or stb without a file for
# pkg-config, and then the compiler is asked where they are.
set -eu

kind=$1
shift
compiler=${CXX:-g++}
pkg_config=${PKG_CONFIG:-pkg-config}

# Prints -I and the folder of a header, if the compiler finds it.
include_folder_of() {
    # shellcheck disable=SC2086 # the compiler and its flags are several words
    echo "#include <$1>" | $compiler ${CPPFLAGS:-} -E -x c++ - 2>/dev/null |
        sed -n "s|^# 1 \"\(.*/${1%/*}\)/${1##*/}\".*|-I\1|p" | head -n 1
}

# shellcheck disable=SC2086 # as above
links_with() {
    echo "int main() {}" | $compiler ${LDFLAGS:-} -x c++ - "$1" -o /dev/null 2>/dev/null
}

known=
for library; do
    if "$pkg_config" --exists "$library" 2>/dev/null; then
        known="$known $library"
        continue
    fi
    case "$kind $library" in
    "cflags openblas") include_folder_of openblas/cblas.h ;;
    "cflags stb") include_folder_of stb/stb_image.h ;;
    "libs openblas")
        # Fedora's name for the build that has threads, and so is safe to call from ours.
        if links_with -lopenblasp; then
            echo -lopenblasp
        else
            echo -lopenblas
        fi
        ;;
    esac
done

# shellcheck disable=SC2086 # one word for each library
[ -z "$known" ] || "$pkg_config" "--$kind" ${PKG_CONFIG_STATIC:+--static} $known
