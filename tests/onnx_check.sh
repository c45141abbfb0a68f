#!/bin/bash
# Checks that exported networks give the same numbers in ONNX Runtime as in Dusknet: a small network
# for each layer, activation and detector head, and the bundled cfgs that are not deep. Then checks
# the same of small imported graphs, and of one model that it imports from the Hugging Face hub.
# Last come ONNX's own tests of each operator.
#
# Usage: tests/onnx_check.sh [PROGRAM]    The default is the checkout's ./net.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/..")
program=$(realpath "${1:-$checkout/net}")
venv=$checkout/build/onnx-check

# pip goes to the network only if these versions are not installed yet.
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check numpy==2.4.6 onnx==1.24.0 onnxruntime==1.32.0

cd "$checkout"
"$venv/bin/python" -m tests.peers.onnx_agreement "$program" --no-deep
"$venv/bin/python" -m tests.peers.import_agreement "$program"
"$venv/bin/python" -m tests.peers.onnx_nodes "$program"
