"""Time a detector's training steps, data included, here and in AlexeyAB's Darknet."""

from __future__ import annotations

import argparse
import csv
import re
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path


def with_keys(cfg: str, **keys: int) -> str:
    """Both programs take the first value of a key."""
    return cfg.replace("[net]", "[net]\n" + "".join(f"{key}={value}\n" for key, value in keys.items()), 1)


def median_gap(moments: list[float]) -> float:
    """The first step ends at the first moment, so its setting up does not count."""
    return statistics.median(later - earlier for earlier, later in pairwise(moments))


def time_ours(net: Path, data: Path, cfg: Path) -> float:
    subprocess.run([net, "train", cfg, "--data", data, "--out", cfg.parent], capture_output=True, check=True)
    with cfg.with_name(f"{cfg.stem}_log.csv").open() as log:
        return median_gap([float(row["seconds"]) for row in csv.DictReader(log)])


def time_darknet(darknet: Path, data: Path, cfg: Path) -> float:
    command = ["stdbuf", "-oL", str(darknet), "detector", "train", str(data), str(cfg), "-dont_show"]
    with subprocess.Popen(
        command, cwd=cfg.parent, text=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        return median_gap([time.monotonic() for line in process.stdout or [] if re.search(r"\d+: .* avg loss", line)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", type=Path)
    parser.add_argument("darknet", type=Path, help="AlexeyAB's program, built with AVX=1 OPENMP=1")
    parser.add_argument("data", type=Path, help="a .data file with absolute paths, and the cfg's classes")
    parser.add_argument("cfg", type=Path)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--steps", type=int, default=4)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cfg = Path(folder, args.cfg.name)
        cfg.write_text(with_keys(args.cfg.read_text(), batch=args.batch, subdivisions=1, max_batches=args.steps))
        ours = time_ours(args.net.resolve(), args.data.resolve(), cfg)
        theirs = time_darknet(args.darknet.resolve(), args.data.resolve(), cfg)
    print(f"{args.cfg.stem}: {ours:.2f} s a step, and Darknet {theirs:.2f} s: {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
