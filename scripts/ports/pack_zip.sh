#!/bin/sh
# pack_zip.sh BUILD LIBRARIES OUT 'SAMPLE...' 'LIBRARY...'
# Makes the folder OUT, with all that a user of Windows needs, and OUT.zip of it.
set -eu

build=$1
libraries=$2
out=$3

rm -rf "$out" "$out.zip"
mkdir -p "$out/include" "$out/lib/cmake/Dusknet" "$out/licences/mingw-w64"

# The program's usual name would be that of a command of Windows.
cp "$build/net.exe" "$out/dusknet.exe"
cp "$build/dusknet.dll" "$libraries"/bin/*.dll "$out"
x86_64-w64-mingw32-strip "$out"/*.exe "$out"/*.dll

cp src/include/dusknet.h "$out/include"
cp "$build/libdusknet.dll.a" "$out/lib"
version=$(sed -n 's/.*define DUSKNET_VERSION "\(.*\)"/\1/p' src/include/dusknet.h)
for file in scripts/cmake/*; do
    sed "s|@VERSION@|$version|; s|@SHARED@|../dusknet.dll|; s|@INCLUDE@|../include|" "$file" > "$out/lib/cmake/Dusknet/${file##*/}"
done

# shellcheck disable=SC2086 # one word for each
cp -R --parents $4 docs examples README.md CHANGELOG.md LICENSE "$out"
for library in $5; do
    cp -R "$libraries/licences/$library" "$out/licences"
done
cp /usr/share/doc/mingw-w64-common/copyright "$out/licences/mingw-w64"

(cd "$(dirname "$out")" && zip -qr "${out##*/}.zip" "${out##*/}")
echo "Built $out.zip"
