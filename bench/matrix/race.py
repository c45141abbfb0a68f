"""Race the matrix library against OpenBLAS, Eigen and SciPy, and sparse training against dense.

Each contestant runs in a process of its own, in alternating rounds, with every core. A time is the
median over the rounds of the median call. Each line gives the case, our time, the best peer's time
and how many times faster we are.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from bench.networks.race import median_ms


class Case(NamedTuple):
    """See matrix/problem.h for the sizes."""

    name: str
    kind: str
    m: int
    k: int
    n: int
    density: float = 1.0

    def peers(self) -> list[str]:
        return ["eigen", "scipy"] if "sparse" in self.kind else ["openblas"]


CASES = [
    Case("dense dot", "dense", 1, 1_000_000, 1),
    Case("dense outer", "dense", 2000, 1, 2000),
    Case("dense matrix-vector", "dense", 4000, 4000, 1),
    Case("dense vector-matrix", "dense", 1, 4000, 4000),
    Case("dense short", "dense", 16, 144, 1024),
    Case("dense skinny", "dense", 4096, 512, 10),
    Case("dense deep", "dense", 32, 50_000, 32),
    Case("dense small", "dense", 64, 64, 64),
    Case("dense medium", "dense", 500, 500, 500),
    Case("dense large", "dense", 2000, 2000, 2000),
    *(case
      for density, side, squared_side in ((0.0001, 50_000, 50_000), (0.01, 10_000, 3000), (0.1, 3000, 1000))
      for case in (Case(f"sparse x vector {density:.2%}", "sparse-dense", side, side, 1, density),
                   Case(f"vector x sparse {density:.2%}", "dense-sparse", 1, side, side, density),
                   Case(f"sparse x dense {density:.2%}", "sparse-dense", side, side, 64, density),
                   Case(f"dense x sparse {density:.2%}", "dense-sparse", 64, side, side, density),
                   Case(f"sparse x sparse {density:.2%}", "sparse-sparse",
                        squared_side, squared_side, squared_side, density))),
    Case("chain, wide X", "chain", 50_000, 2000, 1),
    Case("chain, narrow X", "chain", 1_000_000, 100, 1),
    *(Case(f"fused {name}", f"fused-{name}", 10_000, 32, 10_000, 0.001)
      for name in ("loss", "weighted-loss", "sigmoid", "entropy", "left", "right")),
]

# These two pin OpenBLAS to an older instruction set on some machines.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}


def random_sparse(rows: int, columns: int, density: float) -> Any:  # noqa: ANN401 - SciPy has no types
    return scipy.sparse.random_array((rows, columns), density=density, format="csr", dtype=np.float32,
                                     rng=np.random.default_rng(rows))


def scipy_ms(case: Case, seconds: float) -> float:
    """SciPy's sparse products have one thread, so they can run in this process."""
    a, b = (random_sparse(*shape, case.density) if kind == "sparse" else np.random.rand(*shape).astype(np.float32)
            for kind, shape in zip(case.kind.split("-"), ((case.m, case.k), (case.k, case.n))))
    return median_ms(lambda: a @ b, seconds)


def time_ms(who: str, case: Case, args: argparse.Namespace) -> float:
    if who == "scipy":
        return scipy_ms(case, args.seconds)
    command = [args.contestant, who, *map(str, case[1:]), str(args.seconds)]
    return float(subprocess.run(command, env=ENVIRONMENT, text=True, stdout=subprocess.PIPE, check=True).stdout)


def print_line(name: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{name:46} {ours:9.4g} ms   {peer:8} {theirs:9.4g} ms   {theirs / ours:6.2f}", flush=True)


def race(case: Case, args: argparse.Namespace) -> None:
    names = ["ours", *case.peers()]
    rounds = [[time_ms(who, case, args) for who in names] for _ in range(args.rounds)]
    ours, *theirs = (statistics.median(times) for times in zip(*rounds))
    best, peer = min(zip(theirs, case.peers()))
    print_line(f"{case.name} ({case.m}x{case.k}x{case.n})", ours, peer, best)


def training_step_ms(net: str, folder: Path, data: str, steps: int) -> float:
    """From the difference between two runs, which leaves out loading and saving."""
    def seconds(count: int) -> float:
        start = time.perf_counter()
        subprocess.run([net, "train", folder / "a.cfg", "--data", folder / data, "--out", folder, "--device=cpu",
                        f"--set=max_batches={count}"], env=ENVIRONMENT, capture_output=True, check=True)
        return time.perf_counter() - start

    seconds(1)
    return 1e3 * (seconds(steps + 1) - seconds(1)) / steps


def race_training(net: str) -> None:
    samples, features = 2048, 100_000
    x, labels = random_sparse(samples, features, 0.001), np.arange(samples) % 2
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a.cfg").write_text(f"[net]\ninputs={features}\nbatch=128\n[connected]\noutput=128\nactivation=relu\n"
                                      "[connected]\noutput=2\nactivation=linear\n[softmax]\n")
        for kind in ("dense", "sparse"):
            (folder / kind).mkdir()
        np.save(folder / "dense/train_x.npy", x.toarray())
        np.save(folder / "dense/train_y.npy", labels)
        with open(folder / "sparse/train.svm", "w") as file:
            for label, first, end in zip(labels, x.indptr, x.indptr[1:]):
                print(label, *(f"{j + 1}:{x}" for j, x in zip(x.indices[first:end], x.data[first:end])), file=file)
        print_line("training step, sparse input (128x100000x128)", training_step_ms(net, folder, "sparse", 1500),
                   "dense", training_step_ms(net, folder, "dense", 100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contestant", help="the program built from bench/matrix")
    parser.add_argument("net")
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    parser.add_argument("--seconds", type=float, default=0.15, help="of timing per contestant and round")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for case in CASES:
        if args.only in case.name:
            race(case, args)
    if args.only in "training":
        race_training(args.net)


if __name__ == "__main__":
    main()
