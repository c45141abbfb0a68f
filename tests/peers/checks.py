"""What the scripts that check `net` against other programs share."""

from __future__ import annotations

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

TOLERANCE = 1e-4  # of the largest output


def relative_error(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(found.reshape(expected.shape) - expected).max() / np.abs(expected).max())


def write_ppm(path: Path, pixels: np.ndarray) -> None:
    """`pixels` are bytes, height x width x 3."""
    path.write_bytes(b"P6 %d %d 255 " % (pixels.shape[1], pixels.shape[0]) + pixels.tobytes())


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of boxes given as left, top, width and height along the last axis."""
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    return shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)


@dataclass
class Checker:
    net: str
    folder: Path
    passed: list[bool] = field(default_factory=list)

    def call(self, *words: str | Path) -> str:
        command = [self.net, *map(str, words), *([] if words[0] == "import" else ["--set", "precision=fp32"])]
        done = subprocess.run(command, text=True, capture_output=True, check=False)
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed: {done.stderr.strip()}")
        return done.stdout

    def run(self, cfg: Path, weights: Path, x: np.ndarray, *options: str) -> np.ndarray:
        np.save(self.folder / "x.npy", x)
        self.call("run", cfg, weights, self.folder / "x.npy", self.folder / "y.npy", *options)
        return np.load(self.folder / "y.npy")

    def import_model(self, source: str | Path, *options: str) -> tuple[Path, Path, bool]:
        """Returns the cfg, the weights, and whether a softmax was added to the source."""
        out = self.folder / "imported"
        for stale in self.folder.glob("imported.*"):
            stale.unlink()
        printed = self.call("import", source, out, *options)
        return out.with_suffix(".cfg"), out.with_suffix(".weights"), "[softmax] was added" in printed

    def info(self, cfg: Path) -> dict:
        return json.loads(self.call("info", cfg, "--json"))

    def report(self, name: str, errors: dict[str, float], tolerance: float = TOLERANCE) -> None:
        self.passed.append(all(error <= tolerance for error in errors.values()))
        listed = ", ".join(f"{what} {error:.1e}" for what, error in errors.items())
        print(f"{name:34}{listed}  {'ok' if self.passed[-1] else 'FAILED'}", flush=True)

    def finish(self) -> int:
        print(f"{sum(self.passed)} passed, {self.passed.count(False)} failed")
        return int(not all(self.passed))
