#!/usr/bin/env bash
# Usage: tests/gpu.sh FOLDER [STAGE...]
#
# Tests the net and run_tests in FOLDER on gpu:0. The stages are tests, networks, sanitizer and race.
# All of them run even if one fails, and a tool that is missing counts as a failure.
set -uo pipefail

programs=$1
shift
stages=${*:-tests networks sanitizer race}
precisions=${PRECISIONS:-fp32 tf32 bf16}
python=${PYTHON:-python3}
passed=0
failures=()

attempt() {
    local name=$1
    shift
    echo "== $name"
    if "$@"; then
        passed=$((passed + 1))
    else
        failures+=("$name")
    fi
}

tests() {
    for precision in $precisions; do
        attempt "the tests in $precision" env DUSKNET_TEST_DEVICE=gpu DUSKNET_TEST_PRECISION="$precision" \
            "$programs/run_tests" --gtest_brief=1 --gtest_filter="${ONLY:-*}"
    done
}

# Prints only mismatches, warnings and the verdict. It fails if cuDNN had to give way, or never ran.
check_network() {
    local report
    report=$("$programs/net" check "$@" --device gpu 2>&1)
    local status=$?
    grep -E 'MISMATCH|^In |^warning|^error' <<< "$report"
    if grep -q ' convolutional ' <<< "$report" && ! grep -q ' convolutional .*cudnn ' <<< "$report"; then
        echo "No convolution ran on cuDNN."
        return 1
    fi
    [ "$status" = 0 ] && ! grep -q '^warning.*cuDNN' <<< "$report"
}

networks() {
    for precision in $precisions; do
        for cfg in cfg/detector.cfg bench/cfg/*.cfg; do
            attempt "$cfg in $precision" check_network "$cfg" --set "precision=$precision"
        done
    done
}

sanitizer() {
    local tool options only_kernels=--kernel-name
    local suites='Layers.*:Convolution.*:Gemm.*:Gpu.*:Recurrent.*:Transformer.*:Objectives.*:Recipe.*'
    suites+=':DetectorLoss.*:AnchorFree.*:Resident.*:Matrix.*:SparseTraining.*:Text.*:Ids.*:Detector.*:Evaluation.*'
    PATH=$PATH:$(dirname "${NVCC:-.}")
    # This was the option's name before CUDA 12.3.
    if [[ $(compute-sanitizer --help) == *'--kernel-regex '* ]]; then
        only_kernels=--kernel-regex
    fi
    for tool in memcheck racecheck synccheck; do
        # memcheck watches the libraries' kernels too, since we give them their memory.
        options=("$only_kernels" kns=run_kernel)
        [ "$tool" != memcheck ] || options=(--report-api-errors no)
        attempt "compute-sanitizer's $tool" env DUSKNET_TEST_DEVICE=gpu compute-sanitizer --tool "$tool" "${options[@]}" --error-exitcode 1 \
            "$programs/run_tests" --gtest_brief=1 --gtest_filter="$suites"
    done
}

race() {
    attempt "agreement with PyTorch" "$python" -m tests.peers.parity "$programs/net" --device gpu
    for precision in tf32 bf16; do
        attempt "the race with PyTorch in $precision" "$python" -m bench.networks.suite "$programs/net" --device gpu --precision "$precision"
    done
    for target in convnet=1.5 resnet20=1.5 resnet9=1.5 resnet50=1; do
        attempt "training ${target%=*} ${target#*=} times as fast as PyTorch" \
            "$python" -m bench.networks.race train "bench/cfg/${target%=*}.cfg" --net "$programs/net" --device gpu --at-least "${target#*=}"
    done
}

if ! "$programs/net" bench cfg/mnist-mlp.cfg --seconds 0 --device gpu; then
    echo "No GPU could be used, so nothing was tested." >&2
    exit 1
fi
for stage in $stages; do
    case $stage in
    tests) tests ;;
    networks) networks ;;
    sanitizer) sanitizer ;;
    race) race ;;
    *)
        echo "There is no stage $stage. The stages are tests, networks, sanitizer and race." >&2
        exit 2
        ;;
    esac
done
for name in "${failures[@]}"; do
    echo "FAILED: $name"
done
echo "$passed passed, ${#failures[@]} failed"
[ "${#failures[@]}" = 0 ]
