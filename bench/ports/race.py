"""Time the other systems' builds beside the native one.

    python3 -m bench.ports.race wasm ./net MODEL... [--peer ort.wasm.mjs]
    python3 -m bench.ports.race windows ./net CFG...

`wasm` runs each model on one input: in Node.js, and natively on one thread of AVX2. `--peer` adds that module of
ONNX Runtime Web. `windows` times whole training runs of eight epochs, and single steps, under Wine.
Contestants alternate, and a figure is the median over the rounds.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

TIMER = Path(__file__).parent / "time.mjs"
Contestants = dict[str, Callable[[], float]]


def output_of(*words: object, **variables: str) -> str:
    return subprocess.run(list(map(str, words)), env={**os.environ, **variables},
                          check=True, capture_output=True, text=True).stdout


def step_time(*words: object, **variables: str) -> float:
    return float(json.loads(output_of(*words, "--json", **variables))["ms_per_step"])


def whole_time(*words: object) -> float:
    start = time.perf_counter()
    output_of(*words)
    return 1000 * (time.perf_counter() - start)


def race(name: str, contestants: Contestants, rounds: int) -> None:
    """Speeds are relative to the first contestant's."""
    times = [[measure() for measure in contestants.values()] for _ in range(rounds)]
    for i, contestant in enumerate(contestants):
        milliseconds = statistics.median(row[i] for row in times)
        speed = statistics.median(row[0] / row[i] for row in times)
        print(f"{name:32}{contestant:20}{milliseconds:9.1f} ms{speed:7.2f}", flush=True)


def race_wasm(options: argparse.Namespace, source: str, folder: Path) -> None:
    model, graph = folder / "model.safetensors", folder / "model.onnx"
    output_of(options.net, "export", source, model)
    contestants: Contestants = {
        "one AVX2 thread": partial(step_time, options.net, "bench", model, "--threads", 1, DUSKNET_ISA="avx2"),
        "WebAssembly": lambda: float(output_of("node", TIMER, "build/wasm/package", model)),
    }
    if options.peer:
        if source.endswith(".onnx"):
            graph = Path(source)
        else:
            output_of(options.net, "export", model, graph)
        contestants["ONNX Runtime Web"] = lambda: float(
            output_of("node", TIMER, "build/wasm/package", model, options.peer, graph))
    race(Path(source).name, contestants, options.rounds)


def race_windows(options: argparse.Namespace, cfg: str, folder: Path) -> None:
    programs = {"Linux": [options.net], "Wine": [os.environ.get("WINE", "wine"), "build/windows/net.exe"]}
    jobs: dict[str, tuple[Callable[..., float], list[object]]] = {
        "run": (whole_time, ["train", cfg, "--out", folder, "--set", "epochs=8"]),
        "step": (step_time, ["bench", cfg, "--train"]),
    }
    for job, (measure, words) in jobs.items():
        race(f"{Path(cfg).name}, {job}",
             {name: partial(measure, *program, *words) for name, program in programs.items()}, options.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("system", choices=["wasm", "windows"])
    parser.add_argument("net")
    parser.add_argument("networks", nargs="+")
    parser.add_argument("--peer")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for network in options.networks:
        with tempfile.TemporaryDirectory() as folder:
            (race_wasm if options.system == "wasm" else race_windows)(options, network, Path(folder))


if __name__ == "__main__":
    main()
