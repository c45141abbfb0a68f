#!/bin/bash
# Installs Dusknet in a temporary prefix, and uses it from outside the checkout as the manual says.
set -euo pipefail

checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
make --silent install PREFIX="$work/prefix"
export PATH="$work/prefix/bin:$PATH" PKG_CONFIG_PATH="$work/prefix/lib/pkgconfig"
share=$work/prefix/share
read -ra flags <<< "$(pkg-config --cflags --libs dusknet)"
read -ra static_flags <<< "$(pkg-config --static --cflags --libs dusknet)"

# The first block of that language in a page of the manual.
code_in() {
    sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/{/^\`/!p;/^\`\`\`\$/q}" "$share/doc/dusknet/docs/$1"
}

cmp CHANGELOG.md "$share/doc/dusknet/CHANGELOG.md"

cd "$work"
dusknet init digits
cd digits
diff -r data/digit-scenes "$checkout/data/digit-scenes"
dusknet preview cfg/detector.cfg
dusknet train cfg/mnist.cfg --set max_batches=150 2> train.log
seven=(cfg/mnist.cfg backup/mnist_final.weights data/mnist-5k/examples/7.png)
dusknet test "${seven[@]}" --top 1 | grep '%  7$'

cc "$share/dusknet/examples/classify.c" "${flags[@]}" -o classify
./classify "${seven[@]}" | sed -n 1p | grep '%  7$'

code_in library.md c > digit.c
cc digit.c "${static_flags[@]/#-ldusknet/-l:libdusknet.a}" -o digit
./digit | grep -x 7

code_in matrix.md cpp > covariance.cpp
c++ -std=c++20 covariance.cpp "${flags[@]}" -o covariance
./covariance | grep -xE '0\.9.|1\.0.'

# Whatever the matrix headers declare must be in the shared library.
exported=$(nm -DC --defined-only "$work/prefix/lib/libdusknet.so")
sed -nE 's/^[A-Za-z].* ([a-z_]+)\(.*[;,]$/\1/p' "$work"/prefix/include/dusknet/matrix/*.h | while read -r name; do
    grep -q "dusknet::$name(" <<< "$exported" || { echo "The library lacks $name." >&2; exit 1; }
done

if nm -DC --defined-only "$work/prefix/lib/libdusknet.so" | grep -E 'Network|Layer|Trainer|cpu::|hwy::'; then
    echo "The library exports these private symbols." >&2
    exit 1
fi

cd "$checkout"
make --silent uninstall PREFIX="$work/prefix"
if find "$work/prefix" ! -type d | grep .; then
    echo "Uninstalling left these behind." >&2
    exit 1
fi

make --silent deb
dpkg-deb --field build/dusknet_*.deb Depends | grep libopenblas
dpkg-deb --extract build/dusknet_*.deb "$work/deb"
cd "$work/digits"
libraries=$(dirname "$work"/deb/usr/lib/*/libdusknet.so)
export PKG_CONFIG_PATH=$libraries/pkgconfig PKG_CONFIG_SYSROOT_DIR=$work/deb
read -ra flags <<< "$(pkg-config --keep-system-cflags --keep-system-libs --cflags --libs dusknet)"
cc "$work/deb/usr/share/dusknet/examples/classify.c" "${flags[@]}" -o classify
LD_LIBRARY_PATH=$libraries ./classify "${seven[@]}" | sed -n 1p | grep '%  7$'
"$work/deb/usr/bin/dusknet" test "${seven[@]}" --top 1 | grep '%  7$'
