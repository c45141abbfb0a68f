#!/bin/sh
# pack_wheel.sh WORK OUT
# Builds the wheel in the folder WORK, adds the libraries that it needs with their licences, and leaves it in OUT.
set -eu

work=$1
out=$2

# The libraries that are only headers, and so leave no file of their own in the wheel.
compiled_in='libcli11-dev nlohmann-json3-dev libprotozero-dev'

rm -rf "$work" "$out"/dusknet-*.whl
hatchling build --target wheel --directory "$work/plain"

# Each copy gets a name of its own, so that it cannot be mistaken for NumPy's or PyTorch's. CUDA stays outside.
auditwheel repair --exclude 'libcublas*' --exclude 'libcudnn*' --zip-compression-level 0 \
    --wheel-dir "$work/repaired" "$work"/plain/*.whl 2> "$work/log" || { cat "$work/log" >&2; exit 1; }
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl > /dev/null

tree=$(echo "$work"/unpacked/*)
licences=$(echo "$tree"/*.dist-info)/licenses/libraries
mkdir -p "$licences"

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
    for library in "$tree"/dusknet.libs/*; do
        name=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\././')
        owner=$(dpkg-query --search "*/$name")
        add_licence "${owner%%:*}"
    done
    for package in $compiled_in; do
        add_licence "$package"
    done
} > "$licences/README.txt"

wheel pack --dest-dir "$out" "$tree"
