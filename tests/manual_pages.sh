#!/bin/bash
# Runs the first commands of these pages of the manual, in a new folder. They download two models.
set -euo pipefail

checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
./net init "$work"
cd "$work"
ln -s "$checkout/net" net

# Runs are cut to a few epochs, and may get more options.
follow() {
    awk '/^```/ { if (fences++) exit; next } fences' "$checkout/docs/$1" | sed "/net train/s/\$/ --set epochs=${2:-1} ${3:-}/" |
        bash -e > printed.txt 2> notes.txt || { cat notes.txt; return 1; }
}

follow segmentation.md 16 '--set width=160 --set height=128'
grep -E 'mIoU [6-9][0-9]\.' printed.txt
test -s worst.png -a -s masks/000.png -a -s drawn/000.jpg

follow several-labels.md 3
grep -E 'mAP (8[5-9]|9[0-9]|100)\.' printed.txt

follow figures.md 8
grep -m1 -E 'images: mAP [5-9][0-9]\.' printed.txt
grep -q '"polygons"' printed.txt

follow embeddings.md
test "$(wc -l < scenes.txt)" = 50
test "$(grep -cE '^ 0\.[5-9].*/valid/' printed.txt)" = 10
