"""Race Pillow at turning a 12-megapixel JPEG into a network's 224x224 input.

The photo is made here: shapes and textures at every scale under a sensor's noise, saved with 4:2:0
chroma as a phone would. Each contestant reads the file, decodes it and stretches it, on one thread,
in alternating rounds. A time is the median over the rounds of the median call, in CPU time. The
errors are RMS, in levels from 0 to 255, against exact resizes of the fully decoded photo.

Exits with status 1 if we are not --at-least times as fast as Pillow's open and resize.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import PIL
from PIL import Image

WIDTH, HEIGHT, SIDE = 4032, 3024, 224
OURS, PEER = "ours, antialiased", "Pillow, open and resize"

Result = tuple[float, np.ndarray]  # milliseconds, and levels as height x width x 3


def clouds(rng: np.random.Generator, finest: int, roughness: float) -> np.ndarray:
    """Noise of unit variance, with detail down to `finest` pixels that fades as it does in nature."""
    total = np.zeros((HEIGHT, WIDTH), np.float32)
    cell = 1024
    while cell >= finest:
        coarse = rng.standard_normal((HEIGHT // cell + 2, WIDTH // cell + 2), np.float32)
        total += cell**roughness * np.asarray(Image.fromarray(coarse).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))
        cell //= 2
    return (total - total.mean()) / total.std()


def make_photo(path: Path, noise: float, quality: int) -> None:
    rng = np.random.default_rng(0)
    objects = np.digitize(clouds(rng, 32, 1.0), np.linspace(-1.5, 1.5, 7))  # regions with sharp edges
    colours = (rng.uniform(60, 190, (8, 1)) + rng.uniform(-35, 35, (8, 3))).astype(np.float32)
    texture = rng.uniform(5, 30, 8).astype(np.float32)[objects] * clouds(rng, 2, 0.2)
    grain = noise * rng.standard_normal((HEIGHT, WIDTH, 3), np.float32)
    photo = colours[objects] + texture[..., None] + grain
    Image.fromarray(photo.clip(0, 255).round().astype(np.uint8)).save(path, quality=quality, subsampling="4:2:0")


def exact_resize(path: Path, resample: Image.Resampling) -> np.ndarray:
    """In floats, so that nothing is rounded."""
    with Image.open(path) as image:
        return np.dstack([np.asarray(band.convert("F").resize((SIDE, SIDE), resample)) for band in image.split()])


def run_pillow(path: Path, seconds: float, draft: bool) -> Result:
    def step() -> Image.Image:
        with Image.open(path) as image:
            if draft:
                image.draft("RGB", (SIDE, SIDE))
            return image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)

    levels = np.asarray(step(), np.float32)
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.process_time()
        step()
        times.append(time.process_time() - start)
    return 1e3 * statistics.median(times), levels


def run_ours(program: str, path: Path, seconds: float, resize_filter: str) -> Result:
    out = path.with_suffix(".input")
    command = [program, str(path), str(SIDE), resize_filter, str(seconds), str(out)]
    milliseconds = float(subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True).stdout)
    return milliseconds, 255 * np.fromfile(out, np.float32).reshape(SIDE, SIDE, 3)


def race(path: Path, args: argparse.Namespace) -> float:
    """Prints the table, and returns how many times as fast as Pillow we are."""
    contestants: dict[str, Callable[[], Result]] = {
        OURS: partial(run_ours, args.contestant, path, args.seconds, "antialiased"),
        "ours, Darknet's filter": partial(run_ours, args.contestant, path, args.seconds, "darknet"),
        PEER: partial(run_pillow, path, args.seconds, draft=False),
        "Pillow, with draft": partial(run_pillow, path, args.seconds, draft=True),
    }
    filters = {"area": Image.Resampling.BOX, "Lanczos": Image.Resampling.LANCZOS, "triangle": Image.Resampling.BILINEAR}
    references = [exact_resize(path, resample) for resample in filters.values()]
    rounds = [{name: run() for name, run in contestants.items()} for _ in range(args.rounds)]
    times = {name: statistics.median(results[name][0] for results in rounds) for name in contestants}

    print(f"{'':26}{'ms':>8}", *(f"{'RMS to ' + name:>16}" for name in filters))
    for name, (_, levels) in rounds[0].items():
        errors = (np.sqrt(np.mean((levels - reference) ** 2)) for reference in references)
        print(f"{name:26}{times[name]:8.1f}", *(f"{error:16.2f}" for error in errors))
    return times[PEER] / times[OURS]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contestant", help="the program built from bench/image")
    parser.add_argument("--noise", type=float, default=3, help="the sensor's, in levels")
    parser.add_argument("--quality", type=int, default=90)
    parser.add_argument("--seconds", type=float, default=0.5, help="of timing per contestant and round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--at-least", type=float, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "photo.jpg"
        make_photo(path, args.noise, args.quality)
        print(f"{WIDTH}x{HEIGHT}, quality {args.quality}, {path.stat().st_size / 1e6:.1f} MB; Pillow {PIL.__version__}")
        ratio = race(path, args)
    print(f"{ratio:.2f} times as fast as Pillow's open and resize")
    return int(ratio < args.at_least)


if __name__ == "__main__":
    sys.exit(main())
