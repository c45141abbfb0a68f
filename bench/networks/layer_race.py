"""Find the layers that are slower in `net` than in ONNX Runtime or OpenVINO.

The network is exported, and each side's own profiler times its layers within whole steps, in float32
with a batch of 1. A peer's kernel counts for the first layer that it covers, and its changes of layout
count for none. Each time is the least over the rounds, since noise only adds to it. Layers that take
under 20 microseconds are left out, because the peers' profilers count whole ones.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import openvino
from tests.peers.checks import Checker

STEPS = 12
LEAST_MS = 0.02

LayerTimes = dict[int, float]  # milliseconds, by the layer's number


def by_layer(kernels: Iterable[tuple[str, float]], hosts: dict[str, int]) -> LayerTimes:
    """Adds up kernels, whose names hold those of our nodes: SCOPE/OPERATOR_NUMBER."""
    times: LayerTimes = defaultdict(float)
    for name, ms in kernels:
        if layers := [hosts[scope] for scope in re.findall(r"([^,/]+)/", name) if scope in hosts]:
            times[min(layers)] += ms
    return times


def time_onnxruntime(path: Path, x: np.ndarray, threads: int) -> list[tuple[str, float]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_profiling = True
    options.profile_file_prefix = str(path)
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    for _ in range(STEPS):
        session.run(None, {"input": x})
    times = defaultdict(list)
    for event in json.loads(Path(session.end_profiling()).read_text()):
        if event["name"].endswith("_kernel_time") and not event["args"]["op_name"].startswith("Reorder"):
            times[event["name"]].append(event["dur"] / 1e3)
    return [(name, statistics.median(each)) for name, each in times.items()]


def time_openvino(path: Path, x: np.ndarray, threads: int) -> list[tuple[str, float]]:
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "PERF_COUNT": True}
    compiled = openvino.Core().compile_model(str(path), "CPU", config)
    request = compiled.create_infer_request()
    for _ in range(4 * STEPS):  # it gives means, in which the first steps must count for little
        request.infer(x)
    kernels = [op.get_rt_info() for op in compiled.get_runtime_model().get_ordered_ops()]
    return [(info["originalLayersNames"].astype(str), float(info["execTimeMcs"].astype(str)) / 1e3)
            for info in kernels
            if info["execTimeMcs"].astype(str) != "not_executed" and info["layerType"].astype(str) != "Reorder"]


def export(checker: Checker, files: list[Path], timed: set[int]) -> tuple[Path, np.ndarray, dict[str, int]]:
    """Returns the graph, an input, and for each scope of its nodes the layer that does that work in `net`."""
    path = checker.folder / "model.onnx"
    checker.call("export", *files, path)
    model = onnx.load(path)
    sides = model.graph.input[0].type.tensor_type.shape.dim
    sides[0].dim_value = 1
    onnx.save(model, path)
    hosts, host = {}, 0
    for i, layer in enumerate(checker.info(files[0])["layers"]):
        host = i if i in timed else host
        hosts[layer.get("name") or f"{layer['type']}_{i}"] = host
    return path, np.random.default_rng(0).random([side.dim_value for side in sides], np.float32), hosts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to time")
    parser.add_argument("cfg", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--all", action="store_true", help="list the layers that win too")
    args = parser.parse_args()
    best: dict[str, LayerTimes] = {"net": {}, "onnxruntime": {}, "openvino": {}}

    def keep(contestant: str, times: LayerTimes) -> None:
        best[contestant] = {layer: min(ms, best[contestant].get(layer, ms)) for layer, ms in times.items()}
        time.sleep(0.2)  # until its threads have stopped spinning

    with tempfile.TemporaryDirectory() as folder:
        checker, files = Checker(args.net, Path(folder)), [args.cfg, args.weights]
        options = ["--layers", "--json", "--device=cpu", "--seconds=0.3", f"--threads={args.threads}"]
        for turn in range(args.rounds):
            rows = {row["layer"]: row for row in json.loads(checker.call("bench", *files, *options))["layers"]}
            keep("net", {layer: row["forward_ms"] for layer, row in rows.items()})
            if turn == 0:
                path, x, hosts = export(checker, files, set(rows))
            keep("onnxruntime", by_layer(time_onnxruntime(path, x, args.threads), hosts))
            keep("openvino", by_layer(time_openvino(path, x, args.threads), hosts))

    ours = best.pop("net")
    theirs = {layer: min(found) for layer, ms in ours.items()
              if ms >= LEAST_MS and (found := [times[layer] for times in best.values() if times.get(layer)])}
    slower = [layer for layer, ms in theirs.items() if ms < ours[layer]]
    for layer in theirs if args.all else slower:
        print(f"{layer:5} {rows[layer]['type']:14} {rows[layer]['kernel']:16} ms: net {ours[layer]:.3f}, "
              f"best peer {theirs[layer]:.3f}; {theirs[layer] / ours[layer]:.2f}x")
    lost = sum(ours[layer] - theirs[layer] for layer in slower) / sum(ours.values())
    print(f"{args.cfg.stem}: {len(slower)} of {len(theirs)} layers are slower, by {lost:.1%} of the step in all")
    return int(bool(slower))


if __name__ == "__main__":
    sys.exit(main())
