#!/bin/sh
# pack_wheel.sh WORK OUT
# Builds the wheel in the folder WORK, adds the libraries that it needs with their licences, and leaves it in OUT.
set -eu

work=$1
out=$2

# The libraries that are only headers, and so leave no file of their own in the wheel.
compiled_in='libhwy-dev nlohmann-json3-dev libprotozero-dev'

# The libraries that the wheel may carry. Their licences have been read, and none is the GPL, apart from those of
# GCC's run-time libraries, whose exception lets any program include them.
allowed='libLerc libdeflate libexif libfmt libgfortran libgomp libicudata libicui18n libicuuc libjpeg liblzma
libopenblas libopenblasp libpugixml libquadmath libsharpyuv libstb libtiff libwebp libwebpdemux libyaml libzstd'

rm -rf "$work" "$out"/dusknet-*.whl
hatchling build --target wheel --directory "$work/plain"

# Each copy gets a name of its own, so that it cannot be mistaken for NumPy's or PyTorch's. CUDA stays outside.
auditwheel repair --exclude 'libcublas*' --exclude 'libcudnn*' --zip-compression-level 0 \
    --wheel-dir "$work/repaired" "$work"/plain/*.whl 2> "$work/log" || { cat "$work/log" >&2; exit 1; }
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl > /dev/null

tree=$(echo "$work"/unpacked/*)
licences=$(echo "$tree"/*.dist-info)/licenses/libraries
mkdir -p "$licences"

for jbig in "$tree"/dusknet.libs/libjbig-*; do
    [ -f "$jbig" ] || continue
    stand_in=libdusknet_no_codec.so
    ${CC:-cc} -shared -fPIC -O1 -s -Wl,-soname,$stand_in -o "$tree/dusknet.libs/$stand_in" "$(dirname "$0")/without_jbig.c"
    patchelf --replace-needed "$(basename "$jbig")" $stand_in "$tree"/dusknet.libs/libtiff-*
    rm "$jbig"
done
# auditwheel's list of the libraries would still name that one. README.txt, below, lists them instead.
rm -rf "$tree"/*.dist-info/sboms

# require_allowed LIBRARY
require_allowed() {
    for known in $allowed; do
        case $1 in "$known".* | "$known"-*) return ;; esac
    done
    echo "The wheel would carry $1, which may be under the GPL. If it is not, add it to 'allowed' in $0." >&2
    exit 1
}

# add_licence PACKAGE
add_licence() {
    cp "/usr/share/doc/$1/copyright" "$licences/$1.txt"
    dpkg-query --show --showformat '${Package}: the source package ${source:Package} ${source:Version}\n' "$1"
    # Debian's files refer to these for the longer licences.
    grep -o '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$licences/$1.txt" | while read -r text; do
        [ ! -f "$text" ] || cp "$text" "$licences"
    done
}

{
    # shellcheck disable=SC1091 # a file of the system's
    echo "The wheel carries these libraries from $(. /etc/os-release && echo "$PRETTY_NAME"), which has their source code."
    for library in "$tree"/dusknet.libs/*-*; do
        name=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\././')
        require_allowed "$name"
        owner=$(dpkg-query --search "*/lib/*/$name") # and not a cross-compiler's copy
        add_licence "${owner%%:*}"
    done
    for package in $compiled_in; do
        add_licence "$package"
    done
} > "$licences/README.txt"

wheel pack --dest-dir "$out" "$tree"
