"""Measures what the Python package costs: for each call, to import, and in memory.

Run it with a Python that has the package, such as build/python/tests/bin/python after `make test-python`.
It exits with status 1 if a figure is over its limit.
"""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import dusknet

HERE = Path(__file__).parent
ROUNDS = 41
CALLS_IN_ROUND = 500
CALLS_FOR_MEMORY = 100_000


def build_c_loops(folder: str) -> ctypes.CDLL:
    """Linked to the library that the package has loaded, so that both sides run the same code."""
    library = Path(dusknet.__file__).parent / "lib/libdusknet.so.0"
    output = f"{folder}/loops.so"
    flags = ["-O2", "-shared", "-fPIC", f"-I{HERE.parents[1]}/src/include", "-o", output]
    subprocess.run(["cc", *flags, HERE / "python_overhead.c", library], check=True)
    return ctypes.CDLL(output)


def repeat(call: Callable[[], object], times: int) -> int:
    for _ in range(times):
        call()
    return 0


def microseconds_of_call(loop: Callable[[], int]) -> float:
    start = time.perf_counter()
    if loop() != 0:
        sys.exit("a call of the C API failed")
    return 1e6 * (time.perf_counter() - start) / CALLS_IN_ROUND


def report(name: str, figure: float, limit: float, unit: str, detail: str = "") -> bool:
    print(f"{name:<42}{figure:8.1f} {unit:<3} (limit {limit:g})  {detail}")
    return figure < limit


def compare_calls(name: str, in_python: Callable[[], object], c_loop: Callable[[], int]) -> bool:
    """The two take turns, so that a change in the machine's speed reaches both."""
    rounds = [
        (microseconds_of_call(lambda: repeat(in_python, CALLS_IN_ROUND)), microseconds_of_call(c_loop))
        for _ in range(ROUNDS)
    ]
    added = statistics.median(python - c for python, c in rounds)
    return report(f"{name} adds", added, 20, "µs", f"to {statistics.median(c for _, c in rounds):.1f} µs in C")


def resident_kilobytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1024


def measure_growth(name: str, call: Callable[[], object]) -> bool:
    before = resident_kilobytes()
    repeat(call, CALLS_FOR_MEMORY)
    return report(f"{CALLS_FOR_MEMORY:,} of {name} grow by", resident_kilobytes() - before, 256, "kB")


def measure_model(loops: ctypes.CDLL, name: str) -> list[bool]:
    cfg = dusknet.bundled(f"cfg/{name}.cfg")
    model = dusknet.load(cfg, threads=1, device="cpu")
    if loops.open_network(cfg.encode()) != 0:
        sys.exit(f"the C API cannot load {cfg}")
    channels, height, width = model.input_shape
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)
    x = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None] / 255, np.float32)
    y = model(x)
    print(f"{name}.cfg")
    return [
        compare_calls("  model(x)", lambda: model(x), lambda: loops.repeat_run(CALLS_IN_ROUND, x.ctypes, y.ctypes)),
        compare_calls(
            "  predict(pixels)",
            lambda: model.predict(pixels),
            lambda: loops.repeat_classify(CALLS_IN_ROUND, pixels.ctypes),
        ),
        measure_growth("model(x)", lambda: model(x)),
        measure_growth("predict(pixels)", lambda: model.predict(pixels)),
    ]


def measure_import() -> bool:
    script = "import numpy, time; start = time.perf_counter(); import dusknet; print(time.perf_counter() - start)"
    seconds = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(11)]
    return report("import dusknet, after NumPy, takes", 1e3 * statistics.median(seconds), 50, "ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        loops = build_c_loops(folder)
    passed = [measure_import(), *measure_model(loops, "mnist-mlp"), *measure_model(loops, "mnist")]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
