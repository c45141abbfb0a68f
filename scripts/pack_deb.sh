#!/bin/sh
# pack_deb.sh FOLDER VERSION
# Packs the tree installed in FOLDER/debian/dusknet, and leaves the package beside FOLDER.
set -eu

cd "$1"
version=$2
root=debian/dusknet
architecture=$(dpkg --print-architecture)

strip --strip-unneeded $root/usr/bin/dusknet $root/usr/lib/*/libdusknet.so.0
cp $root/usr/share/doc/dusknet/LICENSE $root/usr/share/doc/dusknet/copyright

# dpkg-shlibdeps will not run without a source package's control file.
printf 'Source: dusknet\n\nPackage: dusknet\nArchitecture: any\n' > debian/control
depends=$(dpkg-shlibdeps -O --warnings=0 $root/usr/bin/dusknet $root/usr/lib/*/libdusknet.so.0)

# libcurl, libheif, libmicrohttpd and Pango are loaded on demand, so dpkg-shlibdeps does not see them.
mkdir $root/DEBIAN
echo "activate-noawait ldconfig" > $root/DEBIAN/triggers
echo "libdusknet 0 dusknet (>= $version)" > $root/DEBIAN/shlibs
cat > $root/DEBIAN/control <<END
Package: dusknet
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Dusknet} <${DEBEMAIL:-root@localhost}>
Section: science
Priority: optional
Installed-Size: $(du -sk $root/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}, libcurl4, libmicrohttpd12
Recommends: libheif1, libpangocairo-1.0-0, fonts-dejavu-core
Description: trains and runs neural networks written as Darknet cfg files
 The dusknet program, its C and C++ libraries with their headers, and sample
 networks and data.
END
chmod -R u=rwX,go=rX $root
dpkg-deb --root-owner-group --build $root "../dusknet_${version}_$architecture.deb"
