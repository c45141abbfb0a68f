"""Time imported networks beside ONNX Runtime and OpenVINO, and beside hand-written cfgs.

FOLDER holds the graphs that `import_sources.py torch` or `detector_sources.py` writes. Each is imported, and
the peers run the same ONNX file, in float32 with a batch of 1. Then timm's resnet18 and resnet50 from the hub
race bench/cfg's. Contestants alternate, and a figure is the median over the rounds of the median
step time. The exit status is 1 if any import loses to a peer, or is 5% slower than a hand-written cfg.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
from tests.peers.checks import Checker
from bench.networks.race import median_ms

Timer = Callable[[], float]  # gives the milliseconds of a step


def net_timer(checker: Checker, args: argparse.Namespace, *files: Path) -> Timer:
    options = ["--batch=1", f"--threads={args.threads}", f"--seconds={args.seconds}", "--device=cpu", "--json"]
    return lambda: json.loads(checker.call("bench", *files, *options))["ms_per_step"]


def feed_for(names: list[str], x: np.ndarray) -> dict[str, np.ndarray]:
    """An input after the image is taken for the photo's size."""
    return {names[0]: x} | {name: np.array([x.shape[2:]], np.int64) for name in names[1:]}


def onnxruntime_timer(path: Path, x: np.ndarray, args: argparse.Namespace) -> Timer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = feed_for([one.name for one in session.get_inputs()], x)
    return lambda: median_ms(lambda: session.run(None, feed), args.seconds)


def openvino_timer(path: Path, x: np.ndarray, args: argparse.Namespace) -> Timer:
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": args.threads}
    request = openvino.Core().compile_model(str(path), "CPU", config).create_infer_request()
    feed = feed_for([one.any_name for one in request.model_inputs], x)
    return lambda: median_ms(lambda: request.infer(feed), args.seconds)


def peer_timers(path: Path, args: argparse.Namespace) -> dict[str, Timer]:
    lengths = openvino.Core().read_model(path).input(0).partial_shape.get_min_shape()
    x = np.random.default_rng(0).random([max(length, 1) for length in lengths], np.float32)
    return {"onnxruntime": onnxruntime_timer(path, x, args), "openvino": openvino_timer(path, x, args)}


def race(name: str, timers: dict[str, Timer], rounds: int, unranked: str = "") -> float:
    """Returns how many times as fast the first is as the best of the others, apart from `unranked`."""
    times: dict[str, list[float]] = {contestant: [] for contestant in timers}
    for _ in range(rounds):
        for contestant, timer in timers.items():
            time.sleep(0.2)  # until the threads of the last one have stopped spinning
            times[contestant].append(timer())
    medians = {contestant: statistics.median(each) for contestant, each in times.items()}
    ours, *others = [ms for contestant, ms in medians.items() if contestant != unranked]
    listed = ", ".join(f"{contestant} {ms:.2f}" for contestant, ms in medians.items())
    print(f"{name:22}ms: {listed}; {min(others) / ours:.2f}x", flush=True)
    return min(others) / ours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to time")
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", help="the networks to race; the default is all")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=1.0, help="of timing per contestant and round")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    losses = 0
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        for path in sorted(args.folder.glob("*.new.onnx")):
            name = path.name.removesuffix(".new.onnx")
            if not args.only or name in args.only:
                source = args.folder / name if (args.folder / name).is_dir() else path
                ours = net_timer(checker, args, *checker.import_model(source)[:2])
                losses += race(name, {"net": ours, **peer_timers(path, args)}, args.rounds) < 1
        for name in ("resnet18", "resnet50"):
            if not args.only or name in args.only:
                imported = net_timer(checker, args, *checker.import_model(f"timm/{name}.a1_in1k")[:2])
                written = net_timer(checker, args, Path(__file__).parents[1] / f"cfg/{name}.cfg")
                losses += race(f"timm/{name}", {"imported": imported, "hand-written": written}, args.rounds) < 1 / 1.05
    return int(losses > 0)


if __name__ == "__main__":
    sys.exit(main())
