#!/usr/bin/env bash
# toolchains.sh [NAME...]
# Builds and tests with each toolchain named, or with the first five. Warnings are errors.
#   system    the system's compiler and libraries
#   gcc       conda-forge's newest GCC and libraries
#   mpich     the same, with MPICH; only the tests of MPI
#   clang     conda-forge's newest Clang and libraries, with OpenBLAS's OpenMP build
#   aarch64   Debian's cross compiler and ARM64 libraries, under QEMU; only the tests of kernels
#   gcc-syntax, clang-syntax   as mpich and clang, but they only compile every source, which is quick
# What is downloaded stays in TOOLCHAINS_HOME. Delete a folder there to get newer versions.
set -euo pipefail
cd "$(dirname "$0")/.."

all=(system gcc mpich clang aarch64)
home=$(realpath -m "${TOOLCHAINS_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/dusknet/toolchains}")
clang_packages=(clangxx llvm-openmp 'libopenblas=*=*openmp*')
launcher=$(command -v ccache || true)
kernel_tests='Gemm*:Convolution*:Layers*:Matrix.*:SparseMatrix*:Threads.Workers*:ThreadPool*:Int8*-ThreadPool.WorksAfterAFork'  # QEMU cannot start threads after a fork

# build FOLDER COMPILER ARGUMENT...
build() {
    "$2" --version | sed -n 1p
    for library in openblas libhwy fmt libjpeg libwebp libtiff-4 yaml-0.1 pugixml nlohmann_json gtest; do
        printf '%s %s  ' "$library" "$(pkg-config --modversion "$library")"
    done
    echo
    make --no-print-directory BUILD="build/toolchains/$1" CXX="$launcher $2" WERROR=1 TEST_UNITS= "${@:3}"
}

# enter_conda NAME PACKAGE...: environment.yml and those packages.
enter_conda() {
    export CONDA_PREFIX=$home/$1
    local packages conda
    mapfile -t packages < <(sed -n '/^dependencies:/,$ s/^  - \([^#]*[^# ]\).*/\1/p' environment.yml)
    packages+=("${@:2}")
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
    CXX=g++ scripts/deps.sh install build test
}

# Unpacks ARM64's packages in a folder. Apt keeps its lists there too, so the system is untouched.
make_sysroot() {
    local root=$1 packages
    mapfile -t packages < <(sed -nE 's/^(build|test) [^ ]+ [^ ]+ [^ ]+ ([^ ]+-dev) .*/\2/p' scripts/deps.sh)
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

test_aarch64() {
    local root=$home/aarch64 program=build/toolchains/aarch64/run_tests
    local libraries=$root/usr/lib/aarch64-linux-gnu
    local search=$libraries/openblas-pthread:$libraries:$root/lib/aarch64-linux-gnu
    scripts/deps.sh install aarch64
    make_sysroot "$root"
    export PKG_CONFIG_SYSROOT_DIR=$root
    export PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$libraries/openblas-pthread/pkgconfig:$root/usr/lib/pkgconfig:$root/usr/share/pkgconfig
    build aarch64 aarch64-linux-gnu-g++ CPPFLAGS="--sysroot=$root" LDFLAGS="--sysroot=$root -Wl,-rpath-link,$search" "$program"
    # QEMU's default CPU has SVE and pointer authentication, which are very slow to emulate.
    # The Cortex-A76 has the dot product instructions, and the A72 does not.
    local emulate=(env -u OPENBLAS_CORETYPE qemu-aarch64 -L "$root" -E LD_LIBRARY_PATH="$search")
    "${emulate[@]}" -cpu cortex-a72 "$program" --gtest_brief=1 --gtest_filter="$kernel_tests"
    "${emulate[@]}" -cpu cortex-a76 "$program" --gtest_brief=1 --gtest_filter='Int8*'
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
    aarch64) test_aarch64 ;;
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
