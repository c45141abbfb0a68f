#!/bin/sh
# get_mnist.sh FOLDER
# Downloads MNIST and checks its sums. MNIST_MIRRORS may list other URLs to try, in order.
# MNIST is by Yann LeCun, Corinna Cortes and Christopher Burges, CC BY-SA 3.0.
set -eu

folder=$1
usual_mirrors="https://ossci-datasets.s3.amazonaws.com/mnist
https://storage.googleapis.com/cvdf-datasets/mnist"
mirrors=${MNIST_MIRRORS:-$usual_mirrors}

# shellcheck source=scripts/download.sh
. "$(dirname "$0")/download.sh"

# The sums are of the unpacked files, since mirrors pack them differently.
has_sum() {
    [ -f "$1" ] && [ "$(gzip -dc <"$1" 2>/dev/null | sha256sum)" = "$2  -" ]
}

get() {
    file=$folder/$1.gz
    if has_sum "$file" "$2"; then
        return
    fi
    for mirror in $mirrors; do
        url=${mirror%/}/$1.gz
        if download "$url" "$file.part"; then
            if has_sum "$file.part" "$2"; then
                mv "$file.part" "$file"
                return
            fi
            echo "warning: $url has the wrong SHA-256 sum" >&2
        fi
    done
    rm -f "$file.part"
    echo "error: no mirror gave a good $1.gz; MNIST_MIRRORS=URL names another" >&2
    exit 1
}

mkdir -p "$folder"
get train-images-idx3-ubyte ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db
get train-labels-idx1-ubyte 65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5
get t10k-images-idx3-ubyte 0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7
get t10k-labels-idx1-ubyte ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2
echo "MNIST is in $folder. To train on it: ./net train cfg/mnist.cfg --data $folder --set max_batches=4000"
