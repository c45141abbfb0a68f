#!/bin/sh
# get_blood_cells.sh FOLDER
# Downloads the BCCD data set and checks its sum. BLOOD_CELLS_URL may name another copy of the archive.
# Shenggan put it together from the photos and labels of cosmicad and akshaylamba, under the MIT licence.
set -eu

folder=${1%/}
commit=d272fb14cdff6e473fafeeeba32aba5f560e9e43
url=${BLOOD_CELLS_URL:-https://github.com/Shenggan/BCCD_Dataset/archive/$commit.tar.gz}
sum=84105ee7e6006319e87ac40c9957808059a1bd1c198288bc519737cab5908763

# shellcheck source=scripts/download.sh
. "$(dirname "$0")/download.sh"

# The sum is of the files and their names, since GitHub does not always pack them the same way.
has_sum() {
    [ "$(cd "$1" && find . -type f -exec sha256sum {} + | LC_ALL=C sort -k 2 | sha256sum)" = "$sum  -" ]
}

if [ ! -e "$folder" ]; then
    mkdir -p "$(dirname "$folder")"
    work=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    if ! { download "$url" "$work/archive" && tar -xzf "$work/archive" -C "$work" --strip-components 1 --no-same-owner &&
        mv "$work/LICENSE" "$work/BCCD/" && has_sum "$work/BCCD"; }; then
        echo "error: $url did not give files with the right SHA-256 sum; BLOOD_CELLS_URL=URL names another" >&2
        exit 1
    fi
    mv "$work/BCCD" "$folder"
elif ! has_sum "$folder"; then
    echo "error: $folder holds other files than the published ones; move it away to download those" >&2
    exit 1
fi
echo "The blood cells are in $folder. To train on them: ./net train cfg/detector.cfg --data $folder"
