#!/usr/bin/env bash
# toolchains.sh [NAME...]
# Builds and tests with each toolchain named, or with all but the last two. Warnings are errors.
#   system    the system's compiler and libraries
#   gcc       conda-forge's newest GCC and libraries
#   mpich     the same, with MPICH; only the tests of MPI
#   clang     conda-forge's newest Clang and libraries, with OpenBLAS's OpenMP build
#   aarch64   Debian's cross compiler and ARM64 libraries, under QEMU
#   runtime   the runtime, in a program that CMake builds
#   wasm      conda-forge's Emscripten; the JavaScript module in Node.js and Chromium
#   windows   MinGW-w64, under Wine; the tests, and then the zip
#   macos     Zig's Clang; it compiles every source for both kinds of Mac, but runs nothing
#   gcc-syntax, clang-syntax   as mpich and clang, but they only compile every source, which is quick
# What is downloaded stays in TOOLCHAINS_HOME. Delete a folder there to get newer versions.
set -euo pipefail
cd "$(dirname "$0")/.."

all=(system gcc mpich clang aarch64 runtime wasm windows macos)
home=$(realpath -m "${TOOLCHAINS_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/dusknet/toolchains}")
export TOOLCHAINS_HOME=$home
clang_packages=(clangxx llvm-openmp 'libopenblas=*=*openmp*')
launcher=$(command -v ccache || true)

# build FOLDER COMPILER ARGUMENT...
build() {
    "$2" --version | sed -n 1p
    for library in openblas libhwy fmt libjpeg libwebp libtiff-4 yaml-0.1 pugixml nlohmann_json gtest; do
        printf '%s %s  ' "$library" "$(pkg-config --modversion "$library")"
    done
    echo
    make --no-print-directory BUILD="build/toolchains/$1" CXX="$launcher $2" WERROR=1 TEST_UNITS= "${@:3}"
}

# make_conda NAME PACKAGE...
make_conda() {
    export CONDA_PREFIX=$home/$1
    local packages=("${@:2}") conda
    if [ "$(cat "$CONDA_PREFIX/.packages" 2>/dev/null)" != "${packages[*]}" ]; then
        if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
            echo "This needs micromamba, mamba or conda." >&2
            exit 1
        fi
        rm -rf "$CONDA_PREFIX"
        "$conda" create --quiet --yes --prefix "$CONDA_PREFIX" --override-channels -c conda-forge "${packages[@]}"
        echo "${packages[*]}" > "$CONDA_PREFIX/.packages"
    fi
    export PATH=$CONDA_PREFIX/bin:$PATH
}

# enter_conda NAME PACKAGE...: environment.yml and those packages.
enter_conda() {
    local packages
    mapfile -t packages < <(sed -n '/^dependencies:/,$ s/^  - \([^#]*[^# ]\).*/\1/p' environment.yml)
    make_conda "$1" "${packages[@]}" "${@:2}"
    CXX=g++ scripts/deps.sh install build test
}

# Unpacks ARM64's packages in a folder. Apt keeps its lists there too, so the system is untouched.
make_sysroot() {
    local root=$1 packages
    mapfile -t packages < <(sed -nE 's/^(runtime|linux|build|test) [^ ]+ [^ ]+ [^ ]+ ([^ ]+-dev) .*/\2/p' scripts/deps.sh)
    packages+=(libpangocairo-1.0-0)
    if [ "$(cat "$root/.packages" 2>/dev/null)" = "${packages[*]}" ]; then
        return
    fi
    rm -rf "$root"
    mkdir -p "$root"/apt/{lists,archives}/partial
    touch "$root/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
        -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "${packages[@]}" libc6-dev libstdc++6 libgomp1
    for package in "$root"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    rm -rf "$root/apt"
    find "$root" -type l -lname '/*' | while read -r link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done
    [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
    echo "${packages[*]}" > "$root/.packages"
}

# run_emulated FOLDER ENDING FILTER EMULATOR...: those tests, which find `net` behind a script.
run_emulated() {
    local folder=$PWD/$1
    printf '#!/bin/sh\nexec %s "$@"\n' "$(printf '%q ' "${@:4}" "$folder/net$2")" > "$folder/emulated_net"
    chmod +x "$folder/emulated_net"
    DUSKNET_TEST_NET=$folder/emulated_net "${@:4}" "$folder/run_tests$2" --gtest_brief=1 --gtest_filter="$3"
}

test_aarch64() {
    local root=$home/aarch64 folder=build/toolchains/aarch64
    local libraries=$root/usr/lib/aarch64-linux-gnu
    local search=$libraries/openblas-pthread:$libraries:$root/lib/aarch64-linux-gnu
    scripts/deps.sh install aarch64
    make_sysroot "$root"
    export PKG_CONFIG_SYSROOT_DIR=$root
    export PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$libraries/openblas-pthread/pkgconfig:$root/usr/lib/pkgconfig:$root/usr/share/pkgconfig
    build aarch64 aarch64-linux-gnu-g++ CPPFLAGS="--sysroot=$root" LDFLAGS="--sysroot=$root -Wl,-rpath-link,$search" "$folder"/{run_tests,net}
    # QEMU's default CPU has SVE and pointer authentication, which are very slow to emulate.
    # The Cortex-A76 has the dot product instructions, and the A72 does not.
    local emulate=("$(command -v qemu-aarch64)" -U OPENBLAS_CORETYPE -L "$root" -E LD_LIBRARY_PATH="$search")
    run_emulated "$folder" '' 'Gemm*:Convolution*:Int8*' "${emulate[@]}" -cpu cortex-a72
    # QEMU cannot start threads after a fork.
    run_emulated "$folder" '' "${ONLY:-*}-ThreadPool.WorksAfterAFork" "${emulate[@]}" -cpu cortex-a76
}

# pip_install NAME ARGUMENT...: into a folder of that name.
pip_install() {
    [ -d "$home/$1" ] || python3 -m pip install --quiet --no-compile --only-binary :all: --target "$home/$1" "${@:2}"
}

test_windows() {
    scripts/deps.sh install build test wheel cmake mingw wine video
    pip_install windows-ffmpeg --platform win_amd64 imageio-ffmpeg==0.8.2
    cp -u "$home"/windows-ffmpeg/imageio_ffmpeg/binaries/ffmpeg*.exe "$home/windows-ffmpeg/ffmpeg.exe"
    export WINEPREFIX=$home/wine WINEDEBUG=-all WINEPATH=$home/windows-ffmpeg LC_ALL=C.UTF-8 DUSKNET_TEST_FOLDER=/tmp
    WINE=$(PATH=/usr/lib/wine:$PATH command -v wine64 || command -v wine)
    export WINE
    make --no-print-directory WERROR=1 windows WINDOWS_GOALS='windows-zip build/windows/run_tests.exe'
    cp "$home"/windows/bin/*.dll build/windows
    # The server stays, so that each of the many commands starts quickly.
    mkdir -p "$WINEPREFIX"
    wineserver --persistent
    trap 'wineserver --kill' EXIT
    "$WINE" wineboot > /dev/null 2>&1
    run_emulated build/windows .exe "${ONLY:-*}" "$WINE"
    make --no-print-directory WERROR=1 test-windows
}

# The headers of the libraries are those that were made for Windows.
test_macos() {
    scripts/deps.sh install build mingw
    pip_install zig ziglang==0.15.2
    make --no-print-directory windows WINDOWS_GOALS=build-deps
    local compiler
    for cpu in aarch64 x86_64; do
        compiler="$home/zig/ziglang/zig c++ -target $cpu-macos"
        [ $cpu = aarch64 ] || compiler+=' -mevex512' # which Zig would turn off for the AVX-512 kernels too
        PKG_CONFIG_LIBDIR=$home/windows/lib/pkgconfig make --no-print-directory BUILD="build/toolchains/macos-$cpu" \
            CXX="$compiler" CXXFLAGS='-O0 -g0 -fno-sanitize=undefined' CPPFLAGS="-isystem $home/windows/include" \
            PRECOMPILED= WERROR=1 TEST_UNITS= objects
    done
}

test_with() {
    case $1 in
    system)
        scripts/deps.sh install build test
        build system g++ SSE4=1 test
        ;;
    gcc)
        enter_conda gcc mpich
        build gcc g++ test
        ;;
    gcc-syntax)
        enter_conda gcc mpich
        build gcc g++ MPI=1 --keep-going check-syntax
        ;;
    mpich)
        enter_conda gcc mpich
        mpichversion | sed -n 1p
        build gcc g++ MPI=1 test ONLY='Mpi.*'
        ;;
    clang)
        enter_conda clang "${clang_packages[@]}"
        build clang clang++ test
        ;;
    clang-syntax)
        enter_conda clang "${clang_packages[@]}"
        build clang clang++ --keep-going check-syntax
        ;;
    runtime)
        scripts/deps.sh install build wheel cmake
        make --no-print-directory WERROR=1 test-runtime
        ;;
    wasm)
        scripts/deps.sh install build wheel cmake web wasm
        # conda-forge's later ones come with a Binaryen that is too old for them.
        (make_conda emscripten emscripten=3.1.58 && make --no-print-directory WERROR=1 wasm)
        make --no-print-directory WERROR=1 test-wasm
        ;;
    aarch64 | windows | macos) "test_$1" ;;
    *)
        echo "There is no toolchain \"$1\". The choices are: ${all[*]} gcc-syntax clang-syntax" >&2
        exit 2
        ;;
    esac
}

if [ $# = 1 ]; then
    test_with "$1"
    exit
fi

# Each has a process of its own, so that it leaves the others' variables alone.
[ $# != 0 ] || set -- "${all[@]}"
failed=()
for name; do
    echo "== $name"
    scripts/toolchains.sh "$name" || failed+=("$name")
done
echo "$(($# - ${#failed[@]})) passed, ${#failed[@]} failed ${failed[*]}"
[ ${#failed[@]} = 0 ]
